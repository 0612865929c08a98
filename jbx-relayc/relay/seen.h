/*
 * The call ids of a whole session, in eight bytes each. Two ids in 2^64 pass
 * for the same one, which costs the later call a refusal.
 */
#ifndef JBX_RELAYC_RELAY_SEEN_H
#define JBX_RELAYC_RELAY_SEEN_H

#include "common/base/digest.h"

/* They fill a table of 32 MiB. */
#define SEEN_MAX 3000000

/* All zeros is an empty set. */
struct seen {
	uint64_t *slots;
	size_t count;
	size_t capacity;
};

bool seen_has(const struct seen *seen, const struct digest *id);

/* Fails once there are SEEN_MAX: none is ever forgotten. */
must_check bool seen_add(struct seen *seen, const struct digest *id);
void seen_free(struct seen *seen);

#endif
