#include "jbx-sandbox/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "common/protocol/messages.h"
#include "common/protocol/write_order.h"

#define O_WALK (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static enum status
why_not_entered(int dir, const char *name)
{
	struct stat st;

	if (errno != ENOTDIR)
		return status_from_errno(errno);
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISLNK(st.st_mode))
		return ST_LINK;
	return ST_NOT_FOUND;
}

enum status
open_parent(const char *path, int *dir)
{
	autofree char *names = xstrdup(path);
	char *rest = names;

	*dir = -1;
	if (!path_is_clean(path))
		return ST_BAD_PATH;
	if (strchr(path, '/') == NULL && (*dir = open(".", O_WALK)) == -1)
		return status_from_errno(errno);
	while (strchr(rest, '/') != NULL) {
		autoclose const int opened = *dir;
		const int parent = opened != -1 ? opened : AT_FDCWD;
		const char *name = strsep(&rest, "/");

		if ((*dir = openat(parent, name, O_WALK)) == -1)
			return why_not_entered(parent, name);
	}
	return ST_OK;
}

static enum status
hash_file(int fd, uint64_t largest, struct digest *hash)
{
	uint8_t block[KIB(32)];
	struct hasher hasher;
	uint64_t total = 0;
	ssize_t n;

	hasher_init(&hasher);
	do {
		if ((n = read_full(fd, block, sizeof(block))) == -1)
			return status_from_errno(errno);
		if ((total += (size_t)n) > largest)
			return ST_OK;
		if (n > 0 && total % HASHING_EVERY == 0 &&
		    !msg_send(IPC_FD, MSG_HASHING, 0, NULL))
			return ST_ENDED;
		hasher_add(&hasher, SPAN(block, (size_t)n));
	} while (n == sizeof(block));
	*hash = hasher_finish(&hasher);
	return ST_OK;
}

static enum status
hash_link(int dir, const char *name, struct digest *hash)
{
	char target[LIMIT_PATH];
	const ssize_t len = readlinkat(dir, name, target, sizeof(target));

	if (len == -1)
		return status_from_errno(errno);
	*hash = digest_of(SPAN(target, (size_t)len));
	return ST_OK;
}

enum status
open_entry(int dir, const char *name, struct stat *st, int *fd)
{
	*fd = -1;
	if (fstatat(dir, name, st, AT_SYMLINK_NOFOLLOW) == -1) {
		*st = (struct stat){ 0 };
		return errno == ENOENT ? ST_OK : status_from_errno(errno);
	}
	if (!S_ISREG(st->st_mode))
		return ST_OK;

	/* It may have become a FIFO or a link by now. */
	*fd = openat(dir, name,
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return *fd == -1 || fstat(*fd, st) == -1 ? status_from_errno(errno) :
						   ST_OK;
}

enum status
inspect_at(
    int dir, const char *name, uint64_t largest, struct inspection *found)
{
	const enum status status =
	    open_entry(dir, name, &found->st, &found->fd);
	struct file_state *state = &found->state;
	const mode_t mode = found->st.st_mode;

	*state = (struct file_state){ FT_ABSENT };
	if (status != ST_OK || mode == 0)
		return status;
	*state = (struct file_state){ S_ISDIR(mode) ? FT_DIRECTORY : FT_OTHER,
		mode & ALLPERMS };
	if (S_ISLNK(mode)) {
		state->type = FT_SYMLINK;
		return hash_link(dir, name, &state->hash);
	}
	if (!S_ISREG(mode))
		return ST_OK;
	state->type = FT_FILE;
	return (uint64_t)found->st.st_size > largest ?
	    ST_OK :
	    hash_file(found->fd, largest, &state->hash);
}

/* The change time covers the rest too, but its clock may be coarse. */
bool
is_untouched(int dir, const char *name, const struct stat *then)
{
	struct stat now;

	return fstatat(dir, name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
	    now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	    now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
	    now.st_ctim.tv_nsec == then->st_ctim.tv_nsec &&
	    now.st_size == then->st_size && now.st_mode == then->st_mode &&
	    now.st_uid == then->st_uid && now.st_gid == then->st_gid;
}

bool
inspect_reply(struct cursor *in, struct buf *out)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	const uint64_t largest = cursor_u64(in);
	struct inspection found = { .fd = -1 };
	autoclose int dir = -1;
	enum status status;

	if (!cursor_end(in))
		return false;
	if ((status = open_parent(path, &dir)) == ST_OK)
		status = inspect_at(dir, path_name(path), largest, &found);
	cleanup_close(&found.fd);
	buf_put_u8(out, (uint8_t)(status == ST_NOT_FOUND ? ST_OK : status));
	state_put(out, &found.state);
	return true;
}
