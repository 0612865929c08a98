#include "jbx-box/inside/rebuild.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/directory.h"

/* If the box is killed at the worst moment, some files are left in here. */
#define TEMPORARY "jailbox-rename-XXXXXX"

#define DEPTH_MAX 2048
#define MOVE_TRIES 5 /* while a program adds files to the directory */

/* The box may not set a set-id bit. So a rebuilt directory loses its own. */
#define SETTABLE 01777

static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER;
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

static bool
set_mode(const char *name, mode_t mode)
{
	struct stat st;

	return stat(name, &st) == 0 &&
	    (((st.st_mode ^ mode) & SETTABLE) == 0 ||
		chmod(name, mode & SETTABLE) == 0);
}

/*
 * A directory that is in several layers has one link, but so has any on Btrfs.
 * The overlay then tells by how it refuses a rename that cannot succeed.
 */
static bool
is_movable(const char *name)
{
	char trial[] = TEMPORARY;
	autofree char *filler = NULL;
	struct stat st;
	bool movable;

	if (lstat(name, &st) == 0 && st.st_nlink > 1)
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

/* A directory that gets another parent must be writable. */
static bool
move_entry(const char *from, const char *to, const char *name)
{
	autofree char *old = xasprintf("%s/%s", from, name);
	autofree char *new = xasprintf("%s/%s", to, name);
	struct stat st;
	bool moved;
	int cause;

	if (rename(old, new) == 0 || errno == ENOENT)
		return true;
	if (errno != EACCES || lstat(old, &st) == -1 || !S_ISDIR(st.st_mode) ||
	    !set_mode(old, st.st_mode | S_IRWXU))
		return false;
	moved = rename(old, new) == 0;
	cause = errno;
	set_mode(moved ? new : old, st.st_mode);
	errno = cause;
	return moved;
}

/* Move all that can be moved. */
static bool
move_entries(const char *from, const char *to)
{
	struct strlist names = { 0 };
	int cause = list_names(AT_FDCWD, from, &names) ? 0 : errno;

	for (size_t i = 0; i < names.count; i++)
		if (!move_entry(from, to, names.items[i]))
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
		cause = move_entries(name, fresh) && rename(fresh, name) == 0 ?
		    0 :
		    errno;
	if (cause != 0 && move_entries(fresh, name))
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
