/*
 * Handing approved writes, and the console's undo, to the transaction engine
 * one at a time.
 */
#ifndef JBX_MONITOR_SESSION_APPLY_H
#define JBX_MONITOR_SESSION_APPLY_H

#include "common/txn/txn.h"
#include "jbx-monitor/session/op.h"

struct transaction {
	struct txn *engine; /* made when first needed */
	struct op *op;      /* NULL between writes */
	struct buf intent;
	uint32_t request; /* the engine's last to the writer */
};

message_handler apply_on_applied, apply_on_hashing;

/* Begin the next write, or take the present one further. */
void apply_advance(struct session *s);

/* The session's saved contents, or NULL with the reason shown. */
struct store *apply_store(struct session *s);

void transaction_free(struct transaction *t);

#endif
