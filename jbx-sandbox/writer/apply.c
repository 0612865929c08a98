#include "jbx-sandbox/writer/apply.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/policy/path.h"
#include "jbx-sandbox/inspect.h"
#include "jbx-sandbox/writer/inherit.h"

#define O_DIR (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Report errno. */
static enum status
failed(struct error *detail, const char *what)
{
	const int error = errno;

	fail(detail, "cannot %s: %s", what, strerror(error));
	return error == EEXIST || error == ENOENT ? ST_CONFLICT :
						    status_from_errno(error);
}

/* The change stands by now, so a failure here is only worth a remark. */
static void
sync_directory(int dir, struct error *detail)
{
	autoclose const int fd = openat(dir, ".", O_DIR);

	if (fd == -1 || (fsync(fd) == -1 && errno != EINVAL))
		failed(
		    detail, "make sure that the change survives a power cut");
}

static enum status
find_parent(const char *path, int *dir)
{
	const enum status status = open_parent(path, dir);

	return status == ST_NOT_FOUND ? ST_CONFLICT : status;
}

static enum status
expect(int dir, const char *name, const struct file_state *expected)
{
	autoclose int file = -1;
	struct file_state now;
	const enum status status = inspect_at(dir, name, &now, &file);

	if (status != ST_OK)
		return status;
	return state_equal(&now, expected) ? ST_OK : ST_CONFLICT;
}

/*
 * Rename unless the new name is taken. gVisor and NFS cannot, but can link.
 * Where there are no links either, looking first is all that is left.
 */
