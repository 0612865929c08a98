/*
 * Asking a confined worker one thing at a time. A worker that dies, stalls or
 * breaks the protocol is lost: every request from then on gives ST_ENDED.
 */
#ifndef JBX_MONITOR_UNDO_WORKER_H
#define JBX_MONITOR_UNDO_WORKER_H

#include "common/base/status.h"
#include "common/protocol/change.h"
#include "common/spawn/spawn.h"

struct undo_worker {
	struct child child;
	uint32_t request; /* the id of the last */
	bool lost;
	struct error detail; /* of the last failure; may be empty */
};

enum status undo_inspect(
    struct undo_worker *worker, const char *path, struct file_state *state);
enum status undo_apply(struct undo_worker *worker, const char *temporary,
    const struct change *change);
enum status undo_sweep(struct undo_worker *worker, const char *path);

#endif
