#include "jbx-sandbox/reader/gitindex.h"

#include "common/base/limits.h"

#define SHA1_SIZE 20
#define SHA256_SIZE 32

enum {
	NAME_LENGTH = 0x0fff,
	EXTENDED = 0x4000,
	SKIP_WORKTREE = 0x4000, /* among the extended flags */
};

/* How the two hashes of an empty file start. */
#define EMPTY_SHA256 0x473a0f4cU
#define EMPTY_SHA1 0xe69de29bU

struct parser {
	struct cursor in;
	size_t hash_size;
	uint32_t version;
	struct buf path;
};

static unsigned int
take_u16(struct cursor *in)
{
	const unsigned int high = cursor_u8(in);

	return high << 8 | cursor_u8(in);
}

/* Version 4 gives how much to drop of the path before, and then the rest. */
static void
take_path(struct parser *p)
{
	size_t dropped = p->path.len;
	const uint8_t *end;

	if (p->version == 4) {
		uint8_t byte = cursor_u8(&p->in);

		for (dropped = byte & 0x7f;
		     (byte & 0x80) && dropped < LIMIT_PATH;) {
			byte = cursor_u8(&p->in);
			dropped = (dropped + 1) << 7 | (byte & 0x7f);
		}
	}
	if (p->in.bad || dropped > p->path.len ||
	    (end = memchr(p->in.rest.data, '\0', p->in.rest.len)) == NULL) {
		p->in.bad = true;
		return;
	}
	p->path.len -= dropped;
	buf_add_span(
	    &p->path, cursor_raw(&p->in, (size_t)(end - p->in.rest.data)));
	cursor_u8(&p->in);
	p->in.bad |= p->path.len >= LIMIT_PATH;
}

/* Returns whether the entry should be in the work tree. */
static bool
take_entry(struct parser *p, struct index_entry *entry)
{
	const size_t before = p->in.rest.len;
	unsigned int flags, extended = 0;

	cursor_u64(&p->in); /* ctime */
	entry->seconds = cursor_u32(&p->in);
	entry->nanoseconds = cursor_u32(&p->in);
	cursor_u64(&p->in); /* device and inode */
	entry->mode = cursor_u32(&p->in);
	cursor_u64(&p->in); /* owner and group */
	entry->size = cursor_u32(&p->in);
	entry->object = cursor_u64(&p->in);
	cursor_raw(&p->in, p->hash_size - sizeof(entry->object));
	if ((flags = take_u16(&p->in)) & EXTENDED)
		extended = take_u16(&p->in);
	take_path(p);
	if (p->version < 4)
		cursor_raw(&p->in, (p->in.rest.len - before) % 8);
	p->in.bad |= (flags & NAME_LENGTH) != p->path.len;
	entry->path = buf_cstr(&p->path);
	entry->stale = entry->size == 0 && entry->object >> 32 != EMPTY_SHA1 &&
	    entry->object >> 32 != EMPTY_SHA256;
	return !p->in.bad && !(extended & SKIP_WORKTREE);
}

static bool
parse(struct span index, size_t hash_size,
    void (*visit)(void *, const struct index_entry *), void *arg)
{
	struct parser p = { cursor_over(index), hash_size };
	struct index_entry entry;

	if (!span_equal(cursor_raw(&p.in, 4), span_of("DIRC")) ||
	    (p.version = cursor_u32(&p.in)) < 2 || p.version > 4)
		return false;
	for (uint32_t left = cursor_u32(&p.in); left > 0 && !p.in.bad; left--)
		if (take_entry(&p, &entry) && visit != NULL)
			visit(arg, &entry);
	buf_free(&p.path);
	while (!p.in.bad && p.in.rest.len > hash_size) {
		if (span_equal(cursor_raw(&p.in, 4), span_of("link")))
			return false;
		cursor_bytes(&p.in, index.len);
	}
	cursor_raw(&p.in, hash_size);
	return cursor_end(&p.in);
}

/* The index does not name its hash, but only one size makes its parts fit. */
bool
gitindex_read(struct span index,
    void (*visit)(void *arg, const struct index_entry *entry), void *arg)
{
	const size_t size =
	    parse(index, SHA1_SIZE, NULL, NULL) ? SHA1_SIZE : SHA256_SIZE;

	return (size == SHA1_SIZE || parse(index, size, NULL, NULL)) &&
	    parse(index, size, visit, arg);
}
