/* What the session has changed, for the console's `undo` and `diff`. */
#ifndef JBX_MONITOR_SESSION_HISTORY_H
#define JBX_MONITOR_SESSION_HISTORY_H

#include "common/txn/net_changes.h"
#include "common/txn/txn.h"
#include "jbx-monitor/session/op.h"

/* Holds hashes, not contents: those are in the store. All zeros is empty. */
struct history {
	struct changes *writes; /* not yet undone, oldest first */
	size_t count;
	size_t capacity;
	struct net_changes effect;
	struct strmap begun; /* the keys of the calls that got an intent */
};

/* Record what `op` changed. An undo removes the write that it takes back. */
void history_add(struct history *history, const struct changes *applied,
    const struct op *op);

/* A write through a relay is made once, however often it is sent. */
void history_begin(struct history *history, const struct call *call);
bool history_has_begun(const struct history *history, const struct call *call);
void history_free(struct history *history);

/* How many paths now differ from how the session found them. */
size_t history_changed(const struct history *history);

/* Plan the undo `op`, or tell the buyer why not. */
must_check bool history_plan_undo(struct session *s, struct op *op);

/* Log and report how that went. */
void history_undone(
    struct session *s, const struct op *op, const struct txn_report *report);

/* Show the net change so far under clean `path`, or just its counts. */
void history_show(struct session *s, const char *path, bool stat);

#endif
