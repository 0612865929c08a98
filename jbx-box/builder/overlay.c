/*
 * A draft's overlays: one for the project, and one for an outer repository.
 *
 *   upper   what the box has written
 *   masks   the stand-ins, made afresh at each start
 *   lower   the host's tree, through a read-only mount
 *
 * A mount on the lower tree would be ignored, and one on the overlay could not
 * be moved or removed. As a layer, a mask hides its path whatever the host puts
 * there, and whatever the box moves or links is the stand-in.
 *
 * The kernel is given only paths in the stage, so no name can confuse it.
 */
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/protocol.h"

#define STAGE_DRAFT STAGE "/draft"

/* In a masked directory with more tracked files, no stand-in is hashed. */
#define HASHED_MAX 1000

struct layer {
	const char *top; /* the tree's path in the box */
	int lower;
	int masks;
	struct strmap covered;  /* paths that have a mask */
	struct strlist parents; /* directories that only lead to masks */
};

static bool
copy_link(int from, int to, const char *name, const struct stat *st)
{
	char target[PATH_MAX] = "";

	return readlinkat(from, name, target, sizeof(target) - 1) != -1 &&
	    symlinkat(target, to, name) == 0 &&
	    utimensat(to, name, (struct timespec[]){ st->st_atim, st->st_mtim },
		AT_SYMLINK_NOFOLLOW) == 0;
}

static bool
mask_directory(const struct overmount *mount, int to, const char *name,
    const struct stat *st)
{
	autoclose const int dir =
	    mkdirat(to, name, 0700) == 0 ? open_directory(to, name) : -1;

	if (dir == -1 || fsetxattr(dir, "user.overlay.opaque", "y", 1, 0) == -1)
		return false;
	if (mount->class == PATH_MASKED)
		stand_in_fill(mount, st, dir);
	return true;
}

/* `from` and `to` are the parents of `name` in the host's tree and the layer.
 */
static bool
make_mask(const struct overmount *mount, int from, int to, const char *name,
    const struct stat *st)
{
	if (S_ISDIR(st->st_mode))
		return mask_directory(mount, to, name, st);
	if (S_ISLNK(st->st_mode))
		return copy_link(from, to, name, st);
	return (S_ISREG(st->st_mode) && stand_in_write(mount, st, to, name)) ||
	    mknodat(to, name, S_IFREG, 0) == 0;
}

static bool
enter(int *dir, const char *name)
{
	autoclose const int parent = *dir;

	return (*dir = open_beneath(parent, name)) != -1;
}

/* Make the mask and the directories above it. Sets errno. */
static bool
add_mask(struct layer *layer, const struct overmount *mount)
{
	autofree char *path = xstrdup(mount->path + strlen(layer->top) + 1);
	autoclose int from = open_beneath(layer->lower, ".");
	autoclose int to = open_beneath(layer->masks, ".");

	for (char *name = path, *end;; *end = '/', name = end + 1) {
		const bool last = *(end = strchrnul(name, '/')) == '\0';
		struct stat st;

		*end = '\0';
		if (strmap_get(&layer->covered, span_of(path), NULL))
			return true;

		/* The host may be replacing it, so a whiteout keeps it hidden.
		 */
		if (fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) == -1) {
			strmap_put(&layer->covered, span_of(path), true);
			return (errno == ENOENT || errno == EACCES) &&
			    mknodat(to, name, S_IFCHR, 0) == 0;
		}
		if (last) {
			strmap_put(&layer->covered, span_of(path), true);
			return make_mask(mount, from, to, name, &st);
		}
		if (!S_ISDIR(st.st_mode))
			return true;
		if (mkdirat(to, name, 0700) == 0)
			strlist_add(&layer->parents, path);
		if (!enter(&from, name) || !enter(&to, name))
			return false;
	}
}

/* A directory that is in two layers shows the mode and times of the higher. */
static void
copy_attributes(const struct layer *layer, const char *path)
{
	autoclose const int original = open_beneath(layer->lower, path);
	struct stat st;

	if (fstat(original, &st) == 0 &&
	    (fchmodat(layer->masks, path, st.st_mode & 07777, 0) == -1 ||
		utimensat(layer->masks, path,
		    (struct timespec[]){ st.st_atim, st.st_mtim }, 0) == -1))
		builder_fail("make a place for the masks in %s", path);
}

