/* Putting many changes in an order in which a failure loses no file. */
#ifndef JBX_MONITOR_BATCH_ORDER_H
#define JBX_MONITOR_BATCH_ORDER_H

#include "common/txn/net_changes.h"

/*
 * Append to `steps` what leads from each path's first state in `effect` to its
 * last. `moves` are those that are being taken back. A read-only directory of
 * `effect` is made writable for as long as what is in it changes.
 *
 * Returns the `needs` of a txn_job, which the caller frees: a step that removes
 * or overwrites a moved file needs the one that first puts it in its new place.
 */
size_t *order_steps(struct changes *steps, const struct net_changes *effect,
    const struct changes *moves);

/* Is it a directory in which its owner could change nothing? */
bool is_read_only_directory(const struct file_state *state);

#endif
