#include "jbx-relayc/relay/seen.h"

#include <stdlib.h>

#include "common/base/strmap.h"

#define FIRST_CAPACITY 256

/* Keyed, so that no agent can aim its ids at one slot. Never 0. */
static uint64_t
fingerprint(const struct digest *id)
{
	const uint64_t hash = span_hash(digest_span(id));

	return hash != 0 ? hash : 1;
}

/* The slot that holds `hash`, or the empty one where it would go. */
static uint64_t *
find(const struct seen *seen, uint64_t hash)
{
	const size_t mask = seen->capacity - 1;
	size_t i = (size_t)hash & mask;

	while (seen->slots[i] != 0 && seen->slots[i] != hash)
		i = (i + 1) & mask;
	return &seen->slots[i];
}

static void
grow(struct seen *seen)
{
	autofree uint64_t *old = seen->slots;
	const size_t old_capacity = seen->capacity;

	seen->capacity = old_capacity > 0 ? old_capacity * 2 : FIRST_CAPACITY;
	seen->slots = xcalloc(seen->capacity, sizeof(*seen->slots));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i] != 0)
			*find(seen, old[i]) = old[i];
}

bool
seen_has(const struct seen *seen, const struct digest *id)
{
	return seen->count > 0 && *find(seen, fingerprint(id)) != 0;
}

bool
seen_add(struct seen *seen, const struct digest *id)
{
	uint64_t hash, *slot;

	if (seen->count == SEEN_MAX)
		return false;
	if (seen->count >= seen->capacity / 4 * 3)
		grow(seen);
	hash = fingerprint(id);
	slot = find(seen, hash);
	seen->count += *slot == 0;
	*slot = hash;
	return true;
}

void
seen_free(struct seen *seen)
{
	free(seen->slots);
	*seen = (struct seen){ 0 };
}
