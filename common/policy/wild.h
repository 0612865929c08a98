/*
 * One pattern of *, ?, [...] and ** against one path, byte for byte. Time is at
 * worst the product of their lengths. Globs are built from these.
 *
 * This is not fnmatch(3), which has no "**", cannot be stopped by a budget, and
 * needs a locale, and so files, to take "?" for one UTF-8 character.
 */
#ifndef COMMON_POLICY_WILD_H
#define COMMON_POLICY_WILD_H

#include "common/base/buf.h"
#include "common/policy/budget.h"

/* Take the next name off `rest`, whose data becomes NULL after the last. */
struct span next_name(struct span *rest);
struct span last_name(struct span path);

/* What is wrong with `pattern`, or NULL. The rest take only valid ones. */
const char *wild_fault(struct span pattern);

/* How many bytes at either end of `pattern` stand for themselves. */
size_t wild_literal_head(struct span pattern);
size_t wild_literal_tail(struct span pattern);

/*
 * Take off `pattern` its next run of bytes that every match must hold within
 * one name. The run is empty if there are no more.
 */
struct span wild_next_literal(struct span *pattern);

bool wild_match(struct span pattern, struct span path, struct budget *budget);

/* Could anything under `dir` match? */
bool wild_may_match_under(
    struct span pattern, struct span dir, struct budget *budget);

/* Does the pattern go through `dir`, with no wildcard for its last name? */
bool wild_goes_through(
    struct span pattern, struct span dir, struct budget *budget);

#endif
