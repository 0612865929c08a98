/*
 * The rules that every policy starts with: see jailbox-policy(7). They match
 * in any case, and where several match, the last one decides.
 */
#ifndef COMMON_POLICY_BUILTIN_H
#define COMMON_POLICY_BUILTIN_H

#include "common/policy/policy.h"

struct builtin_rule {
	const char *glob; /* NULL after the last */
	union {
		enum reason reason;
		enum hazard hazard;
	};
};

extern const struct builtin_rule name_rules[];
extern const struct builtin_rule hazard_rules[];

#endif
