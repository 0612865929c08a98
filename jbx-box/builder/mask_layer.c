/*
 * The layer of a draft's overlay that lies just above the host's tree, and is
 * made afresh at each start. It has the stand-ins, and a copy of each path that
 * is adopted.
 *
 * A mount on the lower tree would be ignored, and one on the overlay could not
 * be moved or removed. As a layer, a mask hides its path whatever the host puts
 * there, and whatever the box moves or links is the stand-in.
 */
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/protocol.h"

/* In a masked directory with more tracked files, no stand-in is hashed. */
#define HASHED_MAX 1000

struct layer {
	const char *top;  /* the tree's path in the box */
	const char *path; /* of the layer */
	int lower;
	int masks;
	struct strmap covered;  /* paths that have a mask */
	struct strlist parents; /* directories that the host's shows through */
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

/* The bytes are not looked at. What cannot be read is left to the host's tree.
 */
static bool
copy_file(int from, int to, const char *name)
{
	autoclose const int in =
	    openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	autoclose int out = -1;
	struct stat st;
	off_t done = 0;
	ssize_t n = 1;

	if (fstat(in, &st) == -1 || !S_ISREG(st.st_mode) ||
	    (uint64_t)st.st_size > ADOPTED_BYTES_MAX)
		return true;
	out = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	while (out != -1 && n > 0 && done < st.st_size)
		n = sendfile(out, in, &done, (size_t)(st.st_size - done));
	return out != -1 && n != -1 && fchmod(out, st.st_mode & 0777) == 0 &&
	    futimens(out, (struct timespec[]){ st.st_atim, st.st_mtim }) == 0;
}

static bool
enter(int *dir, const char *name)
{
	autoclose const int parent = *dir;

	return (*dir = open_beneath(parent, name)) != -1;
}

/*
 * Mask the path `inside` or, if `mount` is NULL, adopt it. The directories
 * above it are made too. Sets errno.
 */
static bool
add(struct layer *layer, const char *inside, const struct overmount *mount)
{
	autofree char *path = xstrdup(inside + strlen(layer->top) + 1);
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
			if (mount == NULL)
				return true;
			strmap_put(&layer->covered, span_of(path), true);
			return mknodat(to, name, S_IFCHR, 0) == 0 ||
			    errno == EEXIST;
		}
		if (last && mount != NULL) {
			strmap_put(&layer->covered, span_of(path), true);
			return make_mask(mount, from, to, name, &st);
		}
		if (last && S_ISLNK(st.st_mode))
			return copy_link(from, to, name, &st);
		if (!S_ISDIR(st.st_mode))
			return !last || copy_file(from, to, name);
		if (mkdirat(to, name, 0700) == 0)
			strlist_add(&layer->parents, path);
		if (!enter(&from, name) || !enter(&to, name))
			return false;
		if (last)
			return true;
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
	autofree char *file = xasprintf("%s/%s", layer->path, path);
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

void
mask_layer_fill(const struct overmounts *mounts,
    const struct restricted_tree *tree, const char *lower, const char *masks)
{
	struct layer layer = { tree->top, masks,
		open_directory(AT_FDCWD, lower),
		open_directory(AT_FDCWD, masks) };

	for (size_t i = 0; i < mounts->count; i++) {
		const struct overmount *mount = &mounts->items[i];

		if (mount->tree != tree || mount->class == PATH_READ_ONLY)
			continue;
		if (!add(&layer, mount->path, mount))
			builder_fail("mask %s in the draft", mount->path);
		if (tree == &mounts->trees[0])
			report_hashes(&layer, mount);
	}
	for (size_t i = 0; i < mounts->adopted.count; i++) {
		const char *path = mounts->adopted.items[i];

		if (host_path_within(path, tree->top) &&
		    !add(&layer, path, NULL))
			builder_fail("copy %s into the draft", path);
	}
	for (size_t i = 0; i < layer.parents.count; i++)
		copy_attributes(&layer, layer.parents.items[i]);
	close(layer.lower);
	close(layer.masks);
	strmap_free(&layer.covered);
	strlist_free(&layer.parents);
}
