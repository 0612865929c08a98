/*
 * Making approved writes, one at a time: save the contents, log the intent,
 * sync both while the writer stages the first change, have it apply each, log
 * the outcome.
 */
#ifndef JBX_MONITOR_SESSION_APPLY_H
#define JBX_MONITOR_SESSION_APPLY_H

#include "common/txn/store.h"
#include "jbx-monitor/session/op.h"

struct transaction {
	struct store *store; /* opened when first needed */
	struct syncer *store_syncer;

	struct op *op; /* NULL between writes */
	uint64_t store_ticket;
	uint64_t log_ticket;
	size_t next;      /* among its changes */
	uint32_t request; /* that the writer has; 0 until the syncs are done */
	bool discarding;  /* the session ended before they were */
	struct changes applied;
	enum status failure; /* once set, what was applied is taken back */
	struct error why;
};

message_handler apply_on_applied;

/* Begin the next write, or take the present one further. */
void apply_advance(struct session *s);

/* The session's saved contents, or NULL with the reason shown. */
struct store *apply_store(struct session *s);

void transaction_free(struct transaction *t);

#endif
