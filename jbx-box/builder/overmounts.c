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
#include <limits.h>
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

static void
take_restriction(
    struct overmounts *mounts, struct cursor *in, struct strmap *places)
{
	struct overmount mount = { cursor_enum(in, RESTRICTION_COUNT) };

	mount.path = xstrdup(cursor_string(in, 2 * LIMIT_PATH));
	if (mount.path[0] != '/' || mounts->count == RESTRICTIONS_MAX)
		_exit(EXIT_FAILURE);
	for (size_t i = 0; i < nitems(mounts->trees); i++)
		if (mounts->trees[i].top != NULL &&
		    host_path_within(mount.path, mounts->trees[i].top))
			mount.tree = &mounts->trees[i];
	if (mount.class != PATH_READ_ONLY)
		strmap_put(places, span_of(mount.path), mounts->count);
	mounts->items = xgrow(
	    mounts->items, mounts->count, &mounts->capacity, sizeof(mount));
	mounts->items[mounts->count++] = mount;
}

/* A tracked file goes with the outermost mask that covers it. */
static void
take_tracked(const struct overmounts *mounts, struct cursor *in,
    const struct strmap *places)
{
	struct tracked file = { (char *)cursor_string(in, 2 * LIMIT_PATH) };
	uint64_t place;

	file.mode = cursor_u32(in);
	file.size = cursor_u32(in);
	file.seconds = cursor_u32(in);
	file.text = (char *)cursor_string(in, in->rest.len);
	for (size_t len = 0; file.path[len] != '\0';) {
		len += 1 + strcspn(file.path + len + 1, "/");
		if (strmap_get(places, SPAN(file.path, len), &place)) {
			tracked_append(&mounts->items[place].tracked, &file);
			return;
		}
	}
}

static void
take_git_file(struct cursor *in)
{
	autofree char *path =
	    xasprintf(STAGE_GIT "/%s", cursor_string(in, NAME_MAX));

	if (!write_file(path, cursor_bytes(in, in->rest.len)))
		builder_fail("write git's settings");
}

void
overmounts_receive(struct overmounts *mounts)
{
	struct strmap places = { 0 }; /* of the masks in mounts->items */
	struct msg msg = { 0 };

	for (;;) {
		struct cursor in;

		/* A supervisor that has gone has said why. */
		if (!msg_receive(IPC_FD, &box_protocol, &msg))
			_exit(EXIT_FAILURE);
		in = cursor_over(buf_span(&msg.body));
		if (msg.type == MSG_BOX_BUILD)
			break;
		if (msg.type == MSG_BOX_RESTRICT)
			take_restriction(mounts, &in, &places);
		else if (msg.type == MSG_BOX_TRACKED)
			take_tracked(mounts, &in, &places);
		else if (msg.type == MSG_BOX_ADOPT)
			strlist_add(&mounts->adopted,
			    cursor_string(&in, 2 * LIMIT_PATH));
		else if (msg.type == MSG_BOX_GIT_FILE)
			take_git_file(&in);
		else if (msg.type == MSG_BOX_GIT_OBJECTS)
			mounts->git_objects =
			    xstrdup(cursor_string(&in, 2 * LIMIT_PATH));
		if (!cursor_end(&in))
			_exit(EXIT_FAILURE);
	}
	strmap_free(&places);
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

/* A tree to put over `fd`: a stand-in if there can be one, or else a mask. */
static int
replacement_for(const struct overmount *mount, int fd)
{
	struct stat st;
	int tree = -1;

	if (fstat(fd, &st) == -1)
		builder_fail("restrict %s", mount->path);
	if (mount->tree != NULL && S_ISREG(st.st_mode))
		tree = stand_in_file(mount, &st);
	else if (mount->tree != NULL && S_ISDIR(st.st_mode) &&
	    mount->class == PATH_MASKED)
		tree = stand_in_directory(mount, &st);
	return tree != -1 ? tree : mask_for(st.st_mode);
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
apply(struct overmount *mount)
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
	tree = mount->class == PATH_READ_ONLY ? tree_copy(fd, "", false) :
						replacement_for(mount, fd);
	if (statx(tree, "", AT_EMPTY_PATH, STATX_MNT_ID, &st) == -1)
		builder_fail("restrict %s", mount->path);
	mount->id = st.stx_mnt_id;
	return tree_try_attach(tree, fd, "");
}

void
overmounts_apply(struct overmounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++)
		for (int tries = 1; !apply(&mounts->items[i]); tries++)
			if (tries == REPLACEMENTS_MAX)
				builder_fail(
				    "restrict %s, which keeps changing",
				    mounts->items[i].path);
}

/*
 * The kernel will not rename or remove what is a mount point anywhere in the
 * namespace. So the pins go in a second copy of the tree, which is then
 * covered, and the box sees one file system that files can be moved about.
 */
static void
pin_tree(const struct overmounts *mounts, const struct restricted_tree *tree)
{
	autoclose const int top = open_placed(tree->top);
	struct strlist pins = { 0 };
	struct strmap seen = { 0 };

	for (size_t i = 0; i < mounts->count; i++) {
		const char *path = mounts->items[i].path;
		autofree char *pin = NULL;

		if (mounts->items[i].tree != tree)
			continue;
		pin = xasprintf(BOX_PINS "%s", path + strlen(tree->top));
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

void
overmounts_pin(const struct overmounts *mounts)
{
	for (size_t i = 0; i < nitems(mounts->trees); i++)
		if (mounts->trees[i].top != NULL)
			pin_tree(mounts, &mounts->trees[i]);
}
