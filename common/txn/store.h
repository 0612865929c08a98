/*
 * The contents that a session replaced and wrote, by hash, in one file that
 * only grows, so that saving costs a single sync. A large content shares its
 * unchanged stretches with those saved before it. See jailbox-contents(5).
 */
#ifndef COMMON_TXN_STORE_H
#define COMMON_TXN_STORE_H

#include "common/base/digest.h"
#include "common/state/state.h"

/* The most that is saved in one call, or loaded whole. */
#define STORE_PIECE_MAX MIB(32)

struct store;

/* With `writable`, make it if need be, durably, and drop a torn tail. */
struct store *store_open(
    const struct session_dir *dir, bool writable, struct error *error);

/* Read from one that is open already. Takes over `fd`. */
struct store *store_adopt(int fd, const char *path, struct error *error);
void store_close(struct store *store);

/* For fdatasync(2). Saving syncs nothing. */
int store_fd(const struct store *store);

/* No content in it is larger than this. `store` may be NULL. */
uint64_t store_largest(const struct store *store);

/* The size of a content, or 0 if it has none. */
uint64_t store_size(const struct store *store, const struct digest *hash);

/* Has it an undamaged copy? Reads one that an earlier process saved. */
bool store_has(struct store *store, const struct digest *hash);

/*
 * Save the next piece of a content. With the last piece comes the `hash` that
 * the whole must have; before that it is NULL. A failure sets errno, drops this
 * content and harms no other.
 */
must_check bool store_save(struct store *store, struct span piece,
    const struct digest *hash, struct error *error);

/* Drop a content whose last piece will not come. */
void store_abandon(struct store *store);

/* A content being read from start to end. */
struct stored {
	const struct store *store;
	struct digest hash;
	uint64_t size;
	uint64_t left;
	struct buf extents;
	struct cursor next; /* among the extents */
	uint64_t offset;    /* of what is left of the present extent */
	uint32_t len;
};

/* Start reading, in a structure that is all zeros or was used before. */
must_check bool stored_open(struct stored *content, const struct store *store,
    const struct digest *hash, struct error *error);

/* Replace `out` with up to `most` more bytes. The caller checks the hash. */
must_check bool stored_read(
    struct stored *content, size_t most, struct buf *out, struct error *error);
void stored_close(struct stored *content);

/* Replace `out` with a whole content, having checked it against the hash. */
must_check bool store_load(const struct store *store, const struct digest *hash,
    struct buf *out, struct error *error);

#endif
