/* A draft's items as the review screen takes them. */
#ifndef JBX_MONITOR_DRAFT_PICKS_H
#define JBX_MONITOR_DRAFT_PICKS_H

#include "jbx-monitor/draft/review.h"

/* Replace review->picks with the changeset's items, sorted. */
void review_list(struct draft_review *review);

/* For struct picker_client, whose `arg` is the struct draft_review. */
struct comparisons *review_compare(
    void *arg, const struct pick *pick, struct error *error);
bool review_score(void *arg, struct pick *pick, struct error *error);

/* Turn the user's answers into the items' choices. */
void review_record(struct draft_review *review);

#endif
