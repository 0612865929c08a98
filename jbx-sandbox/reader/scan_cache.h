/*
 * The files that were scanned and held no secret, by path, inode, size and
 * times. It spares a search the scan of files that do not match; content that
 * leaves the reader is always scanned afresh. Safe in threads.
 */
#ifndef JBX_SANDBOX_READER_SCAN_CACHE_H
#define JBX_SANDBOX_READER_SCAN_CACHE_H

#include <sys/stat.h>

#include <pthread.h>

#include "common/base/hashset.h"

struct scan_cache {
	pthread_mutex_t lock;
	struct hashset files;
};

/*
 * Would a change to the file from now on show in its times? Ask before reading
 * it, and add it only if so.
 */
bool scan_cache_settled(const struct stat *st);
void scan_cache_add(
    struct scan_cache *set, const char *path, const struct stat *st);
bool scan_cache_has(
    struct scan_cache *set, const char *path, const struct stat *st);

#endif
