#include "common/txn/store.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"

#define MAGIC "jailbox-contents 1\n"
#define MAGIC_LEN (sizeof(MAGIC) - 1)

/* The length, its complement and the hash. */
#define HEADER_SIZE (2 * sizeof(uint32_t) + sizeof(struct digest))

struct store {
	char *path;
	int fd;
	bool broken;         /* a partial record could not be removed */
	uint64_t end;        /* of the last whole record */
	struct strmap index; /* from a hash to its record's offset */
};

struct header {
	uint32_t len;
	uint32_t complement;
	struct digest hash;
};

static bool
read_at(const struct store *store, uint64_t offset, size_t len, struct buf *out)
{
	out->len = 0;
	if (pread(store->fd, buf_reserve(out, len), len, (off_t)offset) !=
	    (ssize_t)len)
		return false;
	out->len = len;
	return true;
}

static bool
read_header(const struct store *store, uint64_t offset, struct header *header)
{
	autobuf struct buf bytes = { 0 };
	const bool whole = read_at(store, offset, HEADER_SIZE, &bytes);
	struct cursor in = cursor_over(buf_span(&bytes));

	header->len = cursor_u32(&in);
	header->complement = cursor_u32(&in);
	header->hash = cursor_digest(&in);
	return whole;
}

static bool
header_valid(const struct header *header)
{
	return header->len == (uint32_t)~header->complement &&
	    header->len <= LIMIT_MOVE_BYTES;
}

static bool
matches(struct span content, const struct digest *hash)
{
	const struct digest actual = digest_of(content);

	return digest_equal(&actual, hash);
}

static bool
read_content(const struct store *store, uint64_t offset,
    const struct digest *hash, struct buf *out)
{
	struct header header;

	return read_header(store, offset, &header) && header_valid(&header) &&
	    read_at(store, offset + HEADER_SIZE, header.len, out) &&
	    matches(buf_span(out), hash);
}

/*
 * Index the records. Returns false if what follows them is not what a crash
 * leaves: a record cut short, or zeros. A store that will be added to checks
 * the contents too, lest it take a damaged copy for a reason not to save one.
 */
static bool
scan(struct store *store, uint64_t size, bool check)
{
	autobuf struct buf content = { 0 };
	struct header header;

	store->end = MAGIC_LEN;
	while (store->end + HEADER_SIZE <= size) {
		if (!read_header(store, store->end, &header))
			return false;
		if (!header_valid(&header))
			return header.len == 0 && header.complement == 0;
		if (store->end + HEADER_SIZE + header.len > size)
			break;
		if (!check ||
		    read_content(store, store->end, &header.hash, &content))
			strmap_put(&store->index, digest_span(&header.hash),
			    store->end);
		store->end += HEADER_SIZE + header.len;
	}
	return true;
}

static bool
system_failure(const struct store *store, const char *verb, struct error *error)
{
	return fail(
	    error, "cannot %s %s: %s", verb, store->path, strerror(errno));
}

/* The magic is synced with the first records; until then it may be lost. */
static bool
begin(struct store *store, const struct session_dir *dir, struct error *error)
{
	store->end = MAGIC_LEN;
	return (ftruncate(store->fd, 0) == 0 &&
		   write_all(store->fd, MAGIC, MAGIC_LEN) &&
		   fsync(dir->fd) == 0) ||
	    system_failure(store, "write", error);
}

static bool
load(struct store *store, const struct session_dir *dir, struct error *error)
{
	static const uint8_t zeros[MAGIC_LEN];
	const bool writable = dir != NULL;
	autobuf struct buf magic = { 0 };
	struct stat st;

	if (fstat(store->fd, &st) == -1)
		return system_failure(store, "read", error);
	if (st.st_size >= (off_t)MAGIC_LEN &&
	    !read_at(store, 0, MAGIC_LEN, &magic))
		return system_failure(store, "read", error);
	if (magic.len == 0 || memcmp(magic.data, zeros, MAGIC_LEN) == 0)
		return !writable || begin(store, dir, error);
	if (memcmp(magic.data, MAGIC, MAGIC_LEN) != 0)
		return fail(error,
		    "%s is not a contents file of version 1; a later Jailbox may read it",
		    store->path);
	if (!scan(store, (uint64_t)st.st_size, writable) && writable)
		return fail(error,
		    "%s is damaged, so nothing can be added; start a new session",
		    store->path);
	return !writable || store->end == (uint64_t)st.st_size ||
	    ftruncate(store->fd, (off_t)store->end) == 0 ||
	    system_failure(store, "repair", error);
}

/* `dir` is where it is if it is writable, and otherwise NULL. */
static struct store *
store_new(int fd, const char *path, const struct session_dir *dir,
    struct error *error)
{
	struct store *store = xcalloc(1, sizeof(*store));

	store->path = xstrdup(path);
	store->fd = fd;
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
	    (writable ? O_RDWR | O_CREAT | O_APPEND : O_RDONLY) | O_CLOEXEC,
	    0600);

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
	free(store->path);
	free(store);
}

static bool
save(struct store *store, const char *path, const struct file_state *state,
    struct error *error)
{
	const struct span key = digest_span(&state->hash);
	const struct span content = state->content;
	autobuf struct buf header = { 0 };

	if (state->type != FT_FILE || strmap_get(&store->index, key, NULL))
		return true;
	if (content.len > LIMIT_MOVE_BYTES || !matches(content, &state->hash))
		return fail(
		    error, "the content of %s is not at hand to save", path);
	if (store->broken)
		return fail(error, "%s takes no more after a failed write",
		    store->path);

	buf_put_u32(&header, (uint32_t)content.len);
	buf_put_u32(&header, ~(uint32_t)content.len);
	buf_add_span(&header, key);
	if (!write_all(store->fd, header.data, header.len) ||
	    !write_all(store->fd, content.data, content.len)) {
		const int saved = errno;

		system_failure(store, "write", error);
		store->broken = ftruncate(store->fd, (off_t)store->end) == -1;
		errno = saved;
		return false;
	}
	strmap_put(&store->index, key, store->end);
	store->end += header.len + content.len;
	return true;
}

bool
store_save(
    struct store *store, const struct changes *changes, struct error *error)
{
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];

		if (!save(store, change->path, &change->before, error) ||
		    !save(store, change->path, &change->after, error))
			return false;
	}
	return true;
}

bool
store_load(const struct store *store, const struct digest *hash,
    struct buf *out, struct error *error)
{
	uint64_t offset;

	if (!strmap_get(&store->index, digest_span(hash), &offset))
		return fail(error, "%s lacks %s", store->path,
		    digest_format(hash).text);
	return read_content(store, offset, hash, out) ||
	    fail(error, "the copy of %s in %s is damaged",
		digest_format(hash).text, store->path);
}

int
store_fd(const struct store *store)
{
	return store->fd;
}
