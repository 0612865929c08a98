#include "jbx-box/vm/tmpfs.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/files.h"

/* An empty directory of the guest's own, to assemble mounts on. */
#define ASSEMBLY "/dev/assembly"

/* Make `to` show what `from` does. */
static bool
mirror(const char *from, const char *to)
{
	char target[PATH_MAX] = "";
	struct stat st;

	if (lstat(from, &st) == -1)
		return false;
	if (S_ISLNK(st.st_mode))
		return readlink(from, target, sizeof(target) - 1) != -1 &&
		    symlink(target, to) == 0;
	return (S_ISDIR(st.st_mode) ? mkdir(to, 0) : mknod(to, S_IFREG, 0)) ==
	    0 &&
	    mount(from, to, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static bool
is_listed(const char *const *paths, const char *path)
{
	for (; paths != NULL && *paths != NULL; paths++)
		if (strcmp(*paths, path) == 0)
			return true;
	return false;
}

void
cover_with_tmpfs(const char *dir, unsigned long flags, const char *options,
    const char *const *omitted)
{
	struct strlist names = { 0 };
	bool good = list_names(AT_FDCWD, dir, &names) &&
	    mkdir(ASSEMBLY, 0) == 0 &&
	    mount("tmpfs", ASSEMBLY, "tmpfs", flags, options) == 0;

	for (size_t i = 0; good && i < names.count; i++) {
		autofree char *from = xasprintf("%s/%s", dir, names.items[i]);
		autofree char *to = xasprintf(ASSEMBLY "/%s", names.items[i]);

		good = is_listed(omitted, from) || mirror(from, to);
	}
	if (!good || mount(ASSEMBLY, dir, NULL, MS_MOVE, NULL) == -1 ||
	    rmdir(ASSEMBLY) == -1)
		fatal("the guest cannot set up %s: %s", dir, strerror(errno));
	strlist_free(&names);
}
