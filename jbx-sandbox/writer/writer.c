#include "jbx-sandbox/writer/writer.h"

#include <sys/stat.h>

#include <signal.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/protocol/codec.h"
#include "common/protocol/messages.h"
#include "jbx-sandbox/inspect.h"
#include "jbx-sandbox/writer/apply.h"

static _Noreturn void
reject(const struct msg *msg)
{
	fatal("the writer cannot use this %s", msg->name);
}

static bool
report(uint32_t id, enum status status, const struct error *detail)
{
	autobuf struct buf out = { 0 };

	buf_put_u8(&out, (uint8_t)status);
	buf_put_string(&out, detail->text);
	return msg_send(IPC_FD, MSG_APPLIED, id, &out);
}

static bool
on_inspect(const struct msg *msg, struct cursor *in)
{
	autobuf struct buf out = { 0 };

	if (!inspect_reply(in, &out))
		reject(msg);
	return msg_send(IPC_FD, MSG_INSPECTED, msg->id, &out);
}

/* Stage the task, and make it only on the monitor's next word. */
static bool
stage_and_wait(struct task *task)
{
	struct msg next = { 0 };
	bool received;

	task_stage(task);
	received = msg_receive(IPC_FD, &session_protocol, &next);
	buf_free(&next.body);
	if (received && next.type == MSG_COMMIT)
		return report(next.id, task_commit(task), task->detail);
	task_close(task);
	if (received && next.type != MSG_DISCARD)
		reject(&next);
	return received && report(next.id, ST_OK, task->detail);
}

static bool
on_change(const struct msg *msg, struct cursor *in)
{
	const char *temporary = cursor_string(in, LIMIT_PATH);
	const struct change change = change_get(in);
	struct error detail = { "" };
	struct task task;
	bool heard;

	if (!cursor_end(in))
		reject(msg);
	task_init(&task, &change, temporary, &detail);
	heard = msg->type == MSG_STAGE ?
	    stage_and_wait(&task) :
	    report(msg->id, task_commit(&task), &detail);
	task_close(&task);
	return heard;
}

static bool
on_sweep(const struct msg *msg, struct cursor *in)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	struct error detail = { "" };

	if (!cursor_end(in))
		reject(msg);
	return report(msg->id, sweep_temporary(path, &detail), &detail);
}

/* Returns false once the monitor has gone. */
static bool
handle(const struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));

	switch (msg->type) {
	case MSG_INSPECT:
		return on_inspect(msg, &in);
	case MSG_APPLY:
	case MSG_STAGE:
		return on_change(msg, &in);
	case MSG_SWEEP:
		return on_sweep(msg, &in);
	default:
		reject(msg);
	}
}

int
writer_main(void)
{
	struct msg msg = { 0 };

	/* Modes come with each change, and a size limit is an error to report.
	 */
	umask(0);
	signal(SIGXFSZ, SIG_IGN);
	while (msg_receive(IPC_FD, &session_protocol, &msg) && handle(&msg))
		continue;
	buf_free(&msg.body);
	return EXIT_SUCCESS;
}
