/*
 * Talking to a confined worker, and waiting for its replies. A worker that
 * dies, stalls or breaks the protocol is lost: every request from then on
 * fails.
 */
#ifndef JBX_MONITOR_BATCH_WORKER_H
#define JBX_MONITOR_BATCH_WORKER_H

#include "common/base/status.h"
#include "common/protocol/change.h"
#include "common/spawn/spawn.h"

struct worker {
	struct child child;
	uint64_t largest; /* a larger file is none that the session knew */
	uint32_t request; /* the id of the last */
	bool lost;
};

void worker_send(struct worker *worker, enum msg_type type, bool request,
    const struct buf *body, struct span tail);

/* Replace `body` with the reply to the last request. Bad if none came. */
struct cursor worker_receive(
    struct worker *worker, enum msg_type type, struct buf *body);

/* These give ST_ENDED if the worker is lost. */
enum status worker_inspect(
    struct worker *worker, const char *path, struct file_state *state);
enum status worker_sweep(struct worker *worker, const char *path);

#endif
