/*
 * Bytes: a borrowed span, a growing buffer to write them to, and a
 * bounds-checked cursor to read typed fields from.
 *
 * Integers are big-endian. A "bytes" field is a u32 length and the bytes; a
 * "string" field is the same with a final NUL and no other.
 */
#ifndef COMMON_BASE_BUF_H
#define COMMON_BASE_BUF_H

#include <string.h>

#include "common/base/util.h"

struct span {
	const uint8_t *data;
	size_t len;
};

#define SPAN(bytes, length) \
	((struct span){ (const uint8_t *)(bytes), (length) })

static inline struct span
span_of(const char *s)
{
	return SPAN(s, strlen(s));
}

bool span_equal(struct span a, struct span b);

/* Owns its bytes. All zeros is an empty buffer. */
struct buf {
	uint8_t *data;
	size_t len;
	size_t capacity;
};

#define autobuf __attribute__((cleanup(buf_free)))
void buf_free(struct buf *buf);

/* Hand over the contents, leaving `buf` empty. */
struct buf buf_move(struct buf *buf);

static inline struct span
buf_span(const struct buf *buf)
{
	return buf->data != NULL ? SPAN(buf->data, buf->len) : SPAN("", 0);
}

/* The contents with a NUL after them, valid until the next change. */
const char *buf_cstr(struct buf *buf);

/* Drop the first `len` bytes. */
void buf_consume(struct buf *buf, size_t len);

/* The rare half of buf_reserve(). */
void buf_grow(struct buf *buf, size_t len);

/* Make room for `len` more bytes and return it. The caller advances ->len. */
static inline uint8_t *
buf_reserve(struct buf *buf, size_t len)
{
	if (buf->data == NULL || len > buf->capacity - buf->len)
		buf_grow(buf, len);
	return buf->data + buf->len;
}

static inline void
buf_add(struct buf *buf, const void *data, size_t len)
{
	if (len == 0)
		return;
	memcpy(buf_reserve(buf, len), data, len);
	buf->len += len;
}

static inline void
buf_add_span(struct buf *buf, struct span span)
{
	buf_add(buf, span.data, span.len);
}

static inline void
buf_add_str(struct buf *buf, const char *s)
{
	buf_add(buf, s, strlen(s));
}

/* Append `max` bytes of a file, or fewer at its end. Sets errno on failure. */
must_check bool buf_read(struct buf *buf, int fd, size_t max);

void buf_add_decimal(struct buf *buf, uint64_t number);
void buf_printf(struct buf *buf, const char *fmt, ...) printf_like(2, 3);
void buf_vprintf(struct buf *buf, const char *fmt, va_list ap)
    printf_like(2, 0);

void buf_put_u8(struct buf *buf, uint8_t value);
void buf_put_u32(struct buf *buf, uint32_t value);
void buf_put_u64(struct buf *buf, uint64_t value);
void buf_put_bytes(struct buf *buf, struct span span);

/* Begin a "bytes" field whose bytes are sent from elsewhere. */
void buf_put_length(struct buf *buf, size_t len);

/* NULL is written as "". */
void buf_put_string(struct buf *buf, const char *s);

/*
 * A read that does not fit marks the cursor bad and yields zero or an empty
 * value, so a parser reads every field and then asks cursor_end() once. What
 * the getters return points into the span being read.
 */
struct cursor {
	struct span rest;
	bool bad;
};

struct cursor cursor_over(struct span span);
struct span cursor_raw(struct cursor *cursor, size_t len);
uint8_t cursor_u8(struct cursor *cursor);
uint16_t cursor_u16(struct cursor *cursor);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_u64(struct cursor *cursor);
bool cursor_bool(struct cursor *cursor);

/* A u8 below `count`. */
uint8_t cursor_enum(struct cursor *cursor, unsigned int count);
struct span cursor_bytes(struct cursor *cursor, size_t max);
const char *cursor_string(struct cursor *cursor, size_t max);

/* Is there more to read, with nothing wrong so far? */
bool cursor_more(const struct cursor *cursor);

/* Did every read fit, with nothing left over? */
must_check bool cursor_end(const struct cursor *cursor);

#endif
