/*
 * Mount points and links, and the way to a path in the box.
 *
 * The project is usually below the home, so its mount point has to be made in a
 * home that --name keeps. Earlier boxes wrote that home, and others may be
 * running in it: no link in it is followed, and a mounted tree is afterwards
 * reached by its descriptor, since its parents can be renamed.
 *
 * What is made or moved aside in a kept home is listed in a file beside it, on
 * which each box holds a shared lock. A box that finds itself alone, at its
 * start or its end, undoes what is listed.
 */
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"

/* From the home. In a directory, as `box rm` expects of all that is there. */
#define STEPS_FILE "/../mount-points/list"

#define ASIDE ".moved-by-jailbox"

enum step {
	MADE_DIRECTORY = 'd',
	MADE_FILE = 'f',
	MADE_LINK = 'l',
	MOVED_ASIDE = 'm'
};

struct placed {
	const char *path;
	int tree;
};

static struct {
	struct placed *items; /* parents first */
	size_t count;
	size_t capacity;
} trees;

static struct {
	const char *inside; /* NULL unless the home is kept */
	const char *outside;
	int fd;
	int steps; /* each is an enum step, a path from the home and a NUL */
} kept;

static enum step
making(mode_t mode)
{
	if (S_ISDIR(mode))
		return MADE_DIRECTORY;
	return S_ISLNK(mode) ? MADE_LINK : MADE_FILE;
}

/* Leave alone whatever has gained contents, or is now of another type. */
static void
undo_step(enum step step, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash != NULL ? slash + 1 : path;
	autofree char *parent = xasprintf("./%.*s", (int)(name - path), path);
	autofree char *aside = xasprintf("%s" ASIDE, name);
	autoclose const int dir = open_beneath(kept.fd, parent);
	struct stat st;

	if (step == MOVED_ASIDE)
		renameat2(dir, aside, dir, name, RENAME_NOREPLACE);
	else if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    making(st.st_mode) == step &&
	    (step != MADE_FILE || st.st_size == 0))
		unlinkat(dir, name, step == MADE_DIRECTORY ? AT_REMOVEDIR : 0);
}

static void
tidy_if_alone(void)
{
	autobuf struct buf list = { 0 };
	struct stat st;
	char *paths;

	if (flock(kept.steps, LOCK_EX | LOCK_NB) == -1 ||
	    fstat(kept.steps, &st) == -1 || st.st_size == 0)
		return;
	paths = (char *)buf_reserve(&list, (size_t)st.st_size);
	if (pread(kept.steps, paths, (size_t)st.st_size, 0) != st.st_size)
		return;
	for (char *end = paths + st.st_size; end > paths;) {
		for (*--end = '\0'; end > paths && end[-1] != '\0'; end--)
			continue;
		if (end[0] != '\0')
			undo_step((enum step)end[0], end + 1);
	}
	if (ftruncate(kept.steps, 0) == -1)
		builder_fail("tidy %s", kept.outside);
}

