/* Classes of bytes, which unlike <ctype.h>'s never depend on the locale. */
#ifndef JBX_SANDBOX_GUARD_ASCII_H
#define JBX_SANDBOX_GUARD_ASCII_H

#include "common/base/buf.h"

static inline bool
ascii_digit(uint8_t c)
{
	return c >= '0' && c <= '9';
}

static inline bool
ascii_lower(uint8_t c)
{
	return c >= 'a' && c <= 'z';
}

static inline bool
ascii_upper(uint8_t c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool
ascii_letter(uint8_t c)
{
	return ascii_lower(c) || ascii_upper(c);
}

static inline bool
ascii_alnum(uint8_t c)
{
	return ascii_letter(c) || ascii_digit(c);
}

static inline bool
ascii_space(uint8_t c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline uint8_t
ascii_fold(uint8_t c)
{
	return ascii_upper(c) ? c | 0x20 : c;
}

/* Is `word` in `text` at `offset`, which is within it? */
static inline bool
ascii_at(struct span text, size_t offset, struct span word, bool any_case)
{
	if (word.len > text.len - offset)
		return false;
	for (size_t i = 0; i < word.len; i++) {
		const uint8_t a = text.data[offset + i], b = word.data[i];

		if (a != b && !(any_case && ascii_fold(a) == ascii_fold(b)))
			return false;
	}
	return true;
}

#endif
