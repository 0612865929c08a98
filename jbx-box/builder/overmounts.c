/*
 * Masks and read-only mounts. Each goes over something that exists, so no stub
 * is ever made in the project.
 *
 * When the host replaces a file, as editors and git do to save one, the kernel
 * drops every mount on it. The builder then mounts over the new file, and the
 * mount spreads to the box.
 */
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/protocol.h"

#define REPLACEMENTS_MAX 100 /* of one file, while it is being mounted over */

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct overmount *)a)->path,
	    ((const struct overmount *)b)->path);
}

void
overmounts_receive(struct overmounts *mounts)
{
	struct msg msg = { 0 };

	/* A supervisor that has gone has said why. */
	while (msg_receive(IPC_FD, &box_protocol, &msg) &&
	    msg.type == MSG_BOX_RESTRICT) {
		struct cursor in = cursor_over(buf_span(&msg.body));
		struct overmount mount = { cursor_enum(
		    &in, RESTRICTION_COUNT) };

		mount.path = xstrdup(cursor_string(&in, 2 * LIMIT_PATH));
		if (!cursor_end(&in) || mount.path[0] != '/' ||
		    mounts->count == RESTRICTIONS_MAX)
			_exit(EXIT_FAILURE);
		mounts->items = xgrow(mounts->items, mounts->count,
		    &mounts->capacity, sizeof(mount));
		mounts->items[mounts->count++] = mount;
	}
	if (msg.type != MSG_BOX_BUILD)
		_exit(EXIT_FAILURE);
	if (mounts->count > 0)
		qsort(mounts->items, mounts->count, sizeof(*mounts->items),
		    compare_paths);
}

static int
mask_for(mode_t mode)
{
	return tree_copy(AT_FDCWD,
	    S_ISDIR(mode) ? STAGE_NO_DIRECTORY : STAGE_NO_FILE, false);
}

/* A tree with the reader's stand-in for a file, or a mask if it gives none. */
static int
stand_in_for(struct child *reader, const char *path)
{
	static unsigned long serial;
	autofree char *copy = xasprintf(STAGE "/stand-in-%lu", ++serial);
	autobuf struct buf body = { 0 };
	struct msg reply = { 0 };
	struct span content;
	struct cursor in;
	bool made;

	buf_put_string(&body, project_path(path));
	if (reader->fd == -1 ||
	    !msg_send(reader->fd, MSG_MAKE_STAND_IN, 0, &body) ||
	    !child_receive(reader, &reply, now_ms() + READER_PATIENCE_MS))
		reader->fd = -1; /* a late reply would be taken for the next */
	buf_free(&body);
	body = buf_move(&reply.body);
	in = cursor_over(buf_span(&body));
	made = cursor_bool(&in);
	content = cursor_bytes(&in, body.len);
	if (reply.type != MSG_STAND_IN || !cursor_end(&in) || !made)
		return mask_for(S_IFREG);
	if (!write_file(copy, content))
		builder_fail("write a stand-in for %s", path);
	return tree_copy(AT_FDCWD, copy, false);
}

/* Returns -1 if it is gone, or if the box could not reach it either. */
static int
open_target(const char *path, struct statx *st)
{
	const int fd = open_in_box(path);

	if (fd == -1 &&
	    (errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
		errno == EACCES))
		return -1;
	if (fd == -1 ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_MNT_ID, st) == -1)
		builder_fail("restrict %s", path);
	return fd;
}

/* Returns false if the host replaced the file meanwhile. */
static bool
apply(struct overmount *mount, struct child *reader)
{
	struct statx st;
	autoclose const int fd = open_target(mount->path, &st);
	int tree;

	/* A link has no contents to restrict, and its pin keeps it in place. */
	if (fd == -1 || S_ISLNK(st.stx_mode)) {
		mount->id = 0;
		return true;
	}
	if (st.stx_mnt_id == mount->id)
		return true;
	if (mount->class == PATH_READ_ONLY)
		tree = tree_copy(fd, "", false);
	else if (mount->class == PATH_REDACTED && S_ISREG(st.stx_mode))
		tree = stand_in_for(reader, mount->path);
	else
		tree = mask_for(st.stx_mode);
	if (statx(tree, "", AT_EMPTY_PATH, STATX_MNT_ID, &st) == -1)
		builder_fail("restrict %s", mount->path);
	mount->id = st.stx_mnt_id;
	return tree_try_attach(tree, fd, "");
}

void
overmounts_apply(struct overmounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++)
		for (int tries = 1; !apply(&mounts->items[i], &mounts->reader);
		     tries++)
			if (tries == REPLACEMENTS_MAX)
				builder_fail(
				    "restrict %s, which keeps changing",
				    mounts->items[i].path);
}

/*
 * The kernel will not rename or remove what is a mount point anywhere in the
 * namespace. So the pins go in a second copy of the project, which is then
 * covered, and the box sees one file system that files can be moved about.
 */
void
overmounts_pin(const struct overmounts *mounts, const char *project)
{
	autoclose const int top = open_placed(project);
	struct strlist pins = { 0 };
	struct strmap seen = { 0 };

	for (size_t i = 0; i < mounts->count; i++) {
		const char *path = mounts->items[i].path;
		autofree char *pin = NULL;

		if (!host_path_within(path, project))
			continue;
		pin = xasprintf(BOX_PINS "%s", path + strlen(project));
		for (; strcmp(pin, BOX_PINS) != 0 &&
		     strmap_put(&seen, span_of(pin), true);
		     *strrchr(pin, '/') = '\0')
			strlist_add(&pins, pin);
	}
	strlist_sort(&pins);
	tree_attach(tree_copy(top, "", false), AT_FDCWD, STAGE_ROOT BOX_PINS);

	/* From the bottom up, since a pin hides what is under it. */
	for (size_t i = pins.count; i-- > 0;) {
		struct statx st;
		autoclose const int fd = open_target(pins.items[i], &st);

		if (fd != -1)
			tree_attach(mask_for(st.stx_mode), fd, "");
	}
	tree_attach(mask_for(S_IFDIR), AT_FDCWD, STAGE_ROOT BOX_PINS);
	strlist_free(&pins);
	strmap_free(&seen);
}
