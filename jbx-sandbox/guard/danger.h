/* Scoring what a write adds for signs that it would harm the buyer's host. */
#ifndef JBX_SANDBOX_GUARD_DANGER_H
#define JBX_SANDBOX_GUARD_DANGER_H

#include "common/base/buf.h"

/*
 * Compare a file's old and new bytes, in each way that a program might read
 * them. For a move, `old_path` differs from `path`, since prose that was
 * harmless in a README is not in a script. Returns a score up to SCORE_MAX, and
 * appends to `why`, within LIMIT_NOTE, the rules and lines behind it. Safe in
 * threads.
 */
uint8_t danger_score(const char *old_path, struct span old, const char *path,
    struct span new, struct buf *why);

#endif
