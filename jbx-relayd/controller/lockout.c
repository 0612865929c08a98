#include "jbx-relayd/controller/lockout.h"

#include "common/base/strmap.h"

static uint32_t
count_at(const struct lockout_entry *entry, uint64_t now)
{
	return now < entry->until ? entry->count : 0;
}

/* The entry of `name`; else the one with the fewest failures to forget. */
static struct lockout_entry *
find(struct lockout *lockout, uint64_t name, uint64_t now)
{
	struct lockout_entry *set = lockout->sets[name % LOCKOUT_SETS],
			     *least = set;

	for (size_t i = 0; i < LOCKOUT_WAYS; i++) {
		if (set[i].name == name)
			return &set[i];
		if (count_at(&set[i], now) < count_at(least, now))
			least = &set[i];
	}
	return least;
}

bool
lockout_holds(struct lockout *lockout, struct span name, uint64_t now)
{
	const uint64_t hash = span_hash(name);
	const struct lockout_entry *entry = find(lockout, hash, now);

	return entry->name == hash && count_at(entry, now) >= lockout->failures;
}

bool
lockout_count_failure(struct lockout *lockout, struct span name, uint64_t now)
{
	const uint64_t hash = span_hash(name);
	struct lockout_entry *entry = find(lockout, hash, now);

	if (entry->name != hash || count_at(entry, now) == 0)
		*entry =
		    (struct lockout_entry){ hash, now + lockout->period, 0 };
	if (entry->count == lockout->failures ||
	    ++entry->count < lockout->failures)
		return false;
	entry->until = now + lockout->period;
	return true;
}
