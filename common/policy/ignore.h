/* One file of gitignore(5) rules. It may be shared between threads. */
#ifndef COMMON_POLICY_IGNORE_H
#define COMMON_POLICY_IGNORE_H

#include "common/policy/budget.h"
#include "common/policy/fold.h"

enum ignore_match {
	IGNORE_SILENT, /* no rule speaks of the path */
	IGNORE_YES,
	IGNORE_NO /* a "!" rule */
};

struct ignore;

/*
 * Parse UTF-8 text. As git does, this passes over a rule that it cannot use;
 * `error` then names the first such line, and is otherwise empty.
 *
 * `any_case` is for rules that keep secrets, and errs towards hiding. A rule
 * then matches in any case and also as its author may have meant it: see
 * jailboxignore(5). A "!" rule still matches only as written.
 */
struct ignore *ignore_parse(
    struct span text, bool any_case, struct error *error);

/*
 * The same in parts: ignore_compile() takes lines until the budget has run out,
 * and a later call goes on from there. It fails if any was passed over.
 */
struct ignore *ignore_new(struct span text, bool any_case);
bool ignore_compile(
    struct ignore *ignore, struct budget *budget, struct error *error);
bool ignore_is_compiled(const struct ignore *ignore);
struct span ignore_text(const struct ignore *ignore);

void ignore_free(struct ignore *ignore);

/* Judge `path`, relative to the file's directory, without its parents. */
enum ignore_match ignore_match(
    const struct ignore *ignore, const char *path, bool directory);
enum ignore_match ignore_match_spelling(const struct ignore *ignore,
    const struct spelling *path, bool directory, struct budget *budget);

#endif
