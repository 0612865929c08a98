#include "jbx-sandbox/reader/scan_cache.h"

#include <time.h>

#include "common/base/strmap.h"

/* The coarsest file times, FAT's, step by two seconds. */
#define SETTLE_SECONDS 2

/* What tells one version of a file from any other. */
struct version {
	uint64_t facts[8];
};

static struct version
version_of(const char *path, const struct stat *st)
{
	/* The path counts too: it decides which rules apply. */
	return (struct version){ { span_hash(span_of(path)), st->st_dev,
	    st->st_ino, (uint64_t)st->st_size, (uint64_t)st->st_mtim.tv_sec,
	    (uint64_t)st->st_mtim.tv_nsec, (uint64_t)st->st_ctim.tv_sec,
	    (uint64_t)st->st_ctim.tv_nsec } };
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
	const struct version version = version_of(path, st);

	pthread_mutex_lock(&set->lock);
	/* A set that fills up, as it may with old versions, starts again. */
	if (set->files.count == HASHSET_MAX)
		hashset_free(&set->files);
	hashset_add(&set->files, SPAN(&version, sizeof(version)));
	pthread_mutex_unlock(&set->lock);
}

bool
scan_cache_has(struct scan_cache *set, const char *path, const struct stat *st)
{
	const struct version version = version_of(path, st);
	bool found;

	pthread_mutex_lock(&set->lock);
	found = hashset_has(&set->files, SPAN(&version, sizeof(version)));
	pthread_mutex_unlock(&set->lock);
	return found;
}
