#include "jbx-sandbox/inspect.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "common/protocol/codec.h"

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
	if ((*dir = open(".", O_WALK)) == -1)
		return status_from_errno(errno);
	while (strchr(rest, '/') != NULL) {
		autoclose const int parent = *dir;
		const char *name = strsep(&rest, "/");

		if ((*dir = openat(parent, name, O_WALK)) == -1)
			return why_not_entered(parent, name);
	}
	return ST_OK;
}

static enum status
hash_file(int file, struct digest *hash)
{
	uint8_t block[KIB(32)];
	struct hasher hasher;
	size_t total = 0;
	ssize_t n;

	hasher_init(&hasher);
	do {
		if ((n = read_full(file, block, sizeof(block))) == -1)
			return status_from_errno(errno);
		if ((total += (size_t)n) > LIMIT_FILE)
			return ST_OK;
		hasher_add(&hasher, SPAN(block, (size_t)n));
	} while (n == sizeof(block));
	*hash = hasher_finish(&hasher);
	return ST_OK;
}

enum status
inspect_at(int dir, const char *name, struct file_state *state, int *file)
{
	struct stat st;

	*state = (struct file_state){ FT_ABSENT };
	*file = -1;
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == -1)
		return errno == ENOENT ? ST_OK : status_from_errno(errno);

	/* It may have become a FIFO or a link by now. */
	if (S_ISREG(st.st_mode)) {
		*file = openat(dir, name,
		    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		if (*file == -1 || fstat(*file, &st) == -1)
			return status_from_errno(errno);
	}
	state->mode = st.st_mode & ALLPERMS;
	if (S_ISREG(st.st_mode)) {
		state->type = FT_FILE;
		return hash_file(*file, &state->hash);
	}
	if (S_ISDIR(st.st_mode))
		state->type = FT_DIRECTORY;
	else
		state->type = S_ISLNK(st.st_mode) ? FT_SYMLINK : FT_OTHER;
	return ST_OK;
}

bool
inspect_reply(struct cursor *in, struct buf *out)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	struct file_state state = { FT_ABSENT };
	autoclose int dir = -1;
	autoclose int file = -1;
	enum status status;

	if (!cursor_end(in))
		return false;
	if ((status = open_parent(path, &dir)) == ST_OK)
		status = inspect_at(dir, path_name(path), &state, &file);
	buf_put_u8(out, (uint8_t)(status == ST_NOT_FOUND ? ST_OK : status));
	state_put(out, &state);
	return true;
}
