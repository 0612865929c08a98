/*
 * Taking some hunks of a checked comparison and leaving the others. Pure. The
 * result is made of the monitor's own copies of the two files.
 */
#ifndef JBX_MONITOR_JUDGE_HUNKS_H
#define JBX_MONITOR_JUDGE_HUNKS_H

#include "jbx-monitor/judge/comparison.h"

/*
 * How many hunks can be taken separately. None in a file that is binary or had
 * to be decoded, or with a change that belongs to no hunk: of its byte order
 * mark, or of all its line endings.
 */
size_t hunks_count(const struct comparison *c);

/* Append the old file as it is with the hunks that are `taken`. */
void hunks_merge(
    struct buf *out, const struct comparison *c, const bool *taken);

/*
 * Say which hunks are taken: as numbers for the log, such as "1,3-4", and for
 * the write's author as sentences that give their lines but none of their text.
 */
void hunks_describe(struct buf *numbers, struct buf *text,
    const struct comparison *c, const bool *taken);

#endif
