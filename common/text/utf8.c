#include "common/text/utf8.h"

#include <sys/param.h>

#include <utf8proc.h>

/* A loop over so many bytes is one that the compiler vectorises. */
#define BLOCK 64
#define COUNTED_BLOCK 128 /* whose count still fits in a byte */

static bool
block_is_ascii(const uint8_t *block)
{
	uint8_t all = 0;

	for (size_t i = 0; i < BLOCK; i++)
		all |= block[i];
	return all < 0x80;
}

bool
utf8_valid(struct span text)
{
	for (size_t at = 0; at < text.len;) {
		const size_t end = MIN(at + BLOCK, text.len);
		utf8proc_ssize_t len;
		utf8proc_int32_t c;

		if (end - at == BLOCK && block_is_ascii(text.data + at))
			at = end;
		for (; at < end; at += (size_t)len) {
			len = text.data[at] < 0x80 ?
			    1 :
			    utf8proc_iterate(text.data + at,
				(utf8proc_ssize_t)(text.len - at), &c);
			if (len < 1)
				return false;
		}
	}
	return true;
}

struct span
without_bom(struct span text)
{
	const size_t len = strlen(UTF8_BOM);

	if (text.len >= len && memcmp(text.data, UTF8_BOM, len) == 0)
		return SPAN(text.data + len, text.len - len);
	return text;
}

size_t
count_newlines(struct span text)
{
	size_t count = 0, at = 0;

	for (; text.len - at >= COUNTED_BLOCK; at += COUNTED_BLOCK) {
		const uint8_t *block = text.data + at;
		uint8_t in_block = 0;

		for (size_t i = 0; i < COUNTED_BLOCK; i++)
			in_block = (uint8_t)(in_block + (block[i] == '\n'));
		count += in_block;
	}
	while (at < text.len)
		count += text.data[at++] == '\n';
	return count;
}

bool
equal_but_for_endings(struct span a, struct span b)
{
	size_t i = 0, j = 0;

	for (; i < a.len && j < b.len; i++, j++) {
		i += i + 1 < a.len && memcmp(a.data + i, "\r\n", 2) == 0;
		j += j + 1 < b.len && memcmp(b.data + j, "\r\n", 2) == 0;
		if (a.data[i] != b.data[j])
			return false;
	}
	return i == a.len && j == b.len;
}

size_t
character_start(struct span text, size_t offset)
{
	if (offset >= text.len)
		return text.len;
	for (int i = 0; i < 3 && offset > 0; i++, offset--)
		if (!continues_character(text.data[offset]))
			break;
	return offset;
}
