#include "jbx-box/inside/rebuild.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/directory.h"

/* If the box is killed at the worst moment, some files are left in here. */
#define TEMPORARY "jailbox-rename-XXXXXX"

#define DEPTH_MAX 2048
#define STEM_MAX 200 /* of a name that gets a suffix */
#define MOVE_TRIES 5 /* while a program adds files to the directory */

/* The overlay syncs each file that it copies. Syncs that overlap cost as one.
 */
#define COPIERS 32
#define COPIER_STACK KIB(256)

/* The box may not set a set-id bit. So a rebuilt directory loses its own. */
#define SETTABLE 01777

enum direction {
	OUT, /* of the directory that is being replaced */
	BACK
};

static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t walking = PTHREAD_MUTEX_INITIALIZER;
static bool (*is_wanted)(void);

void
rebuild_stop(void)
{
	pthread_mutex_lock(&moving);
}

/* This has the overlay copy a file into the draft, and changes nothing else. */
static bool
copy_up(const char *name, const struct stat *st)
{
	return utimensat(AT_FDCWD, name,
		   (struct timespec[]){
		       st->st_atim, { .tv_nsec = UTIME_OMIT } },
		   AT_SYMLINK_NOFOLLOW) == 0;
}

/* A directory with several links is in the draft alone, with all below it. */
static bool
is_drafted(const char *name)
{
	struct stat st;

	return lstat(name, &st) == 0 && st.st_nlink > 1;
}

/* The next file of a walk that threads share, or NULL. The caller frees it. */
static char *
next_file(FTS *walk, struct stat *st)
{
	char *path = NULL;
	FTSENT *entry;

	pthread_mutex_lock(&walking);
	while (
	    path == NULL && is_wanted() && (entry = fts_read(walk)) != NULL) {
		if (entry->fts_info == FTS_F) {
			path = xstrdup(entry->fts_path);
			*st = *entry->fts_statp;
		} else if (entry->fts_info == FTS_D &&
		    (!copy_up(entry->fts_path, entry->fts_statp) ||
			is_drafted(entry->fts_path))) {
			fts_set(walk, entry, FTS_SKIP);
		}
	}
	pthread_mutex_unlock(&walking);
	return path;
}

static void *
copier_main(void *walk)
{
	for (;;) {
		struct stat st;
		autofree char *path = next_file(walk, &st);

		if (path == NULL || !copy_up(path, &st))
			return NULL;
	}
}

/* This only saves time: rebuild() copies what is left, and reports failures. */
static void
copy_up_in_parallel(const char *name)
{
	FTS *walk = fts_open((char *[]){ (char *)name, NULL },
	    FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	pthread_t copiers[COPIERS];
	pthread_attr_t small;
	size_t count = 0;

	if (walk == NULL)
		return;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, COPIER_STACK);
	while (count < COPIERS &&
	    pthread_create(&copiers[count], &small, copier_main, walk) == 0)
		count++;
	while (count > 0)
		pthread_join(copiers[--count], NULL);
	pthread_attr_destroy(&small);
	fts_close(walk);
}

static bool
set_mode(const char *name, mode_t mode)
{
	struct stat st;

	return stat(name, &st) == 0 &&
	    (((st.st_mode ^ mode) & SETTABLE) == 0 ||
		chmod(name, mode & SETTABLE) == 0);
}

/*
 * On Btrfs every directory has one link. The overlay then tells whether one is
 * movable by how it refuses a rename that cannot succeed.
 */
static bool
is_movable(const char *name)
{
	char trial[] = TEMPORARY;
	autofree char *filler = NULL;
	bool movable;

	if (is_drafted(name))
		return true;
	if (mkdtemp(trial) == NULL)
		return false;
	filler = xasprintf("%s/filler", trial);
	movable = mknod(filler, S_IFREG, 0) == 0 && rename(name, trial) == -1 &&
	    errno != EXDEV;
	unlink(filler);
	rmdir(trial);
	return movable;
}

/*
 * A program may make a name anew while its file is away, as `>>log` does. Then
 * the original keeps the name, and the newcomer gets one with a suffix.
 */
