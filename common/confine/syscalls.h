/* The seccomp policy as a table (syscalls.c), for filter.c to compile. */
#ifndef COMMON_CONFINE_SYSCALLS_H
#define COMMON_CONFINE_SYSCALLS_H

#include "common/confine/confine.h"

/* Holds if the low 32 bits of an argument, under `mask`, equal `value`. */
struct condition {
	unsigned int arg;
	uint32_t mask; /* 0 for no condition */
	uint32_t value;
};

/* Values that stand for this process's id, and for each of its children's. */
#define OWN_PID UINT32_MAX
#define CHILD_PID (UINT32_MAX - 1)

struct syscall_rule {
	unsigned int roles; /* a bit for each enum role */
	int error;          /* 0 to allow the calls, or how they fail */

	/*
	 * Separated by spaces. Those that the architecture lacks are left out.
	 * A name that older versions of libseccomp do not know starts with "?".
	 */
	const char *names;
	struct condition conditions[2];
};

/* Ends with a rule for no role. No two rules match the same call. */
extern const struct syscall_rule syscall_rules[];

/* What fails in a box, where the rest is allowed. Ends with no names. */
extern const struct syscall_rule box_rules[];

/* What fails besides, in a box without --nested and in one with it. */
extern const struct syscall_rule plain_box_rules[];
extern const struct syscall_rule nested_box_rules[];

/* The kinds of socket that a box may make, in ascending order, then 0. */
extern const uint32_t box_families[];

#endif
