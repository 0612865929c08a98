#include "jbx-sandbox/reader/lines.h"

#include <string.h>

static bool
is_wide(enum encoding encoding)
{
	return encoding == ENC_UTF16LE || encoding == ENC_UTF16BE;
}

static bool
is_wide_newline(const uint8_t *unit, enum encoding encoding)
{
	return memcmp(unit, encoding == ENC_UTF16LE ? "\n\0" : "\0\n", 2) == 0;
}

enum encoding
lines_layout(struct span head)
{
	if (head.len >= 2 && memcmp(head.data, "\xff\xfe", 2) == 0)
		return ENC_UTF16LE;
	if (head.len >= 2 && memcmp(head.data, "\xfe\xff", 2) == 0)
		return ENC_UTF16BE;
	return ENC_UTF8;
}

uint64_t
lines_count(struct span text, enum encoding encoding)
{
	uint64_t count = 0;

	if (!is_wide(encoding))
		return count_newlines(text);
	for (size_t at = 0; at + 2 <= text.len; at += 2)
		count += is_wide_newline(text.data + at, encoding);
	return count;
}

size_t
lines_skip(struct span text, enum encoding encoding, uint64_t *count)
{
	size_t at = 0;

	if (is_wide(encoding)) {
		for (; *count > 0 && at + 2 <= text.len; at += 2)
			*count -= is_wide_newline(text.data + at, encoding);
		return *count > 0 ? text.len : at;
	}
	for (; *count > 0; --*count) {
		const uint8_t *end =
		    memchr(text.data + at, '\n', text.len - at);

		if (end == NULL)
			return text.len;
		at = (size_t)(end - text.data) + 1;
	}
	return at;
}

size_t
lines_whole(struct span text, enum encoding encoding)
{
	const uint8_t *end;

	if (is_wide(encoding)) {
		size_t at = text.len - text.len % 2;

		while (at > 0 && !is_wide_newline(text.data + at - 2, encoding))
			at -= 2;
		return at;
	}
	end = memrchr(text.data, '\n', text.len);
	return end != NULL ? (size_t)(end - text.data) + 1 : 0;
}

size_t
lines_cut(struct span text, size_t offset, enum encoding encoding)
{
	if (!is_wide(encoding))
		return character_start(text, offset);

	/* The first half of a surrogate pair stays with the second. */
	if ((text.data[offset - 2 + (encoding == ENC_UTF16LE)] & 0xfc) == 0xd8)
		return offset - 2;
	return offset;
}