static bool
move_keeping_both(const char *old, const char *new, enum direction direction)
{
	autofree char *aside = NULL;

	if (renameat2(AT_FDCWD, old, AT_FDCWD, new, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EEXIST ||
	    (direction == BACK &&
		renameat2(AT_FDCWD, old, AT_FDCWD, new, RENAME_EXCHANGE) == -1))
		return false;
	aside = xasprintf("%.*s.jailbox-%08x",
	    (int)(strchr(new, '/') - new) + STEM_MAX, new,
	    randombytes_random());
	return renameat2(AT_FDCWD, old, AT_FDCWD, aside, RENAME_NOREPLACE) == 0;
}

/* A directory that gets another parent must be writable. */
static bool
move_entry(const char *from, const char *to, const char *name,
    enum direction direction)
{
	autofree char *old = xasprintf("%s/%s", from, name);
	autofree char *new = xasprintf("%s/%s", to, name);
	struct stat st;
	bool moved;
	int cause;

	if (move_keeping_both(old, new, direction) || errno == ENOENT)
		return true;
	if (errno != EACCES || lstat(old, &st) == -1 || !S_ISDIR(st.st_mode) ||
	    !set_mode(old, st.st_mode | S_IRWXU))
		return false;
	moved = move_keeping_both(old, new, direction);
	cause = errno;
	set_mode(moved ? new : old, st.st_mode);
	errno = cause;
	return moved;
}

/* Move all that can be moved. */
static bool
move_entries(const char *from, const char *to, enum direction direction)
{
	struct strlist names = { 0 };
	int cause = list_names(AT_FDCWD, from, &names) ? 0 : errno;

	for (size_t i = 0; i < names.count; i++)
		if (!move_entry(from, to, names.items[i], direction))
			cause = errno;
	strlist_free(&names);
	errno = cause;
	return cause == 0;
}

/* Put a new directory in the place of `name`, whose entries are all movable. */
static bool
replace(const char *name)
{
	char fresh[] = TEMPORARY;
	int cause = ENOTEMPTY;

	if (mkdtemp(fresh) == NULL)
		return false;
	for (int tries = 0; cause == ENOTEMPTY && tries < MOVE_TRIES; tries++)
		cause =
		    move_entries(name, fresh, OUT) && rename(fresh, name) == 0 ?
		    0 :
		    errno;
	if (cause != 0 && move_entries(fresh, name, BACK))
		rmdir(fresh);
	errno = cause;
	return cause == 0;
}

static bool rebuild(const char *name, unsigned int depth);

/* No descriptor is held on the way down, since a tree may be very deep. */
static bool
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
rebuild_entries(const char *name, const struct stat *parent, unsigned int depth)
{
	struct strlist names = { 0 };
	struct stat st;
	bool good;
	int cause;

	if (chdir(name) == -1)
		return false;
	good = list_names(AT_FDCWD, ".", &names);
	for (size_t i = 0; good && i < names.count; i++)
		good = rebuild(names.items[i], depth + 1);
	cause = good ? 0 : errno;
	strlist_free(&names);

	/* A program may have moved the tree meanwhile. */
	if (chdir("..") == -1 || stat(".", &st) == -1 ||
	    st.st_ino != parent->st_ino)
		cause = ESTALE;
	errno = cause;
	return cause == 0;
}

/* The slow part, which may fill the disk, is done with each file in its place.
 */
static bool
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
rebuild(const char *name, unsigned int depth)
{
	struct stat st, parent;
	bool good;
	int cause;

	errno = ECANCELED;
	if (!is_wanted() || lstat(name, &st) == -1 || !copy_up(name, &st))
		return errno == ENOENT;
	if (!S_ISDIR(st.st_mode))
		return true;
	pthread_mutex_lock(&moving);
	good = is_movable(name);
	pthread_mutex_unlock(&moving);
	if (good)
		return true;
	if (depth == 0)
		copy_up_in_parallel(name);
	errno = ENAMETOOLONG;
	good = depth < DEPTH_MAX && stat(".", &parent) == 0 &&
	    set_mode(name, st.st_mode | S_IRWXU) &&
	    rebuild_entries(name, &parent, depth);
	if (!good && errno == ESTALE)
		return false;
	pthread_mutex_lock(&moving);
	good = good && replace(name);
	cause = errno;
	set_mode(name, st.st_mode);
	utimensat(
	    AT_FDCWD, name, (struct timespec[]){ st.st_atim, st.st_mtim }, 0);
	pthread_mutex_unlock(&moving);
	errno = cause;
	return good;
}

bool
rebuild_tree(const char *name, bool (*still_wanted)(void))
{
	is_wanted = still_wanted;
	return rebuild(name, 0);
}
