#include "common/text/encoding.h"

#include <utf8proc.h>

#define BOM 0xfeff
#define REPLACEMENT 0xfffd
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 0x3ff
#define FIRST_ASTRAL 0x10000

/*
 * Where Windows-1252 differs from Latin-1, from 0x80. Its five unused bytes
 * stand for themselves, so that every byte survives a round trip.
 */
static const uint16_t windows_1252[] = { 0x20ac, 0x0081, 0x201a, 0x0192, 0x201e,
	0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008d,
	0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013,
	0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e,
	0x0178 };

/* The caller has reserved the room. */
static void
put_utf8(struct buf *out, int32_t c)
{
	if (c < 0x80)
		out->data[out->len++] = (uint8_t)c;
	else
		out->len +=
		    (size_t)utf8proc_encode_char(c, out->data + out->len);
}

static int32_t
from_windows_1252(uint8_t c)
{
	return c >= 0x80 && c < 0xa0 ? windows_1252[c - 0x80] : c;
}

/* The code unit at `at`. Half a unit, or none, is REPLACEMENT. */
static int32_t
unit_at(struct span raw, size_t at, enum encoding encoding)
{
	const bool little = encoding == ENC_UTF16LE;

	if (at + 2 > raw.len)
		return REPLACEMENT;
	return raw.data[at + little] << 8 | raw.data[at + !little];
}

static bool
is_surrogate(int32_t unit, int32_t kind)
{
	return (unit & ~SURROGATE_BITS) == kind;
}

static void
decode_utf16(struct buf *out, struct span raw, enum encoding encoding)
{
	buf_reserve(out, (raw.len / 2 + 1) * 3);
	for (size_t i = unit_at(raw, 0, encoding) == BOM ? 2 : 0; i < raw.len;
	     i += 2) {
		int32_t c = unit_at(raw, i, encoding);

		if (is_surrogate(c, HIGH_SURROGATE) &&
		    is_surrogate(
			unit_at(raw, i + 2, encoding), LOW_SURROGATE)) {
			i += 2;
			c = FIRST_ASTRAL + ((c & SURROGATE_BITS) << 10) +
			    (unit_at(raw, i, encoding) & SURROGATE_BITS);
		} else if (is_surrogate(c, HIGH_SURROGATE) ||
		    is_surrogate(c, LOW_SURROGATE)) {
			c = REPLACEMENT;
		}
		put_utf8(out, c);
	}
}

struct span
text_decode(struct buf *scratch, struct span raw, enum encoding encoding)
{
	if (encoding == ENC_UTF8 || encoding == ENC_BINARY)
		return raw;
	scratch->len = 0;
	if (encoding == ENC_WINDOWS_1252) {
		buf_reserve(scratch, raw.len * 3);
		for (size_t i = 0; i < raw.len; i++)
			put_utf8(scratch, from_windows_1252(raw.data[i]));
	} else {
		decode_utf16(scratch, raw, encoding);
	}
	return buf_span(scratch);
}

static void
put_unit(struct buf *out, int32_t unit, enum encoding encoding)
{
	const bool little = encoding == ENC_UTF16LE;

	out->data[out->len + little] = (uint8_t)(unit >> 8);
	out->data[out->len + !little] = (uint8_t)unit;
	out->len += 2;
}

static void
put_utf16(struct buf *out, int32_t c, enum encoding encoding)
{
	if (c >= FIRST_ASTRAL) {
		put_unit(
		    out, HIGH_SURROGATE | (c - FIRST_ASTRAL) >> 10, encoding);
		c = LOW_SURROGATE | (c & SURROGATE_BITS);
	}
	put_unit(out, c, encoding);
}

static bool
put_windows_1252(struct buf *out, int32_t c)
{
	if (c <= 0xff && from_windows_1252((uint8_t)c) == c) {
		out->data[out->len++] = (uint8_t)c;
		return true;
	}
	for (size_t i = 0; i < nitems(windows_1252); i++) {
		if (windows_1252[i] == c) {
			out->data[out->len++] = (uint8_t)(0x80 + i);
			return true;
		}
	}
	return false;
}

static bool
transcode(struct buf *out, struct span text, enum encoding encoding,
    struct error *error)
{
	size_t line = 1;

	buf_reserve(out, 2 * text.len + 2);
	if (encoding != ENC_WINDOWS_1252)
		put_unit(out, BOM, encoding);
	for (size_t i = 0; i < text.len;) {
		utf8proc_int32_t c = text.data[i];
		utf8proc_ssize_t len = 1;

		if (c >= 0x80)
			len = utf8proc_iterate(text.data + i,
			    (utf8proc_ssize_t)(text.len - i), &c);
		if (len <= 0)
			return fail(error, "line %zu is not UTF-8", line);
		if (encoding != ENC_WINDOWS_1252)
			put_utf16(out, c, encoding);
		else if (!put_windows_1252(out, c))
			return fail(error,
			    "%s has no \"%.*s\" (U+%04X), which is on line %zu",
			    encoding_name(encoding), (int)len,
			    (const char *)text.data + i, (unsigned int)c, line);
		line += c == '\n';
		i += (size_t)len;
	}
	return true;
}

bool
text_encode(struct buf *out, struct span text, enum encoding encoding,
    struct error *error)
{
	const size_t start = out->len;

	if (encoding == ENC_UTF8 || encoding == ENC_BINARY) {
		buf_add_span(out, text);
	} else if (!transcode(out, text, encoding, error)) {
		out->len = start;
		return false;
	}
	return true;
}
