#include "common/txn/store.h"

#include <sys/param.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"

/* Version 1 is version 2 with only RECORD_WHOLE. */
#define MAGIC "jailbox-contents 2\n"
#define MAGIC_1 "jailbox-contents 1\n"
#define MAGIC_LEN (sizeof(MAGIC) - 1)

/* The kind and the length in one word, its complement, and the hash. */
#define HEADER_SIZE (2 * sizeof(uint32_t) + sizeof(struct digest))
#define KIND_SHIFT 28

/* Large contents are cut into chunks, by which repeats are found. */
#define CHUNK_MIN KIB(8)
#define CHUNK_MAX KIB(32)
#define CHUNK_CUT (UINT64_MAX / KIB(8)) /* one hash in 8 KiB is below it */

/* In the index: this process has saved or checked the content. */
#define SOUND (UINT64_C(1) << 63)

enum record_kind {
	RECORD_WHOLE,
	RECORD_BYTES,   /* for extents to point into */
	RECORD_EXTENTS, /* u64 size, then u64 offset and u32 length of each */
	RECORD_KIND_COUNT
};

struct header {
	enum record_kind kind;
	uint32_t len;
	struct digest hash;
	bool zeros; /* as a crash may leave it */
};

struct chunks {
	uint64_t byte_hash[256];
	uint64_t offsets[65536]; /* where recent chunks are, by their slot */
};

struct store {
	char *path;
	int fd;
	bool broken;           /* a partial record could not be removed */
	uint64_t end;          /* of the last whole record */
	uint64_t largest;      /* of the contents */
	struct strmap index;   /* from a hash to its record's offset */
	struct chunks *chunks; /* made when first needed */

	/* The content being saved. Its last extent may still grow. */
	struct hasher hasher;
	uint64_t size;
	struct buf extents;
	uint64_t last_offset;
	uint32_t last_len;
};

/* Append to `out`. */
static bool
read_at(const struct store *store, uint64_t offset, size_t len, struct buf *out)
{
	if (pread(store->fd, buf_reserve(out, len), len, (off_t)offset) !=
	    (ssize_t)len)
		return false;
	out->len += len;
	return true;
}

static bool
read_header(const struct store *store, uint64_t offset, struct header *header)
{
	autobuf struct buf bytes = { 0 };
	const bool whole = read_at(store, offset, HEADER_SIZE, &bytes);
	struct cursor in = cursor_over(buf_span(&bytes));
	const uint32_t word = cursor_u32(&in), complement = cursor_u32(&in);

	*header = (struct header){ word >> KIND_SHIFT,
		word & ((1U << KIND_SHIFT) - 1), cursor_digest(&in),
		whole && word == 0 && complement == 0 };
	return word == (uint32_t)~complement &&
	    header->kind < RECORD_KIND_COUNT && header->len <= STORE_PIECE_MAX;
}

static bool
damaged(const struct stored *content, struct error *error)
{
	return fail(error, "the copy of %s in %s is damaged",
	    digest_format(&content->hash).text, content->store->path);
}

bool
stored_open(struct stored *content, const struct store *store,
    const struct digest *hash, struct error *error)
{
	struct header header;
	uint64_t offset;

	stored_close(content);
	*content = (struct stored){ store, *hash };
	if (!strmap_get(&store->index, digest_span(hash), &offset))
		return fail(error, "%s lacks %s", store->path,
		    digest_format(hash).text);
	offset &= ~SOUND;
	if (!read_header(store, offset, &header))
		return damaged(content, error);
	content->offset = offset + HEADER_SIZE;
	if (header.kind == RECORD_WHOLE) {
		content->size = content->left = content->len = header.len;
		return true;
	}
	if (!read_at(store, content->offset, header.len, &content->extents))
		return damaged(content, error);
	content->next = cursor_over(buf_span(&content->extents));
	content->size = content->left = cursor_u64(&content->next);
	return true;
}

