/*
 * The contents that a session replaced and wrote, by hash, in one file that
 * only grows, so that saving costs a single sync. See jailbox-contents(5).
 */
#ifndef COMMON_TXN_STORE_H
#define COMMON_TXN_STORE_H

#include "common/protocol/change.h"
#include "common/state/state.h"

struct store;

/* With `writable`, make it if need be, durably, and drop a torn tail. */
struct store *store_open(
    const struct session_dir *dir, bool writable, struct error *error);

/* Read from one that is open already. Takes over `fd`. */
struct store *store_adopt(int fd, const char *path, struct error *error);
void store_close(struct store *store);

/* Save both sides of each change, without syncing. A failure loses nothing. */
must_check bool store_save(
    struct store *store, const struct changes *changes, struct error *error);

/* Replace the contents of `out`, having checked them against the hash. */
must_check bool store_load(const struct store *store, const struct digest *hash,
    struct buf *out, struct error *error);

/* For fdatasync(2). */
int store_fd(const struct store *store);

#endif
