/*
 * A circuit breaker: after three failures in a minute the service is left
 * alone for half a minute, so that calls do not each wait for a time-out.
 */
#ifndef JBX_RELAYC_SOVGUARD_BREAKER_H
#define JBX_RELAYC_SOVGUARD_BREAKER_H

#include "common/base/util.h"

#define BREAKER_FAILURES 3
#define BREAKER_WINDOW_MS 60000
#define BREAKER_OPEN_MS 30000

/* All zeros is closed. Times are those of now_ms(). */
struct breaker {
	uint64_t forgotten_at[BREAKER_FAILURES]; /* for the latest failures */
	size_t oldest;
	uint64_t open_until;
};

void breaker_fail(struct breaker *breaker, uint64_t now);
bool breaker_is_open(const struct breaker *breaker, uint64_t now);

#endif