bool
stored_read(
    struct stored *content, size_t most, struct buf *out, struct error *error)
{
	const size_t wanted = (size_t)MIN(most, content->left);

	for (out->len = 0; out->len < wanted;) {
		size_t len;

		if (content->len == 0) {
			content->offset = cursor_u64(&content->next);
			content->len = cursor_u32(&content->next);
		}
		len = MIN(wanted - out->len, content->len);
		if (len == 0 ||
		    !read_at(content->store, content->offset, len, out))
			return damaged(content, error);
		content->offset += len;
		content->len -= (uint32_t)len;
	}
	content->left -= wanted;
	return true;
}

void
stored_close(struct stored *content)
{
	buf_free(&content->extents);
}

bool
store_load(const struct store *store, const struct digest *hash,
    struct buf *out, struct error *error)
{
	__attribute__((cleanup(stored_close))) struct stored content = { 0 };
	struct digest actual;

	if (!stored_open(&content, store, hash, error))
		return false;
	if (content.size > STORE_PIECE_MAX)
		return fail(error, "%s is too large to show: over 32 MiB",
		    digest_format(hash).text);
	if (!stored_read(&content, STORE_PIECE_MAX, out, error))
		return false;
	actual = digest_of(buf_span(out));
	return digest_equal(&actual, hash) || damaged(&content, error);
}

uint64_t
store_size(const struct store *store, const struct digest *hash)
{
	__attribute__((cleanup(stored_close))) struct stored content = { 0 };
	struct error ignored;

	return stored_open(&content, store, hash, &ignored) ? content.size : 0;
}

bool
store_has(struct store *store, const struct digest *hash)
{
	autobuf struct buf content = { 0 };
	struct error ignored;
	uint64_t offset;

	if (!strmap_get(&store->index, digest_span(hash), &offset) ||
	    (!(offset & SOUND) && !store_load(store, hash, &content, &ignored)))
		return false;
	strmap_put(&store->index, digest_span(hash), offset | SOUND);
	return true;
}

static bool
system_failure(const struct store *store, const char *verb, struct error *error)
{
	const int saved = errno;

	fail(error, "cannot %s %s: %s", verb, store->path, strerror(saved));
	errno = saved;
	return false;
}

static bool
append(struct store *store, enum record_kind kind, const struct digest *hash,
    struct span body)
{
	const uint32_t word = (uint32_t)kind << KIND_SHIFT | (uint32_t)body.len;
	autobuf struct buf header = { 0 };
	int saved;

	errno = store->broken ? EIO : EFBIG;
	if (store->broken || body.len > STORE_PIECE_MAX)
		return false;
	buf_put_u32(&header, word);
	buf_put_u32(&header, ~word);
	buf_add_span(&header, digest_span(hash));
	if (write_all(store->fd, header.data, header.len) &&
	    write_all(store->fd, body.data, body.len)) {
		if (kind != RECORD_BYTES)
			strmap_put(&store->index, digest_span(hash),
			    store->end | SOUND);
		store->end += header.len + body.len;
		return true;
	}
	saved = errno;
	store->broken = ftruncate(store->fd, (off_t)store->end) == -1 ||
	    lseek(store->fd, 0, SEEK_END) == -1;
	errno = saved;
	return false;
}

/*
 * The length of the first chunk of `bytes`, and its slot among the recent ones.
 * It ends where a rolling hash of the last 64 bytes is small or, failing that,
 * smallest. So the chunks that follow an insertion are soon as they were.
 */
static size_t
cut_chunk(const struct chunks *chunks, struct span bytes, size_t *slot)
{
	const size_t most = MIN(bytes.len, CHUNK_MAX);
	uint64_t hash = 0, least = UINT64_MAX;
	size_t cut = most;

	for (size_t len = CHUNK_MIN - 64; len < most && least >= CHUNK_CUT;) {
		hash = (hash << 1) + chunks->byte_hash[bytes.data[len++]];
		if (hash <= least && len >= CHUNK_MIN) {
			least = hash;
			cut = len;
		}
	}
	*slot = (size_t)(((least >> 24) + cut) % nitems(chunks->offsets));
	return cut;
}

