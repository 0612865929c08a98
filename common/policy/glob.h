/*
 * Globs over clean paths: *, ?, [...], ** and {a,b}. One with no "/" matches a
 * name at any depth. Matching never takes exponential time. A compiled glob
 * may be shared between threads.
 */
#ifndef COMMON_POLICY_GLOB_H
#define COMMON_POLICY_GLOB_H

#include "common/policy/budget.h"
#include "common/policy/fold.h"

enum glob_flag {
	GLOB_ANY_CASE = 1 << 0,
	GLOB_FROM_ROOT = 1 << 1, /* even with no "/" in it */
	GLOB_NO_BRACES = 1 << 2,

	/*
	 * Brackets may be part of a name, as in app/[id].tsx. Without
	 * GLOB_ANY_CASE, a name that is wholly in brackets means nothing else.
	 */
	GLOB_BRACKET_NAMES = 1 << 3,
	GLOB_LITERAL = 1 << 4 /* a clean path, with no wildcards */
};

struct glob;

/* NULL if the pattern is malformed or too complex. */
struct glob *glob_compile(
    const char *pattern, unsigned int flags, struct error *error);
void glob_free(struct glob *glob);
bool glob_match(const struct glob *glob, const char *path, bool directory);

/* Could anything under `dir` match? */
bool glob_may_match_under(const struct glob *glob, const char *dir);

/*
 * A glob can hold many patterns, and matches when any does. They are indexed,
 * so a path is compared with few of them. Each has a rank, which is above 0 and
 * no lower than those before it. A pattern that is refused adds nothing.
 */
struct glob *glob_new(void);
must_check bool glob_add(struct glob *glob, const char *pattern,
    unsigned int flags, size_t rank, struct error *error);

/* The highest rank that matches, or 0. These take any path but the root. */
size_t glob_rank(const struct glob *glob, const struct spelling *path,
    bool directory, struct budget *budget);
bool glob_leads_under(
    const struct glob *glob, const struct spelling *dir, struct budget *budget);

/* Does a pattern match `path` with no wildcard for its last name? */
bool glob_spells_out(const struct glob *glob, const struct spelling *path,
    bool directory, struct budget *budget);

/*
 * Ask only the patterns that name the directory which the first `dir_len` bytes
 * of `path` are, and continue under it. For exact case and form alone.
 */
bool glob_match_through(const struct glob *glob, struct span path,
    size_t dir_len, bool directory, struct budget *budget);
bool glob_leads_through(const struct glob *glob, struct span dir,
    size_t dir_len, struct budget *budget);

#endif
