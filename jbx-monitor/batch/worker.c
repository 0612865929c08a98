#include "jbx-monitor/batch/worker.h"

#include "common/protocol/write_order.h"

/* Long, since a group of changes may wait for a slow disk. */
#define PATIENCE_MS 120000

void
worker_send(struct worker *worker, enum msg_type type, bool request,
    const struct buf *body, struct span tail)
{
	worker->lost = worker->lost ||
	    !msg_send_with(worker->child.fd, type,
		request ? ++worker->request : 0, body, tail);
}

struct cursor
worker_receive(struct worker *worker, enum msg_type type, struct buf *body)
{
	struct msg msg = { 0 };

	do {
		worker->lost = worker->lost ||
		    !child_receive(
			&worker->child, &msg, now_ms() + PATIENCE_MS);
	} while (!worker->lost && msg.type == MSG_HASHING &&
	    worker->largest >= HASHING_EVERY);
	worker->lost |= msg.type != type || msg.id != worker->request;
	buf_free(body);
	*body = buf_move(&msg.body);
	return (struct cursor){ buf_span(body), worker->lost };
}

static enum status
conclude(struct worker *worker, const struct cursor *in, enum status status)
{
	worker->lost = !cursor_end(in);
	return worker->lost ? ST_ENDED : status;
}

enum status
worker_inspect(
    struct worker *worker, const char *path, struct file_state *state)
{
	autobuf struct buf body = { 0 };
	enum status status;
	struct cursor in;

	buf_put_string(&body, path);
	buf_put_u64(&body, worker->largest);
	worker_send(worker, MSG_INSPECT, true, &body, SPAN("", 0));
	in = worker_receive(worker, MSG_INSPECTED, &body);
	status = cursor_enum(&in, ST_COUNT);
	*state = state_get(&in);
	return conclude(worker, &in, status);
}

enum status
worker_sweep(struct worker *worker, const char *path)
{
	autobuf struct buf body = { 0 };
	struct cursor in;

	buf_put_string(&body, path);
	worker_send(worker, MSG_SWEEP, true, &body, SPAN("", 0));
	in = worker_receive(worker, MSG_APPLIED, &body);
	return conclude(worker, &in, write_outcome_get(&in).status);
}
