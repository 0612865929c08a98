/*
 * Finding any of some two hundred literals in one pass.
 *
 * The literals are dealt into 32 buckets. For each of the first four bytes of
 * a literal, a table says which buckets allow which values there, so four
 * look-ups rule out nearly every position. The vector version does the same by
 * half bytes, for 32 positions at once (the "Teddy" technique). At a position
 * that is left, a hash of three bytes picks the literals to compare.
 */
#ifndef JBX_SANDBOX_GUARD_PREFILTER_H
#define JBX_SANDBOX_GUARD_PREFILTER_H

#include "common/base/buf.h"

#define PREFILTER_WINDOW 4
#define PREFILTER_BUCKETS 32
#define PREFILTER_GROUPS (PREFILTER_BUCKETS / 8)
#define PREFILTER_LITERALS 255
#define PREFILTER_SHORTEST 3
#define PREFILTER_HASH_BITS 13

struct literal {
	struct span text; /* borrowed */
	bool any_case;
	uint8_t next; /* with the same hash, counted from 1 */
	uint16_t id;
};

/* The half bytes that a bucket allows, as bit sets. */
struct bucket {
	uint16_t low[PREFILTER_WINDOW];
	uint16_t high[PREFILTER_WINDOW];
};

/* All zeros is empty. It owns no memory, and threads may share a built one. */
struct prefilter {
	uint8_t low[PREFILTER_WINDOW][PREFILTER_GROUPS][16];
	uint8_t high[PREFILTER_WINDOW][PREFILTER_GROUPS][16];
	uint32_t allowed[PREFILTER_WINDOW][256];
	struct bucket buckets[PREFILTER_BUCKETS];
	uint8_t first[1 << PREFILTER_HASH_BITS]; /* literal, counted from 1 */
	struct literal literals[PREFILTER_LITERALS];
	size_t count;
};

void prefilter_add(
    struct prefilter *filter, struct span text, bool any_case, uint16_t id);

/* Told of a literal at `offset`. Returns true to end the scan. */
typedef bool prefilter_fn(void *arg, uint16_t id, size_t offset);

/* Report each occurrence, by offset. Returns true if `found` ended the scan. */
bool prefilter_scan(const struct prefilter *filter, struct span text,
    prefilter_fn *found, void *arg);

/* The same, as it is done on a processor without the vector instructions. */
bool prefilter_scan_portable(const struct prefilter *filter, struct span text,
    prefilter_fn *found, void *arg);

#endif
