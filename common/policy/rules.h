/* The inside of a policy: rules.c builds it and policy.c judges by it. */
#ifndef COMMON_POLICY_RULES_H
#define COMMON_POLICY_RULES_H

#include "common/base/strmap.h"
#include "common/policy/builtin.h"
#include "common/policy/glob.h"
#include "common/policy/ignore.h"

/* The buyer's rules of one kind. */
struct rule_set {
	struct glob *glob; /* NULL until there is a rule */
	bool everything;   /* one of them is the root */
};

struct ignore_file {
	struct ignore *rules;
	bool broken;    /* a bad line was found after the file was accepted */
	size_t earlier; /* another whose directory folds alike, plus 1 */
};

struct policy {
	uint64_t generation; /* grows with each rule */
	struct glob *names;  /* ranked by row of name_rules, from 1 */
	struct glob *hazards;
	struct rule_set scope;
	struct rule_set write_scope;
	struct rule_set exclude;
	struct rule_set hide;
	struct rule_set allow;
	struct rule_set runs;
	struct strlist config; /* folded paths */
	struct strmap flagged; /* folded path to the reason found in it */

	struct ignore_file *ignores;
	size_t ignore_count;
	size_t ignore_capacity;
	size_t ignores_compiled;    /* all before this place are */
	struct strmap ignore_slots; /* a directory, as given, to its place */
	struct strmap ignore_dirs;  /* folded "dir/" to its latest, plus 1 */

	/* These are NULL if work is not limited. */
	struct budget *judging; /* what is left in this turn */
	struct budget *compiling;
	struct policy_memo *memo; /* for questions that bring none */
};

#endif
