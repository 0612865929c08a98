#include "jbx-sandbox/reader/originals.h"

#include <sys/stat.h>

#include <fcntl.h>
#include <string.h>

#define NO_FILE 0

static int
open_without_links(int root, const char *path)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	autofree char *copy = xstrdup(path);
	int fd = openat(root, ".", flags);

	for (char *rest = copy; fd != -1 && rest != NULL;) {
		autoclose const int parent = fd;

		fd = openat(parent, strsep(&rest, "/"), flags);
	}
	return fd;
}

/* The time of birth tells a new file from a removed one whose number it has. */
static uint64_t
identity_of(int fd)
{
	autobuf struct buf marks = { 0 };
	struct statx st;

	if (fd == -1 ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &st) == -1)
		return NO_FILE;
	buf_put_u32(&marks, st.stx_dev_major);
	buf_put_u32(&marks, st.stx_dev_minor);
	buf_put_u64(&marks, st.stx_ino);
	if ((st.stx_mask & STATX_BTIME) != 0) {
		buf_put_u64(&marks, (uint64_t)st.stx_btime.tv_sec);
		buf_put_u32(&marks, st.stx_btime.tv_nsec);
	}
	return span_hash(buf_span(&marks));
}

void
originals_note(struct originals *originals, int root, const char *path)
{
	autoclose const int fd = open_without_links(root, path);
	const uint64_t identity = identity_of(fd);

	if (strmap_put(&originals->identities, span_of(path), identity))
		strlist_add(&originals->paths, path);
	strmap_put(&originals->files, SPAN(&identity, sizeof(identity)), true);
}

enum origin
origin_of(const struct originals *originals, const char *path, int fd)
{
	const uint64_t now = identity_of(fd);
	uint64_t before;

	if (originals->paths.count == 0 ||
	    (strmap_get(&originals->identities, span_of(path), &before) &&
		before == now))
		return ORIGIN_SAME;
	return strmap_get(&originals->files, SPAN(&now, sizeof(now)), NULL) ?
	    ORIGIN_MOVED :
	    ORIGIN_NEW;
}

bool
original_in_place(const struct originals *originals, int root, const char *path)
{
	autoclose const int fd = open_without_links(root, path);

	return origin_of(originals, path, fd) == ORIGIN_SAME;
}

void
originals_free(struct originals *originals)
{
	strlist_free(&originals->paths);
	strmap_free(&originals->identities);
	strmap_free(&originals->files);
}
