/* The table of secrets. jailbox-guard(7) lists the same names. */
#ifndef JBX_SANDBOX_GUARD_SECRET_RULES_H
#define JBX_SANDBOX_GUARD_SECRET_RULES_H

#include "jbx-sandbox/guard/filekind.h"
#include "jbx-sandbox/guard/matcher.h"

/* What to tell match_spend() for reading around a match, and judging a value.
 */
#define STEPS_PLACE 768
#define STEPS_VALUE(len) (256 + 16 * (len))

/* Find a secret within sight of the match, and point `value` at it. */
typedef bool locate_fn(const struct match *match, const struct file_role *file,
    struct span *value);

struct secret_rule {
	const char *name; /* rows may share one */
	struct pattern pattern;

	/* Tells a secret from an example; NULL is plausible_token(). */
	bool (*plausible)(const struct match *match);

	/* In place of that, for a pattern that only marks a place in text. */
	locate_fn *locate;
	bool config_only; /* see `configures` in struct file_role */
};

extern const struct secret_rule secret_rules[];
extern const size_t secret_rule_count;

#endif
