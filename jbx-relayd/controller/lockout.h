/* Counting failures by name, in fixed memory. Times are now_ms()'s. */
#ifndef JBX_RELAYD_CONTROLLER_LOCKOUT_H
#define JBX_RELAYD_CONTROLLER_LOCKOUT_H

#include "common/base/buf.h"

#define LOCKOUT_SETS 4096
#define LOCKOUT_WAYS 4

/* Set the first two members, and leave the rest zero. */
struct lockout {
	uint32_t failures; /* so many within a period lock a name for another */
	uint64_t period;
	struct lockout_entry {
		uint64_t name;
		uint64_t until;
		uint32_t count;
	} sets[LOCKOUT_SETS][LOCKOUT_WAYS];
};

bool lockout_holds(struct lockout *lockout, struct span name, uint64_t now);

/* Returns true if this failure is the one that locks the name. */
bool lockout_count_failure(
    struct lockout *lockout, struct span name, uint64_t now);

#endif
