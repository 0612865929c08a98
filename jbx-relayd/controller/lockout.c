#include "jbx-relayd/controller/lockout.h"

#include "common/base/strmap.h"

static uint32_t
count_at(const struct strike *strike, uint64_t now)
{
	return now < strike->until ? strike->count : 0;
}

/* The entry of `name`; else the one with the fewest failures to forget. */
static struct strike *
find(struct lockout *lockout, uint64_t name, uint64_t now)
{
	struct strike *set = lockout->sets[name % LOCKOUT_SETS], *least = set;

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
	const struct strike *strike = find(lockout, hash, now);

	return strike->name == hash &&
	    count_at(strike, now) >= lockout->failures;
}

bool
lockout_strike(struct lockout *lockout, struct span name, uint64_t now)
{
	const uint64_t hash = span_hash(name);
	struct strike *strike = find(lockout, hash, now);

	if (strike->name != hash || count_at(strike, now) == 0)
		*strike = (struct strike){ hash, now + lockout->period, 0 };
	if (strike->count == lockout->failures ||
	    ++strike->count < lockout->failures)
		return false;
	strike->until = now + lockout->period;
	return true;
}
