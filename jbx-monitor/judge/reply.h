/* The words that an agent gets for a failure or a change. Pure. */
#ifndef JBX_MONITOR_JUDGE_REPLY_H
#define JBX_MONITOR_JUDGE_REPLY_H

#include "jbx-monitor/judge/plan.h"

/* What went wrong with `call`, as the agent spelled it, and what to do. */
void reply_failure(
    struct buf *text, const struct call *call, const struct answer *result);

/* Confirm a plan, applied or dry run. For an edit, `text` has the diff. */
void reply_change(struct buf *text, enum tool tool, const struct plan *plan,
    struct answer *result);

/* The same for a write of which only some `hunks` are applied. */
void reply_part(struct buf *text, const struct plan *plan, struct span hunks);

#endif