static bool
rename_new(int from_dir, const char *from, int dir, const char *name)
{
	struct stat st;

	if (renameat2(from_dir, from, dir, name, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
		return false;
	if (linkat(from_dir, from, dir, name, 0) == 0) {
		int error;

		if (unlinkat(from_dir, from, 0) == 0)
			return true;
		error = errno;
		unlinkat(dir, name, 0);
		errno = error;
		return false;
	}
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0)
		errno = EEXIST;
	return errno == ENOENT && renameat(from_dir, from, dir, name) == 0;
}

/* Make the temporary file all that the path is to be. */
static enum status
fill_temporary(struct task *task)
{
	const int old = task->old;
	const struct file_state *after = &task->change->after;
	autoclose const int fd = openat(task->dir, task->temporary,
	    O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd == -1)
		return failed(task->detail, "create a file in its directory");
	if (!write_all(fd, after->content.data, after->content.len))
		return failed(task->detail, "write it");
	if (old != -1 && !inherit_attributes(fd, old))
		return failed(task->detail, "keep its extended attributes");
	if (old != -1 && !inherit_access(fd, old, task->detail))
		return ST_PERMISSION;
	if (fchmod(fd, after->mode) == -1)
		return failed(task->detail, "set its mode");
	if (fstat(fd, &task->temporary_then) == -1 || fsync(fd) == -1)
		return failed(task->detail, "write it");
	return ST_OK;
}

static enum status
stage_file(struct task *task)
{
	const struct file_state *after = &task->change->after;
	const struct digest hash = digest_of(after->content);

	if (!digest_equal(&hash, &after->hash)) {
		fail(task->detail, "the content does not match its hash");
		return ST_INVALID;
	}
	if (!path_is_temporary(task->temporary) ||
	    strchr(task->temporary, '/') != NULL)
		return ST_INVALID;

	/* A session that was resumed may find its own from before. */
	unlinkat(task->dir, task->temporary, 0);
	task->staged = true;
	return fill_temporary(task);
}

static void
discard(struct task *task)
{
	if (task->staged)
		unlinkat(task->dir, task->temporary, 0);
	task->staged = false;
}

/* Staging waited for the disk, so look again: the buyer may have been busy. */
static enum status
commit_file(struct task *task)
{
	const struct file_state *before = &task->change->before;
	const int dir = task->dir;
	enum status status;

	if (before->type == FT_ABSENT) {
		if (!rename_new(dir, task->temporary, dir, task->name))
			return failed(task->detail, "create it");
	} else {
		if ((status = expect(dir, task->name, before)) != ST_OK)
			return status;
		if (renameat(dir, task->temporary, dir, task->name) == -1)
			return failed(task->detail, "replace it");
	}
	task->staged = false;
	return ST_OK;
}

static enum status
set_mode(const struct task *task, int fd)
{
	if (fd == -1 || fchmod(fd, task->change->after.mode) == -1)
		return failed(task->detail, "set its mode");
	fsync(fd);
	return ST_OK;
}

static enum status
set_directory_mode(const struct task *task)
{
	autoclose const int fd = openat(task->dir, task->name, O_DIR);

	return set_mode(task, fd);
}

static enum status
make_directory(const struct task *task)
{
	const struct file_state *after = &task->change->after;
	enum status status = ST_OK;

	if (mkdirat(task->dir, task->name, after->mode | S_IRUSR) == -1)
		return failed(task->detail, "create it");

	/* Setting the mode regardless would drop an inherited set-group-ID. */
	if ((after->mode & S_ISGID) ||
	    expect(task->dir, task->name, after) != ST_OK)
		status = set_directory_mode(task);
	if (status != ST_OK)
		unlinkat(task->dir, task->name, AT_REMOVEDIR);
	return status;
}

static enum status
remove_entry(const struct task *task)
{
	const bool directory = task->change->before.type == FT_DIRECTORY;

	if (unlinkat(task->dir, task->name, directory ? AT_REMOVEDIR : 0) == 0)
		return ST_OK;
	if (errno == ENOTEMPTY || errno == EEXIST)
		return ST_NOT_EMPTY;
	return failed(task->detail, "remove it");
}

static enum status
move_file(const struct task *task)
{
	const char *from = path_name(task->change->from);
	autoclose int dir = -1;
	enum status status;

	if ((status = find_parent(task->change->from, &dir)) != ST_OK ||
	    (status = expect(dir, from, &task->change->after)) != ST_OK)
		return status;
	if (!rename_new(dir, from, task->dir, task->name))
		return failed(task->detail, "move it");
	sync_directory(dir, task->detail);
	return ST_OK;
}

static bool
is_possible(const struct change *change)
{
	const enum file_type before = change->before.type;
	const enum file_type after = change->after.type;

	if (strcmp(change->path, ".") == 0 || before > FT_DIRECTORY ||
	    after > FT_DIRECTORY)
		return false;
	if (change->from != NULL)
		return before == FT_ABSENT && after == FT_FILE;
	return before == after || before == FT_ABSENT || after == FT_ABSENT;
}

static bool
has_new_content(const struct change *change)
{
	return change->from == NULL && change->after.type == FT_FILE &&
	    (change->before.type != FT_FILE ||
		!digest_equal(&change->before.hash, &change->after.hash));
}

/* Find the path, which must be as the change expects. */
static enum status
reach(struct task *task)
{
	const struct change *change = task->change;
	struct file_state now;
	enum status status;

	if (!is_possible(change))
		return ST_INVALID;
	if ((status = find_parent(change->path, &task->dir)) != ST_OK ||
	    (status = inspect_at(task->dir, task->name, &now, &task->old)) !=
		ST_OK)
		return status;
	if (change->before.type == FT_ABSENT &&
	    change->after.type == FT_DIRECTORY && now.type == FT_DIRECTORY)
		return ST_EXISTS;
	return state_equal(&now, &change->before) ? ST_OK : ST_CONFLICT;
}

static enum status
run(struct task *task)
{
	const struct file_state *before = &task->change->before;
	const struct file_state *after = &task->change->after;
	enum status status;

	if ((status = reach(task)) != ST_OK || state_equal(before, after))
		return status;
	if (task->change->from != NULL)
		return move_file(task);
	if (after->type == FT_ABSENT)
		return remove_entry(task);
	if (after->type == FT_DIRECTORY)
		return before->type == FT_ABSENT ? make_directory(task) :
						   set_directory_mode(task);
	if (!has_new_content(task->change))
		return set_mode(task, task->old);
	status = stage_file(task);
	return status == ST_OK ? commit_file(task) : status;
}

void
task_init(struct task *task, const struct change *change, const char *temporary,
    struct error *detail)
{
	*task = (struct task){
		.change = change,
		.temporary = temporary,
		.detail = detail,
		.dir = -1,
		.name = path_name(change->path),
		.old = -1,
	};
}

void
task_stage(struct task *task)
{
	if (!has_new_content(task->change))
		return;
	if (reach(task) != ST_OK ||
	    (task->old != -1 && fstat(task->old, &task->old_then) == -1) ||
	    stage_file(task) != ST_OK) {
		task_close(task);
		task->detail->text[0] = '\0';
	}
}

/* The change time covers the rest too, but its clock may be coarse. */
static bool
is_untouched(int dir, const char *name, const struct stat *then)
{
	struct stat now;

	return fstatat(dir, name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
	    now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	    now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
	    now.st_ctim.tv_nsec == then->st_ctim.tv_nsec &&
	    now.st_size == then->st_size && now.st_mode == then->st_mode &&
	    now.st_uid == then->st_uid && now.st_gid == then->st_gid;
}

/* Are the temporary file and the one that it replaces just as they were? */
static bool
is_as_staged(const struct task *task)
{
	autoclose int dir = -1;

	return open_parent(task->change->path, &dir) == ST_OK &&
	    is_untouched(dir, task->temporary, &task->temporary_then) &&
	    (task->old == -1 || is_untouched(dir, task->name, &task->old_then));
}

enum status
task_commit(struct task *task)
{
	enum status status;

	if (task->staged && !is_as_staged(task))
		task_close(task);
	status = task->staged ? commit_file(task) : run(task);
	if (status == ST_OK)
		sync_directory(task->dir, task->detail);
	discard(task);
	return status;
}

void
task_close(struct task *task)
{
	discard(task);
	cleanup_close(&task->old);
	cleanup_close(&task->dir);
	task->old = task->dir = -1;
}

enum status
sweep_temporary(const char *path, struct error *detail)
{
	autoclose int dir = -1;
	enum status status;

	if (!path_is_temporary(path))
		return ST_INVALID;
	if ((status = open_parent(path, &dir)) != ST_OK)
		return status == ST_NOT_FOUND ? ST_OK : status;
	if (unlinkat(dir, path_name(path), 0) == -1 && errno != ENOENT)
		return failed(detail, "remove it");
	return ST_OK;
}
