/*
 * A limit on work, in steps of about a nanosecond. It is counted rather than
 * timed, so that the same input always gets the same answer. A function that
 * takes a budget returns early once that has run out, and its result then means
 * nothing. NULL is no limit.
 */
#ifndef COMMON_POLICY_BUDGET_H
#define COMMON_POLICY_BUDGET_H

#include "common/base/util.h"

struct budget {
	int64_t left;
};

static inline bool
budget_ran_out(const struct budget *budget)
{
	return budget != NULL && budget->left < 0;
}

/* Returns false if the budget has run out. */
static inline bool
budget_spend(struct budget *budget, uint64_t steps)
{
	if (budget != NULL)
		budget->left -= (int64_t)steps;
	return !budget_ran_out(budget);
}

#endif