static void
report_hash(const struct layer *layer, const char *inside)
{
	const char *path = inside + strlen(layer->top) + 1;
	autofree char *file =
	    xasprintf(STAGE_DRAFT "/" DRAFT_MASKS "/%s", path);
	autofree char *entry = NULL;
	autobuf struct buf text = { 0 };
	autobuf struct buf body = { 0 };
	struct digest hash;

	if (!read_real_file(file, STAND_IN_MAX, &text) || text.len == 0)
		return;
	hash = digest_of(buf_span(&text));
	entry = xasprintf("%s %s", digest_format(&hash).text, path);
	buf_put_string(&body, entry);
	if (!msg_send(IPC_FD, MSG_BOX_STAND_IN, 0, &body))
		_exit(EXIT_FAILURE);
}

/* So that `jailbox draft` knows a stand-in that the box has moved. */
static void
report_hashes(const struct layer *layer, const struct overmount *mount)
{
	const struct tracked_list *tracked = &mount->tracked;

	report_hash(layer, mount->path);
	for (size_t i = 0; i < tracked->count && tracked->count <= HASHED_MAX;
	     i++)
		report_hash(layer, tracked->items[i].path);
}

static void
fill_masks(const struct overmounts *mounts, const struct restricted_tree *tree,
    const char *lower, const char *masks)
{
	struct layer layer = { tree->top, open_directory(AT_FDCWD, lower),
		open_directory(AT_FDCWD, masks) };

	for (size_t i = 0; i < mounts->count; i++) {
		const struct overmount *mount = &mounts->items[i];

		if (mount->tree != tree || mount->class == PATH_READ_ONLY)
			continue;
		if (!add_mask(&layer, mount))
			builder_fail("mask %s in the draft", mount->path);
		if (tree == &mounts->trees[0])
			report_hashes(&layer, mount);
	}
	for (size_t i = 0; i < layer.parents.count; i++)
		copy_attributes(&layer, layer.parents.items[i]);
	close(layer.lower);
	close(layer.masks);
	strmap_free(&layer.covered);
	strlist_free(&layer.parents);
}

/* With xino, all files have one device number, as in the tree itself. */
void
overlay_mount(const char *lower, const char *layers, const char *point)
{
	autofree char *options = xasprintf("userxattr,index=off,xino=on,"
					   "lowerdir=%s" DRAFT_MASKS ":%s,"
					   "upperdir=%s" DRAFT_UPPER ","
					   "workdir=%s" DRAFT_WORK,
	    layers, lower, layers, layers);
	struct statvfs st;

	if (mount("draft", point, "overlay", MS_NOSUID | MS_NODEV, options) ==
	    -1)
		builder_fail(errno == EINVAL ?
			"make a draft of this project, whose file system cannot "
			"lie below an overlay; move it, or use --write" :
			"mount a draft, which needs the kernel's overlay module; "
			"load that, or use --write");

	/* The kernel settles for this if it cannot write to the work layer. */
	errno = 0;
	if (statvfs(point, &st) == -1 || (st.f_flag & ST_RDONLY) != 0)
		builder_fail(
		    "write to the draft; make room in the state directory");
}

static void
attach_in_stage(int tree, const char *path)
{
	autoclose const int point =
	    mkdir(path, 0755) == 0 ? open_directory(AT_FDCWD, path) : -1;

	tree_attach(tree, point, "");
}

static void
mount_tree(const struct overmounts *mounts, const struct restricted_tree *tree,
    const char *prefix, int *source)
{
	autofree char *lower = xasprintf(STAGE "/%slower", prefix);
	autofree char *merged = xasprintf(STAGE "/%smerged", prefix);
	autofree char *layers = xasprintf(STAGE_DRAFT "/%s", prefix);
	autofree char *masks = xasprintf("%s" DRAFT_MASKS, layers);

	attach_in_stage(*source, lower);
	fill_masks(mounts, tree, lower, masks);
	if (mkdir(merged, 0755) == -1)
		builder_fail("make %s", merged);
	overlay_mount(lower, layers, merged);
	*source = tree_copy(AT_FDCWD, merged, true);
}

void
overlays_mount(struct overmounts *mounts, struct sources *sources)
{
	const char *const prefixes[] = { "", DRAFT_GIT };
	size_t kept = 0;

	attach_in_stage(root_draft(sources), STAGE_DRAFT);
	for (size_t i = 0; i < nitems(prefixes); i++)
		if (mounts->trees[i].top != NULL)
			mount_tree(mounts, &mounts->trees[i], prefixes[i],
			    root_source(sources, mounts->trees[i].top));
	if (!msg_send(IPC_FD, MSG_BOX_MOUNTED, 0, NULL))
		_exit(EXIT_FAILURE);

	/* What is in a toolchain is still masked by a mount. */
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->items[i].tree == NULL)
			mounts->items[kept++] = mounts->items[i];
	mounts->count = kept;
}
