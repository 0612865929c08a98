/* The writer's messages, and the group of changes that they build up. */
#include "jbx-sandbox/writer/writer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/policy/path.h"
#include "common/protocol/messages.h"
#include "jbx-sandbox/inspect.h"
#include "jbx-sandbox/writer/task.h"

struct group {
	struct task *tasks;
	size_t count;
	size_t capacity;
	bool whole; /* all of it is staged and synced */
	struct unsynced unsynced;
};

static void
discard(struct group *group)
{
	while (group->count > 0)
		task_free(&group->tasks[--group->count]);
	group->whole = false;
}

static void
require(struct group *group, bool sound, const struct msg *msg)
{
	if (sound)
		return;
	discard(group);
	fatal("the writer cannot use this %s", msg->name);
}

/* The last task, if more of its content is to come. */
static struct task *
receiving(const struct group *group)
{
	struct task *last =
	    group->count > 0 ? &group->tasks[group->count - 1] : NULL;

	return last != NULL && last->received < last->order.size ? last : NULL;
}

/* The group's sync runs while the monitor waits for its own. */
static void
take_slice(struct group *group, struct span slice, const struct msg *msg)
{
	struct task *task = &group->tasks[group->count - 1];

	require(group, slice.len <= task->order.size - task->received, msg);
	task_write(task, slice, &group->unsynced);
	group->whole = task->order.last && receiving(group) == NULL;
	if (!group->whole || unsynced_flush(&group->unsynced))
		return;
	for (task = group->tasks; task < group->tasks + group->count; task++)
		if (task->dir != -1 && task->outcome.status == ST_OK)
			task_failed(task, "write it");
}

static void
on_stage(struct group *group, struct cursor *in, const struct msg *msg)
{
	const struct write_order order = write_order_get(in);
	const struct span slice = cursor_bytes(in, LIMIT_SLICE);

	require(group,
	    cursor_end(in) && !group->whole && receiving(group) == NULL &&
		group->count < LIMIT_GROUP && order.needs <= group->count,
	    msg);
	group->tasks = xgrow(group->tasks, group->count, &group->capacity,
	    sizeof(*group->tasks));
	task_stage(&group->tasks[group->count++], &order);
	take_slice(group, slice, msg);
}

/* Returns the last file that was replaced, or -1. */
static int
commit_all(struct group *group)
{
	struct task *last_made = NULL;
	int replaced = -1;

	for (size_t i = 0; i < group->count; i++) {
		struct task *task = &group->tasks[i];
		const uint32_t needs = task->order.needs;

		if (needs != 0 &&
		    write_outcome_failed(&group->tasks[needs - 1].outcome)) {
			task->outcome.status = ST_CANCELLED;
			task->detail.text[0] = '\0';
		}
		if (task->outcome.status != ST_OK)
			continue;
		cleanup_close(&replaced);
		task_commit(task, &group->unsynced, &replaced);
		if (task->outcome.status == ST_OK)
			last_made = task;
	}

	/* The changes stand by now, so a failure is only worth a remark. */
	if (!unsynced_flush(&group->unsynced) && last_made != NULL) {
		task_failed(
		    last_made, "make sure that it survives a power cut");
		last_made->outcome.status = ST_OK;
	}
	return replaced;
}

static void
on_commit(struct group *group, struct cursor *in, const struct msg *msg,
    struct buf *reply, int *replaced)
{
	const bool may_restage = cursor_bool(in);

	require(group, cursor_end(in) && group->whole, msg);
	for (size_t i = 0; may_restage && i < group->count; i++)
		if (!task_is_as_staged(&group->tasks[i]))
			return;
	*replaced = commit_all(group);
	for (size_t i = 0; i < group->count; i++) {
		group->tasks[i].outcome.detail = group->tasks[i].detail.text;
		write_outcome_put(reply, &group->tasks[i].outcome);
	}
}

/* Remove a temporary file that a crash left. It need not be there. */
static enum status
sweep(const char *path)
{
	autoclose int dir = -1;
	enum status status =
	    path_is_temporary(path) ? open_parent(path, &dir) : ST_INVALID;

	if (status == ST_OK && unlinkat(dir, path_name(path), 0) == -1)
		status = status_from_errno(errno);
	return status == ST_NOT_FOUND ? ST_OK : status;
}

/* Returns false once the monitor has gone. */
static bool
handle(struct group *group, const struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));
	enum msg_type type = MSG_APPLIED;
	autobuf struct buf reply = { 0 };
	autoclose int replaced = -1;

	switch (msg->type) {
	case MSG_INSPECT:
		type = MSG_INSPECTED;
		require(group, inspect_reply(&in, &reply), msg);
		break;
	case MSG_STAGE:
		on_stage(group, &in, msg);
		break;
	case MSG_SLICE:
		require(group, receiving(group) != NULL, msg);
		take_slice(group, cursor_bytes(&in, LIMIT_SLICE), msg);
		break;
	case MSG_COMMIT:
		on_commit(group, &in, msg, &reply, &replaced);
		discard(group);
		break;
	case MSG_DISCARD:
		discard(group);
		break;
	case MSG_SWEEP:
		write_outcome_put(&reply,
		    &(struct write_outcome){
			sweep(cursor_string(&in, LIMIT_PATH)) });
		break;
	default:
		require(group, false, msg);
	}
	require(group, cursor_end(&in), msg);
	return msg->id == 0 || msg_send(IPC_FD, type, msg->id, &reply);
}

int
writer_main(void)
{
	struct group group = { 0 };
	struct msg msg = { 0 };

	/* Each change has its mode, and a size limit is an error to report. */
	umask(0);
	signal(SIGXFSZ, SIG_IGN);
	while (msg_receive(IPC_FD, &session_protocol, &msg) &&
	    handle(&group, &msg))
		continue;
	discard(&group);
	free(group.tasks);
	buf_free(&msg.body);
	return EXIT_SUCCESS;
}