static struct chunks *
chunks_new(void)
{
	struct chunks *chunks = xcalloc(1, sizeof(*chunks));

	for (size_t i = 0; i < nitems(chunks->byte_hash); i++)
		memcpy(&chunks->byte_hash[i],
		    digest_of(SPAN(&i, sizeof(i))).bytes, sizeof(uint64_t));
	return chunks;
}

/* A length of 0 closes the last extent. */
static void
add_extent(struct store *store, uint64_t offset, size_t len)
{
	if (offset != store->last_offset + store->last_len) {
		if (store->last_len > 0) {
			buf_put_u64(&store->extents, store->last_offset);
			buf_put_u32(&store->extents, store->last_len);
		}
		store->last_offset = offset;
		store->last_len = 0;
	}
	store->last_len += (uint32_t)len;
}

/* Is `chunk` at `offset`? `fresh` is to be the next record, if it is not. */
static bool
holds_at(const struct store *store, uint64_t offset, struct span chunk,
    struct span fresh)
{
	const uint64_t start = store->end + HEADER_SIZE;
	autobuf struct buf there = { 0 };

	/* The rest of the record is kept for the extents of fresh bytes. */
	if (offset == 0 || store->extents.len > STORE_PIECE_MAX / 2)
		return false;
	if (offset >= start)
		return offset - start + chunk.len <= fresh.len &&
		    span_equal(
			SPAN(fresh.data + (offset - start), chunk.len), chunk);
	return read_at(store, offset, chunk.len, &there) &&
	    span_equal(buf_span(&there), chunk);
}

static bool
append_bytes(struct store *store, struct span bytes)
{
	return bytes.len == 0 ||
	    append(store, RECORD_BYTES, &(struct digest){ 0 }, bytes);
}

/* Write the chunks that the store lacks, and point to those that it has. */
static bool
save_chunks(struct store *store, struct span piece)
{
	struct span fresh = SPAN(piece.data, 0);

	if (store->chunks == NULL)
		store->chunks = chunks_new();
	for (struct cursor in = cursor_over(piece); cursor_more(&in);) {
		size_t slot;
		const struct span chunk =
		    cursor_raw(&in, cut_chunk(store->chunks, in.rest, &slot));
		uint64_t *offset = &store->chunks->offsets[slot];

		if (holds_at(store, *offset, chunk, fresh)) {
			if (!append_bytes(store, fresh))
				return false;
			fresh = SPAN(in.rest.data, 0);
		} else {
			*offset = store->end + HEADER_SIZE + fresh.len;
			fresh.len += chunk.len;
		}
		add_extent(store, *offset, chunk.len);
	}
	return append_bytes(store, fresh);
}

static bool
append_extents(struct store *store, const struct digest *hash)
{
	autobuf struct buf body = { 0 };

	add_extent(store, 0, 0);
	buf_put_u64(&body, store->size);
	buf_add_span(&body, buf_span(&store->extents));
	store->largest = MAX(store->largest, store->size);
	return append(store, RECORD_EXTENTS, hash, buf_span(&body));
}

bool
store_save(struct store *store, struct span piece, const struct digest *hash,
    struct error *error)
{
	struct digest actual;
	bool saved;

	hasher_add(&store->hasher, piece);
	store->size += piece.len;
	if (hash != NULL &&
	    (actual = hasher_finish(&store->hasher),
		!digest_equal(&actual, hash))) {
		saved = fail(error, "the copy of %s is damaged",
		    digest_format(hash).text);
		errno = EBADMSG;
	} else if (hash != NULL && store->size == piece.len &&
	    piece.len <= CHUNK_MAX) {
		saved = append(store, RECORD_WHOLE, hash, piece) ||
		    system_failure(store, "write", error);
	} else {
		saved = (save_chunks(store, piece) &&
			    (hash == NULL || append_extents(store, hash))) ||
		    system_failure(store, "write", error);
	}
	if (!saved || hash != NULL)
		store_abandon(store);
	return saved;
}

