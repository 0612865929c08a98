/* The two limits on a session's calls, over sliding windows. */
#ifndef JBX_RELAYD_FRONT_RATE_H
#define JBX_RELAYD_FRONT_RATE_H

#include "common/base/util.h"

#define RATE_MAX 100000

/* 0 is no limit. */
struct rate_limits {
	uint32_t second;
	uint32_t minute;
};

/* When the latest calls were let through. All zeros is none. */
struct rate {
	uint64_t *times;
	uint64_t count;
};

/* Count a call at `now` and return 0; or else how many ms it must wait. */
uint64_t rate_take(
    struct rate *rate, const struct rate_limits *limits, uint64_t now);
void rate_free(struct rate *rate);

#endif
