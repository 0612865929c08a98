/* Putting a change's new content on disk, under a temporary name. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-sandbox/inspect.h"
#include "jbx-sandbox/writer/inherit.h"
#include "jbx-sandbox/writer/task.h"

/* A huge file is synced as it goes, so that no one sync outlasts a time-out. */
#define SYNC_EVERY MIB(256)

bool
task_failed(struct task *task, const char *what)
{
	const int error = errno;

	task->outcome.status = error == EEXIST || error == ENOENT ?
	    ST_CONFLICT :
	    status_from_errno(error);
	return fail(&task->detail, "cannot %s: %s", what, strerror(error));
}

static bool
chmod_is_refused(void)
{
	return errno == EPERM || errno == EACCES || errno == ENOTSUP ||
	    errno == ENOSYS;
}

bool
task_set_mode(struct task *task, int fd)
{
	struct stat st;

	if ((fchmod(fd, task->order.change.after.mode) == -1 &&
		!chmod_is_refused()) ||
	    fstat(fd, &st) == -1)
		return task_failed(task, "set its mode");
	task->outcome.mode = st.st_mode & ALLPERMS;
	return true;
}

static bool
is_possible(const struct write_order *order)
{
	const struct change *change = &order->change;
	const enum file_type before = change->before.type;
	const enum file_type after = change->after.type;

	if (strcmp(change->path, ".") == 0 || before == FT_OTHER ||
	    after == FT_OTHER || !path_is_temporary(order->temporary) ||
	    strchr(order->temporary, '/') != NULL ||
	    (after == FT_SYMLINK && order->size >= LIMIT_PATH))
		return false;
	if (change->from != NULL)
		return before == FT_ABSENT && state_has_content(&change->after);
	return before == after || before == FT_ABSENT || after == FT_ABSENT;
}

/* Earlier changes of the group may be yet to make the path's own directory. */
static int
open_nearest_directory(const char *path)
{
	autofree char *ancestor = xstrdup(path);
	char *slash;
	int dir;

	while (open_parent(ancestor, &dir) != ST_OK &&
	    (slash = strrchr(ancestor, '/')) != NULL)
		*slash = '\0';
	return dir;
}

/* It stays private until it is whole, wherever its mode can be set then. */
static void
create_temporary(struct task *task)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC;
	const char *name = task->order.temporary;

	task->fd = openat(task->dir, name, flags, 0600);
	if (task->fd != -1 && fchmod(task->fd, 0600) == -1 &&
	    chmod_is_refused()) {
		close(task->fd);
		unlinkat(task->dir, name, 0);
		task->fd = openat(
		    task->dir, name, flags, task->order.change.after.mode);
	}
	if (task->fd == -1)
		task_failed(task, "create a file in its directory");
}

void
task_stage(struct task *task, const struct write_order *order)
{
	const struct change *change = &order->change;

	*task = (struct task){ *order, .outcome.mode = change->after.mode,
		.dir = -1, .fd = -1 };
	task->order.temporary = xstrdup(order->temporary);
	task->order.change = change_copy(change);
	hasher_init(&task->hasher);
	if (!path_is_clean(change->path))
		task->outcome.status = ST_BAD_PATH;
	else if (!is_possible(order))
		task->outcome.status = ST_INVALID;
	if (task->outcome.status != ST_OK || !change_writes_content(change))
		return;
	if ((task->dir = open_nearest_directory(change->path)) == -1) {
		task_failed(task, "open its directory");
		return;
	}

	/* A session that was resumed may find its own from before. */
	unlinkat(task->dir, order->temporary, 0);
	if (change->after.type == FT_FILE)
		create_temporary(task);
}

/* If the old file is gone, unreadable or not a file, committing will say so. */
static bool
inherit_from_old(struct task *task)
{
	const struct change *change = &task->order.change;
	autoclose int dir = -1, old = -1;
	enum status status;

	if (change->before.type != FT_FILE)
		return true;
	if ((status = open_parent(change->path, &dir)) == ST_OK)
		status = open_entry(
		    dir, path_name(change->path), &task->old_then, &old);
	if (status == ST_IO)
		return task_failed(task, "open it");
	if (status != ST_OK || old == -1)
		return true;
	if (!inherit_attributes(task->fd, old))
		return task_failed(task, "keep its extended attributes");
	if (inherit_access(task->fd, old, &task->detail))
		return true;
	task->outcome.status = ST_PERMISSION;
	return false;
}

static bool
make_link(struct task *task, struct span target)
{
	autofree char *text = xstrndup((const char *)target.data, target.len);

	errno = EINVAL;
	return (strlen(text) == task->order.size &&
		   symlinkat(text, task->dir, task->order.temporary) == 0) ||
	    task_failed(task, "make the link");
}

static void
finish_temporary(struct task *task, struct span last, struct unsynced *files)
{
	const struct file_state *after = &task->order.change.after;
	const struct digest hash = hasher_finish(&task->hasher);

	if (!digest_equal(&hash, &after->hash)) {
		task->outcome.status = ST_INVALID;
		fail(
		    &task->detail, "the saved content does not match its hash");
	} else if (after->type == FT_SYMLINK) {
		make_link(task, last);
	} else if (inherit_from_old(task) && task_set_mode(task, task->fd)) {
		unsynced_add(files, task->fd);
	}
	fstatat(task->dir, task->order.temporary, &task->temporary_then,
	    AT_SYMLINK_NOFOLLOW);
}

void
task_write(struct task *task, struct span slice, struct unsynced *files)
{
	const uint64_t stretch = task->received / SYNC_EVERY;

	task->received += slice.len;
	hasher_add(&task->hasher, slice);
	if (task->outcome.status == ST_OK && task->fd != -1 &&
	    (!write_all(task->fd, slice.data, slice.len) ||
		(task->received / SYNC_EVERY > stretch &&
		    fdatasync(task->fd) == -1)))
		task_failed(task, "write it");
	if (task->received < task->order.size)
		return;
	if (task->outcome.status == ST_OK && task->dir != -1)
		finish_temporary(task, slice, files);
	cleanup_close(&task->fd);
	task->fd = -1;
}

bool
task_is_as_staged(const struct task *task)
{
	const char *path = task->order.change.path;
	autoclose int dir = -1;

	if (task->dir == -1 || task->outcome.status != ST_OK)
		return true;
	return is_untouched(
		   task->dir, task->order.temporary, &task->temporary_then) &&
	    (task->old_then.st_mode == 0 ||
		(open_parent(path, &dir) == ST_OK &&
		    is_untouched(dir, path_name(path), &task->old_then)));
}

void
task_free(struct task *task)
{
	if (task->dir != -1)
		unlinkat(task->dir, task->order.temporary, 0);
	cleanup_close(&task->dir);
	cleanup_close(&task->fd);
	free((char *)task->order.temporary);
	change_free(&task->order.change);
}
