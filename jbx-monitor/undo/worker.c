#include "jbx-monitor/undo/worker.h"

#include "common/base/limits.h"
#include "common/protocol/codec.h"

/* Long, since one change may wait for a slow disk. */
#define PATIENCE_MS 120000

/* Replace the request in `body` with the reply, which is empty if none came. */
static void
exchange(struct undo_worker *worker, enum msg_type type, struct buf *body,
    enum msg_type reply)
{
	struct msg msg = { 0 };

	if (worker->lost ||
	    !msg_send(worker->child.fd, type, ++worker->request, body) ||
	    !child_receive(&worker->child, &msg, now_ms() + PATIENCE_MS) ||
	    msg.type != reply || msg.id != worker->request)
		buf_free(&msg.body);
	buf_free(body);
	*body = buf_move(&msg.body);
}

static enum status
conclude(
    struct undo_worker *worker, const struct cursor *in, enum status status)
{
	worker->lost = !cursor_end(in);
	return worker->lost ? ST_ENDED : status;
}

enum status
undo_inspect(
    struct undo_worker *worker, const char *path, struct file_state *state)
{
	autobuf struct buf body = { 0 };
	enum status status;
	struct cursor in;

	buf_put_string(&body, path);
	exchange(worker, MSG_INSPECT, &body, MSG_INSPECTED);
	in = cursor_over(buf_span(&body));
	status = cursor_enum(&in, ST_COUNT);
	*state = state_get(&in);
	return conclude(worker, &in, status);
}

static enum status
command(struct undo_worker *worker, enum msg_type type, struct buf *body)
{
	enum status status;
	struct cursor in;

	exchange(worker, type, body, MSG_APPLIED);
	in = cursor_over(buf_span(body));
	status = cursor_enum(&in, ST_COUNT);
	fail(&worker->detail, "%s", cursor_string(&in, LIMIT_NOTE));
	return conclude(worker, &in, status);
}

enum status
undo_apply(struct undo_worker *worker, const char *temporary,
    const struct change *change)
{
	autobuf struct buf body = { 0 };

	order_put(&body, temporary, change);
	return command(worker, MSG_APPLY, &body);
}

enum status
undo_sweep(struct undo_worker *worker, const char *path)
{
	autobuf struct buf body = { 0 };

	buf_put_string(&body, path);
	return command(worker, MSG_SWEEP, &body);
}
