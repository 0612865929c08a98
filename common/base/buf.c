#include "common/base/buf.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool
span_equal(struct span a, struct span b)
{
	return a.len == b.len &&
	    (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

void
buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

struct buf
buf_move(struct buf *buf)
{
	const struct buf moved = *buf;

	*buf = (struct buf){ 0 };
	return moved;
}

const char *
buf_cstr(struct buf *buf)
{
	*buf_reserve(buf, 1) = '\0';
	return (const char *)buf->data;
}

void
buf_grow(struct buf *buf, size_t len)
{
	size_t capacity = buf->capacity + buf->capacity / 2;

	if (len > SIZE_MAX / 2 - buf->len)
		abort();
	/* Spare room saves moving a large body to add its last fields. */
	if (capacity < buf->len + len)
		capacity = buf->len + len + 256;
	buf->data = xreallocarray(buf->data, capacity, 1);
	buf->capacity = capacity;
}

void
buf_consume(struct buf *buf, size_t len)
{
	if (len > buf->len)
		abort();
	buf->len -= len;
	if (len > 0 && buf->len > 0)
		memmove(buf->data, buf->data + len, buf->len);
}

bool
buf_read(struct buf *buf, int fd, size_t max)
{
	const ssize_t len = read_full(fd, buf_reserve(buf, max), max);

	if (len > 0)
		buf->len += (size_t)len;
	return len != -1;
}

void
buf_add_decimal(struct buf *buf, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];
	size_t start = sizeof(digits);

	do
		digits[--start] = (char)('0' + number % 10);
	while ((number /= 10) > 0);
	buf_add(buf, digits + start, sizeof(digits) - start);
}

void
buf_vprintf(struct buf *buf, const char *fmt, va_list ap)
{
	size_t room = 128;

	for (;;) {
		va_list copy;
		int n;

		va_copy(copy, ap);
		n = vsnprintf((char *)buf_reserve(buf, room), room, fmt, copy);
		va_end(copy);
		if (n < 0)
			abort();
		if ((size_t)n < room) {
			buf->len += (size_t)n;
			return;
		}
		room = (size_t)n + 1;
	}
}

void
buf_printf(struct buf *buf, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(buf, fmt, ap);
	va_end(ap);
}

static inline void
put_integer(struct buf *buf, uint64_t value, size_t size)
{
	const uint64_t big = htobe64(value);

	memcpy(buf_reserve(buf, size),
	    (const uint8_t *)&big + sizeof(big) - size, size);
	buf->len += size;
}

void
buf_put_u8(struct buf *buf, uint8_t value)
{
	put_integer(buf, value, sizeof(value));
}

void
buf_put_u32(struct buf *buf, uint32_t value)
{
	put_integer(buf, value, sizeof(value));
}

void
buf_put_u64(struct buf *buf, uint64_t value)
{
	put_integer(buf, value, sizeof(value));
}

void
buf_put_length(struct buf *buf, size_t len)
{
	if (len > INT32_MAX)
		abort();
	buf_put_u32(buf, (uint32_t)len);
}

void
buf_put_bytes(struct buf *buf, struct span span)
{
	buf_put_length(buf, span.len);
	buf_add_span(buf, span);
}

void
buf_put_string(struct buf *buf, const char *s)
{
	if (s == NULL)
		s = "";
	buf_put_bytes(buf, SPAN(s, strlen(s) + 1));
}

struct cursor
cursor_over(struct span span)
{
	return (struct cursor){ .rest = span.len > 0 ? span : SPAN("", 0) };
}

struct span
cursor_raw(struct cursor *cursor, size_t len)
{
	const uint8_t *start = cursor->rest.data;

	if (cursor->bad || len > cursor->rest.len) {
		cursor->bad = true;
		return SPAN("", 0);
	}
	cursor->rest.data += len;
	cursor->rest.len -= len;
	return SPAN(start, len);
}

static inline uint64_t
get_integer(struct cursor *cursor, size_t size)
{
	const struct span raw = cursor_raw(cursor, size);
	uint64_t big = 0;

	if (raw.len == size)
		memcpy((uint8_t *)&big + sizeof(big) - size, raw.data, size);
	return be64toh(big);
}

uint8_t
cursor_u8(struct cursor *cursor)
{
	return (uint8_t)get_integer(cursor, sizeof(uint8_t));
}

uint16_t
cursor_u16(struct cursor *cursor)
{
	const unsigned int high = cursor_u8(cursor);

	return (uint16_t)(high << 8 | cursor_u8(cursor));
}

uint32_t
cursor_u32(struct cursor *cursor)
{
	return (uint32_t)get_integer(cursor, sizeof(uint32_t));
}

uint64_t
cursor_u64(struct cursor *cursor)
{
	return get_integer(cursor, sizeof(uint64_t));
}

uint8_t
cursor_enum(struct cursor *cursor, unsigned int count)
{
	const uint8_t value = cursor_u8(cursor);

	if (value < count)
		return value;
	cursor->bad = true;
	return 0;
}

bool
cursor_bool(struct cursor *cursor)
{
	return cursor_enum(cursor, 2) == 1;
}

struct span
cursor_bytes(struct cursor *cursor, size_t max)
{
	const uint32_t len = cursor_u32(cursor);

	if (len > max)
		cursor->bad = true;
	return cursor_raw(cursor, len);
}

const char *
cursor_string(struct cursor *cursor, size_t max)
{
	const struct span raw = cursor_bytes(cursor, max + 1);

	if (raw.len > 0 &&
	    memchr(raw.data, '\0', raw.len) == raw.data + raw.len - 1)
		return (const char *)raw.data;
	cursor->bad = true;
	return "";
}

bool
cursor_more(const struct cursor *cursor)
{
	return !cursor->bad && cursor->rest.len > 0;
}

bool
cursor_end(const struct cursor *cursor)
{
	return !cursor->bad && cursor->rest.len == 0;
}