void
store_abandon(struct store *store)
{
	hasher_init(&store->hasher);
	store->size = store->last_offset = store->last_len = 0;
	store->extents.len = 0;
}

/*
 * Index the records. Returns false if what follows them is not what a crash
 * leaves: a record cut short, or zeros.
 */
static bool
scan(struct store *store, uint64_t size)
{
	struct header header;

	while (store->end + HEADER_SIZE <= size) {
		const uint64_t body = store->end + HEADER_SIZE;

		if (!read_header(store, store->end, &header))
			return header.zeros;
		if (body + header.len > size)
			break;
		if (header.kind != RECORD_BYTES)
			strmap_put(&store->index, digest_span(&header.hash),
			    store->end);
		if (header.kind == RECORD_EXTENTS)
			store->largest = MAX(
			    store->largest, store_size(store, &header.hash));
		store->end = body + header.len;
	}
	return true;
}

/* `dir` is where the store is if it is writable, and otherwise NULL. */
static bool
load(struct store *store, const struct session_dir *dir, struct error *error)
{
	static const char zeros[MAGIC_LEN];
	char magic[MAGIC_LEN];
	struct stat st;
	ssize_t len;
	bool fresh;

	if (fstat(store->fd, &st) == -1 ||
	    (len = pread(store->fd, magic, MAGIC_LEN, 0)) == -1)
		return system_failure(store, "read", error);

	/* The magic is synced with the first records, and so may be lost. */
	fresh =
	    len < (ssize_t)MAGIC_LEN || memcmp(magic, zeros, MAGIC_LEN) == 0;
	if (!fresh && memcmp(magic, MAGIC, MAGIC_LEN) != 0 &&
	    memcmp(magic, MAGIC_1, MAGIC_LEN) != 0)
		return fail(error,
		    "%s is not a contents file of version 1 or 2; a later Jailbox may read it",
		    store->path);
	if (!fresh && !scan(store, (uint64_t)st.st_size) && dir != NULL)
		return fail(error,
		    "%s is damaged, so nothing can be added; start a new session",
		    store->path);
	return dir == NULL ||
	    (write_all(store->fd, MAGIC, MAGIC_LEN) &&
		ftruncate(store->fd, (off_t)store->end) == 0 &&
		lseek(store->fd, 0, SEEK_END) != -1 &&
		(!fresh || fsync(dir->fd) == 0)) ||
	    system_failure(store, "write", error);
}

static struct store *
store_new(int fd, const char *path, const struct session_dir *dir,
    struct error *error)
{
	struct store *store = xcalloc(1, sizeof(*store));

	*store = (struct store){ xstrdup(path), fd, .end = MAGIC_LEN };
	store_abandon(store);
	if (load(store, dir, error))
		return store;
	store_close(store);
	return NULL;
}

struct store *
store_open(const struct session_dir *dir, bool writable, struct error *error)
{
	autofree char *path = xasprintf("%s/" CONTENTS_NAME, dir->path);
	const int fd = openat(dir->fd, CONTENTS_NAME,
	    (writable ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0600);

	if (fd != -1)
		return store_new(fd, path, writable ? dir : NULL, error);
	fail(error, "cannot open %s: %s", path, strerror(errno));
	return NULL;
}

struct store *
store_adopt(int fd, const char *path, struct error *error)
{
	return store_new(fd, path, NULL, error);
}

void
store_close(struct store *store)
{
	if (store == NULL)
		return;
	close(store->fd);
	strmap_free(&store->index);
	buf_free(&store->extents);
	free(store->chunks);
	free(store->path);
	free(store);
}

int
store_fd(const struct store *store)
{
	return store->fd;
}

/* Version 1 held no file above LIMIT_FILE, and larger ones have extents. */
uint64_t
store_largest(const struct store *store)
{
	return MAX(store != NULL ? store->largest : 0, LIMIT_FILE);
}
