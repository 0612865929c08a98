#include "jbx-box/files.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <linux/openat2.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool
read_file(const char *path, size_t max, struct buf *out)
{
	autoclose const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const size_t start = out->len, step = KIB(64);
	ssize_t n = -1;

	while (fd != -1 && (n = read(fd, buf_reserve(out, step), step)) > 0) {
		if ((out->len += (size_t)n) - start > max) {
			errno = EFBIG;
			return false;
		}
	}
	return n == 0;
}

bool
read_real_file(const char *path, size_t max, struct buf *out)
{
	const struct open_how how = { O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_NO_SYMLINKS };
	autoclose const int fd =
	    (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	autofree char *checked = NULL;
	struct stat st;

	if (fd == -1 || fstat(fd, &st) == -1)
		return false;
	checked = xasprintf("/proc/self/fd/%d", fd);
	errno = EINVAL;
	return S_ISREG(st.st_mode) && read_file(checked, max, out);
}

bool
write_file(const char *path, struct span data)
{
	autoclose const int fd =
	    open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	return fd != -1 && write_all(fd, data.data, data.len);
}

bool
make_parents(const char *path)
{
	autofree char *copy = xstrdup(path);

	for (char *end = copy; (end = strchr(end + 1, '/')) != NULL;
	     *end = '/') {
		*end = '\0';
		if (mkdir(copy, 0755) == -1 && errno != EEXIST)
			return false;
	}
	return true;
}

int
text_descriptor(const char *text)
{
	const int fd = memfd_create("text", MFD_CLOEXEC);

	if (fd == -1 ||
	    (write_all(fd, text, strlen(text)) && lseek(fd, 0, SEEK_SET) == 0))
		return fd;
	close(fd);
	return -1;
}
