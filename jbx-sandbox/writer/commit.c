/* Making one staged change show in the project. */
#include <sys/file.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/policy/path.h"
#include "jbx-sandbox/inspect.h"
#include "jbx-sandbox/writer/task.h"

#define O_DIR (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* A path that a change is about to act on. */
struct place {
	int dir;
	const char *name;
	struct inspection found;
};

static bool
refuse(struct task *task, enum status status, const char *detail)
{
	task->outcome.status = status;
	return fail(&task->detail, "%s", detail);
}

/*
 * Other sessions' writers take the same lock, so none can replace the file
 * between our look at it and our change. Whoever holds it is about to, so there
 * is nothing to wait for. Programs that take no lock have only the moment after
 * the second look.
 */
static bool
claim(struct task *task, const struct place *place)
{
	const struct inspection *found = &place->found;

	if (!state_has_content(&found->state))
		return true;
	if (found->fd != -1 && flock(found->fd, LOCK_EX | LOCK_NB) == -1 &&
	    errno == EWOULDBLOCK)
		return refuse(task, ST_CONFLICT,
		    "another session or program has locked it");
	return is_untouched(place->dir, place->name, &found->st) ||
	    refuse(task, ST_CONFLICT, "");
}

/* Find `path`, which must be in state `expected`, and keep it so. */
static bool
reach(struct task *task, struct place *place, const char *path,
    const struct file_state *expected)
{
	enum status status = open_parent(path, &place->dir);
	const struct file_state *now = &place->found.state;

	place->name = path_name(path);
	if (status == ST_OK)
		status = inspect_at(place->dir, place->name,
		    task->order.largest, &place->found);
	if (status != ST_OK)
		return refuse(
		    task, status == ST_NOT_FOUND ? ST_CONFLICT : status, "");
	if (state_equal(now, expected))
		return claim(task, place);
	return refuse(task,
	    expected->type == FT_ABSENT && now->type == FT_DIRECTORY &&
		    task->order.change.after.type == FT_DIRECTORY ?
		ST_EXISTS :
		ST_CONFLICT,
	    "");
}

/*
 * Rename unless the new name is taken. gVisor and NFS cannot, but can link.
 * Where there are no links either, looking first is all that is left.
 */
