#include "jbx-sandbox/reader/scan_cache.h"

#include <stdlib.h>
#include <time.h>

#include "common/base/strmap.h"

/* The coarsest file times, FAT's, step by two seconds. */
#define SETTLE_SECONDS 2

/* 32 MiB. A table that fills up, as it may with old versions, starts again. */
#define MAX_SLOTS ((size_t)1 << 22)

static uint64_t
fingerprint(const char *path, const struct stat *st)
{
	/* The path counts too: it decides which rules apply. */
	const uint64_t facts[] = { span_hash(span_of(path)), st->st_dev,
		st->st_ino, (uint64_t)st->st_size, (uint64_t)st->st_mtim.tv_sec,
		(uint64_t)st->st_mtim.tv_nsec, (uint64_t)st->st_ctim.tv_sec,
		(uint64_t)st->st_ctim.tv_nsec };
	const uint64_t hash = span_hash(SPAN(facts, sizeof(facts)));

	return hash != 0 ? hash : 1;
}

/* The slot that holds `print`, or the free one where it belongs. */
static uint64_t *
probe(const struct scan_cache *set, uint64_t print)
{
	const size_t mask = set->capacity - 1;
	size_t i = (size_t)print & mask;

	while (set->slots[i] != 0 && set->slots[i] != print)
		i = (i + 1) & mask;
	return &set->slots[i];
}

static void
make_room(struct scan_cache *set)
{
	autofree uint64_t *old = set->slots;
	size_t kept = set->capacity;

	if (set->capacity == MAX_SLOTS)
		kept = set->count = 0;
	else
		set->capacity = kept > 0 ? kept * 2 : 256;
	set->slots = xcalloc(set->capacity, sizeof(*set->slots));
	for (size_t i = 0; i < kept; i++)
		if (old[i] != 0)
			*probe(set, old[i]) = old[i];
}

bool
scan_cache_settled(const struct stat *st)
{
	const time_t before = time(NULL) - SETTLE_SECONDS;

	return st->st_ctime < before && st->st_mtime < before;
}

void
scan_cache_add(struct scan_cache *set, const char *path, const struct stat *st)
{
	const uint64_t print = fingerprint(path, st);
	uint64_t *slot;

	pthread_mutex_lock(&set->lock);
	if (set->count >= set->capacity / 4 * 3)
		make_room(set);
	slot = probe(set, print);
	set->count += *slot == 0;
	*slot = print;
	pthread_mutex_unlock(&set->lock);
}

bool
scan_cache_has(struct scan_cache *set, const char *path, const struct stat *st)
{
	const uint64_t print = fingerprint(path, st);
	bool found;

	pthread_mutex_lock(&set->lock);
	found = set->count > 0 && *probe(set, print) == print;
	pthread_mutex_unlock(&set->lock);
	return found;
}

void
scan_cache_free(struct scan_cache *set)
{
	free(set->slots);
}
