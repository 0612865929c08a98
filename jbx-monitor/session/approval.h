/* Deciding on planned writes: by mode, by grant, or by asking the buyer. */
#ifndef JBX_MONITOR_SESSION_APPROVAL_H
#define JBX_MONITOR_SESSION_APPROVAL_H

#include "jbx-monitor/session/op.h"

/* Decide what needs nobody, and put the next question. */
void approval_advance(struct session *s);

/* Take the buyer's answer to the open question. */
void approval_answer(struct session *s, const struct command *command);

void approval_reject_all(struct session *s, const char *reason);

/* The buyer's `revoke`: end the approvals of clean `path` and under it. */
void approval_revoke(struct session *s, const char *path);

/* `op` is finishing with `status`: withdraw its question, open or queued. */
void approval_drop(struct session *s, struct op *op, enum status status);

#endif