static bool
rename_new(int from_dir, const char *from, const struct place *to)
{
	struct stat st;

	if (renameat2(from_dir, from, to->dir, to->name, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
		return false;
	if (linkat(from_dir, from, to->dir, to->name, 0) == 0) {
		int error;

		if (unlinkat(from_dir, from, 0) == 0)
			return true;
		error = errno;
		unlinkat(to->dir, to->name, 0);
		errno = error;
		return false;
	}
	if (fstatat(to->dir, to->name, &st, AT_SYMLINK_NOFOLLOW) == 0)
		errno = EEXIST;
	return errno == ENOENT &&
	    renameat(from_dir, from, to->dir, to->name) == 0;
}

/* Some file systems touch a file's status unasked, so the content decides. */
static bool
temporary_is_sound(const struct task *task)
{
	struct file_state staged = task->order.change.after;
	struct inspection found;

	if (is_untouched(
		task->dir, task->order.temporary, &task->temporary_then))
		return true;
	staged.mode = task->outcome.mode;
	if (inspect_at(task->dir, task->order.temporary, task->order.size,
		&found) != ST_OK)
		found.state.type = FT_ABSENT;
	cleanup_close(&found.fd);
	return state_equal(&found.state, &staged);
}

static bool
put_content(struct task *task, const struct place *place)
{
	const char *temporary = task->order.temporary;

	if (task->order.change.before.type == FT_ABSENT ?
		!rename_new(task->dir, temporary, place) :
		renameat(task->dir, temporary, place->dir, place->name) == -1)
		return task_failed(task, "put it in place");
	close(task->dir);
	task->dir = -1;
	return true;
}

/* Here the mode is the whole change, so one that does not take is a failure. */
static bool
change_mode(struct task *task, const struct place *place, struct unsynced *dirs)
{
	const struct file_state *before = &task->order.change.before;
	autoclose const int fd = place->found.fd != -1 ?
	    dup(place->found.fd) :
	    openat(place->dir, place->name, O_DIR);

	if (fd == -1)
		return task_failed(task, "set its mode");
	if (!task_set_mode(task, fd))
		return false;
	unsynced_add(dirs, fd);
	return task->outcome.mode != before->mode ||
	    refuse(task, ST_PERMISSION,
		"its owner or its file system does not let its mode be changed");
}

static bool
make_directory(struct task *task, const struct place *place)
{
	const uint32_t mode = task->order.change.after.mode;
	const bool made = mkdirat(place->dir, place->name, mode | S_IRUSR) == 0;
	autoclose int fd = -1;
	struct stat st;

	if (!made && errno != EEXIST)
		return task_failed(task, "create it");
	fd = openat(place->dir, place->name, O_DIR);
	if (!made)
		return refuse(task, fd != -1 ? ST_EXISTS : ST_CONFLICT, "");
	if (fd == -1 || fstat(fd, &st) == -1)
		task_failed(task, "set its mode");
	/* Setting the mode regardless would drop an inherited set-group-ID. */
	else if ((st.st_mode & ALLPERMS & ~(uint32_t)S_ISGID) == mode ||
	    task_set_mode(task, fd))
		return true;
	unlinkat(place->dir, place->name, AT_REMOVEDIR);
	return false;
}

/* What is made anew here is ours, in our group or in its directory's. */
static void
note_owner(struct task *task, const struct place *place)
{
	const struct stat *st = &place->found.st;
	struct stat dir;

	task->outcome.other_owner = st->st_uid != geteuid() ||
	    (st->st_gid != getegid() && fstat(place->dir, &dir) == 0 &&
		st->st_gid != dir.st_gid);
}

static bool
remove_entry(struct task *task, const struct place *place)
{
	const bool directory = task->order.change.before.type == FT_DIRECTORY;

	note_owner(task, place);
	if (unlinkat(place->dir, place->name, directory ? AT_REMOVEDIR : 0) ==
	    0)
		return true;
	if (errno == ENOTEMPTY || errno == EEXIST)
		return refuse(task, ST_NOT_EMPTY, "");
	return task_failed(task, "remove it");
}

/* Note that the directory has changed, and give up the lock. */
static void
leave(struct place *place, struct unsynced *changed)
{
	autoclose const int dir =
	    changed != NULL ? openat(place->dir, ".", O_DIR) : -1;

	if (dir != -1)
		unsynced_add(changed, dir);
	else if (changed != NULL)
		changed->error = errno;
	if (place->found.fd != -1)
		flock(place->found.fd, LOCK_UN);
	cleanup_close(&place->dir);
}

static bool
move_file(struct task *task, const struct place *to, struct unsynced *dirs)
{
	const struct change *change = &task->order.change;
	struct place from = { .dir = -1, .found.fd = -1 };
	bool moved = reach(task, &from, change->from, &change->after);

	if (moved && !(moved = rename_new(from.dir, from.name, to))) {
		if (errno == EXDEV)
			refuse(task, ST_PERMISSION,
			    "the two paths are on different file systems; write a copy and delete the original instead");
		else
			task_failed(task, "move it");
	}
	if (moved)
		note_owner(task, &from);
	leave(&from, moved ? dirs : NULL);
	cleanup_close(&from.found.fd);
	return moved;
}

static bool
make_change(struct task *task, struct place *place, struct unsynced *dirs)
{
	const struct change *change = &task->order.change;

	if (task->dir != -1 && !temporary_is_sound(task))
		return refuse(task, ST_CONFLICT,
		    "another program changed the temporary file");
	if (!reach(task, place, change->path, &change->before) ||
	    state_equal(&change->before, &change->after))
		return false;
	if (change->from != NULL)
		return move_file(task, place, dirs);
	if (change->after.type == FT_ABSENT)
		return remove_entry(task, place);
	if (change_writes_content(change))
		return put_content(task, place);
	return change->before.type == FT_ABSENT ?
	    make_directory(task, place) :
	    change_mode(task, place, dirs);
}

void
task_commit(struct task *task, struct unsynced *dirs, int *replaced)
{
	struct place place = { .dir = -1, .found.fd = -1 };

	leave(&place, make_change(task, &place, dirs) ? dirs : NULL);
	*replaced = place.found.fd;
}
