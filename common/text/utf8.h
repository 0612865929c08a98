/* Looking at text without decoding it: all of text/ that the monitor links. */
#ifndef COMMON_TEXT_UTF8_H
#define COMMON_TEXT_UTF8_H

#include "common/base/buf.h"

#define UTF8_BOM "\xef\xbb\xbf"

bool utf8_valid(struct span text);

/* UTF-8 text without its BOM, if it has one. */
struct span without_bom(struct span text);

size_t count_newlines(struct span text);

/* The start of the UTF-8 character at `offset`, or the end of `text`. */
size_t character_start(struct span text, size_t offset);

/* Are the two the same, apart from LF in one where the other has CRLF? */
bool equal_but_for_endings(struct span a, struct span b);

/* Is this byte inside a UTF-8 character, rather than at its start? */
static inline bool
continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

#endif