void
places_keep_home(const char *outside, const char *inside)
{
	autofree char *list = xasprintf("%s" STEPS_FILE, outside);

	kept.inside = inside;
	kept.outside = outside;
	if ((kept.fd = open_directory(AT_FDCWD, outside)) == -1 ||
	    !make_parents(list) ||
	    (kept.steps = open(
		 list, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) == -1)
		builder_fail("use the home %s", outside);
	tidy_if_alone();
	if (flock(kept.steps, LOCK_SH) == -1)
		builder_fail("lock %s", list);
}

void
places_tidy(void)
{
	if (kept.inside == NULL)
		return;

	/* A mount point cannot be removed from the namespace that uses it. */
	if (umount2(STAGE, MNT_DETACH) == 0)
		tidy_if_alone();
	close(kept.steps); /* the next box waits for its lock */
}

/* The innermost tree that `path` is below. The box's root is the first. */
static const struct placed *
tree_above(const char *path)
{
	size_t i = trees.count - 1;

	while (i > 0 &&
	    (!host_path_within(path, trees.items[i].path) ||
		strcmp(path, trees.items[i].path) == 0))
		i--;
	return &trees.items[i];
}

int
open_in_box(const char *path)
{
	const struct placed *above = tree_above(path);

	return open_beneath(above->tree, path + strlen(above->path) + 1);
}

static bool
is_as_wanted(int dir, const char *name, mode_t type, const char *target)
{
	char found[PATH_MAX] = "";
	struct stat st;

	if (type == S_IFLNK)
		return readlinkat(dir, name, found, sizeof(found) - 1) != -1 &&
		    strcmp(found, target) == 0;
	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (st.st_mode & S_IFMT) == type;
}

/* The step is listed before it is taken, so that a crash leaves none out. */
static void
list_step(enum step step, const char *path)
{
	autofree char *entry =
	    xasprintf("%c%s", step, path + strlen(kept.inside) + 1);

	if (!write_all(kept.steps, entry, strlen(entry) + 1))
		builder_fail("list a mount point of %s", kept.outside);
}

static void
move_aside(int dir, const char *name, const char *path)
{
	autofree char *aside = xasprintf("%s" ASIDE, name);

	list_step(MOVED_ASIDE, path);
	if (renameat2(dir, name, dir, aside, RENAME_NOREPLACE) == -1)
		builder_fail("move %s%s out of the way; remove it",
		    kept.outside, path + strlen(kept.inside));
}

static bool
create(int dir, const char *name, mode_t type, const char *target)
{
	if (type == S_IFLNK)
		return symlinkat(target, dir, name) == 0;
	return (type == S_IFDIR ? mkdirat(dir, name, 0755) :
				  mknodat(dir, name, S_IFREG, 0)) == 0;
}

/* The parent of `path` exists. */
static void
make_one(const char *path, mode_t type, const char *target)
{
	const char *name = strrchr(path, '/') + 1;
	const char *top = tree_above(path)->path;
	autofree char *parent = xasprintf("%.*s.", (int)(name - path), path);
	autoclose const int dir = open_in_box(parent);
	const bool in_kept_home =
	    kept.inside != NULL && strcmp(top, kept.inside) == 0;
	struct stat st;

	if (dir == -1)
		builder_fail("make a place for %s in the box", path);
	if (is_as_wanted(dir, name, type, target))
		return;
	if (in_kept_home) {
		if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0)
			move_aside(dir, name, path);
		list_step(making(type), path);
	}
	if (!create(dir, name, type, target) && errno != EEXIST)
		builder_fail("make a place for %s in the box", path);
}

static void
make_with_parents(const char *path, mode_t type, const char *target)
{
	autofree char *copy = xstrdup(path);

	for (char *end = copy + strlen(tree_above(path)->path);
	     (end = strchr(end + 1, '/')) != NULL; *end = '/') {
		*end = '\0';
		make_one(copy, S_IFDIR, "");
	}
	make_one(path, type, target);
}

static void
remember(const char *path, int tree)
{
	trees.items = xgrow(
	    trees.items, trees.count, &trees.capacity, sizeof(*trees.items));
	trees.items[trees.count++] = (struct placed){ path, tree };
}

void
places_begin(void)
{
	remember("", open(STAGE_ROOT, O_PATH | O_CLOEXEC));
}

void
place_link(const char *path, const char *target)
{
	make_with_parents(path, S_IFLNK, target);
}

void
place_tree(const char *path, int tree)
{
	autoclose int point = -1;
	struct stat st;

	if (fstat(tree, &st) == -1)
		builder_fail("mount %s in the box", path);
	make_with_parents(path, st.st_mode & S_IFMT, "");
	if ((point = open_in_box(path)) == -1)
		builder_fail("mount %s in the box", path);
	if (S_ISDIR(st.st_mode))
		remember(path, fcntl(tree, F_DUPFD_CLOEXEC, 0));
	tree_attach(tree, point, "");
}

int
open_placed(const char *path)
{
	autofree char *itself = xasprintf("%s/.", path);

	return open_in_box(itself);
}
