/*
 * From a call that writes and the reader's survey to a list of changes. Pure.
 *
 * The reader supplies only claims about what is there now, and the writer
 * checks each. The paths come from the call, and the hashes are our own. The
 * new content is the call's, or else what the reader and the differ both made
 * of the call. So what the buyer is shown is what happens, or nothing does.
 */
#ifndef JBX_MONITOR_JUDGE_PLAN_H
#define JBX_MONITOR_JUDGE_PLAN_H

#include "common/protocol/codec.h"

/* Borrows from the call and the survey. All zeros is empty. */
struct plan {
	enum status status;
	struct error why; /* more on a status other than ST_OK; may be empty */
	struct changes changes;
	enum hazard hazard;
	bool lacks_content;     /* the differ is to make the new content */
	struct digest expected; /* of that content, by the reader's word */
	struct buf encoded; /* holds the new content, unless it is the call's */
};

/* Returns false if no sound reader gives such a survey. */
must_check bool plan_make(struct plan *plan, const struct policy *policy,
    const struct call *call, const struct answer *survey, mode_t umask);

/* Borrow the differ's content. False unless the reader made the same. */
must_check bool plan_take_content(struct plan *plan, struct span content);
void plan_free(struct plan *plan);

/* Judge the changes by the policy as it is now. */
enum status plan_permitted(
    const struct plan *plan, const struct policy *policy);

/* The change to the one file that the tool wrote, deleted or moved, or NULL. */
const struct change *plan_file(const struct plan *plan);

/* The bytes that it writes. */
uint64_t plan_size(const struct plan *plan);

#endif
