#include "jbx-sandbox/guard/lexer.h"

#include <sys/param.h>

#include "jbx-sandbox/guard/words.h"

#define BLANKS_MAX 128

/* A quote in a string in a string in a string has this many before it. */
#define BACKSLASHES_MAX 7

/* The last byte of a character from U+2000 to U+203F in UTF-8, or 0. */
static uint8_t
general_punctuation(struct span text)
{
	return byte_at(text, 0) == 0xe2 && byte_at(text, 1) == 0x80 ?
	    byte_at(text, 2) :
	    0;
}

/* In UTF-8 or Windows-1252; wide_narrow() leaves 0xff in place of any. */
static size_t
curly_quote_length(struct span text)
{
	const uint8_t c = byte_at(text, 0), last = general_punctuation(text);

	if (last >= 0x98 && last <= 0x9f)
		return 3;
	if (c == 0xc2 && in_set(byte_at(text, 1), "\xab\xbb\xb4"))
		return 2;
	return (c >= 0x91 && c <= 0x94) || c == 0xff;
}

size_t
quote_length(struct span text)
{
	size_t len = 0;

	if (byte_at(text, 0) > '~')
		return curly_quote_length(text);
	if (byte_at(text, 0) == '&')
		return longest_at(text, 0, "&quot; &apos;");
	while (len < BACKSLASHES_MAX && byte_at(text, len) == '\\')
		len++;
	return in_set(byte_at(text, len), "\"'`") ? len + 1 : 0;
}

static size_t
blank_length(struct span text)
{
	const uint8_t c = byte_at(text, 0), last = general_punctuation(text);

	if (c == ' ' || c == '\t' || c == 0xa0)
		return 1;
	if (c == 0xc2)
		return byte_at(text, 1) == 0xa0 ? 2 : 0;
	if (c == '\\')
		return longest_at(text, 0, "\\\n \\\r\n");
	if (c == 0xe3)
		return longest_at(text, 0, "\xe3\x80\x80");
	return (last >= 0x80 && last <= 0x8b) || last == 0xaf ? 3 : 0;
}

bool
take_blanks(struct span *rest)
{
	size_t count = 0, len;

	for (; count < BLANKS_MAX && (len = blank_length(*rest)) > 0; count++)
		*rest = after(*rest, len);
	return count > 0;
}

bool
take_one_of(struct span *rest, const char *list)
{
	const size_t len = longest_at(*rest, 0, list);

	*rest = after(*rest, len);
	return len > 0;
}

bool
take_newline(struct span *rest)
{
	return in_set(byte_at(*rest, 0), "\r\n\\") &&
	    take_one_of(rest, "\n \r\n \r \\n \\r\\n \\\\n");
}

/* Whoever pastes one curly quote may type a straight one to match it. */
static bool
closes(struct span open, struct span close)
{
	return close.len > 0 &&
	    (span_equal(open, close) || open.data[0] > '~' ||
		close.data[0] > '~');
}

bool
take_string(struct span *rest, struct span *value)
{
	const struct span open = first_bytes(*rest, quote_length(*rest));
	struct span text = after(*rest, open.len);
	const uint8_t *start, *end;

	if (open.len == 0)
		return false;
	if (open.len == 1 && byte_at(text, 0) == open.data[0] &&
	    byte_at(text, 1) == open.data[0]) {
		text = after(text, 2);
		take_newline(&text);
	}
	take_blanks(&text);
	for (start = end = text.data; text.data - start < LITERAL_MAX;) {
		const struct span close = first_bytes(text, quote_length(text));
		const size_t blank = blank_length(text);

		if (text.len == 0 || in_set(text.data[0], "\r\n"))
			break;
		if (closes(open, close)) {
			*value = SPAN(start, (size_t)(end - start));
			*rest = after(text, close.len);
			return true;
		}
		if (blank > 0)
			text = after(text, blank);
		else if (!take_newline(&text))
			end = (text = after(text,
				   MAX(close.len, 1U + (text.data[0] == '\\'))))
				  .data;
	}

	/* A string that goes on counts only as far as it is one word. */
	*rest = SPAN(start, (size_t)(text.data - start) + text.len);
	*value = take_bare(rest, "");
	return rest->data >= end;
}

struct span
take_bare(struct span *rest, const char *stops)
{
	const struct span start = *rest;
	size_t len = 0;

	for (; len < LITERAL_MAX; len++) {
		struct span here = after(start, len);
		const uint8_t c = byte_at(here, 0);

		if (!ascii_alnum(c) &&
		    (c <= ' ' || in_set(c, stops) || blank_length(here) > 0 ||
			take_newline(&here) ||
			(c == '\\' && quote_length(here) > 0)))
			break;
	}
	*rest = after(start, len);
	return SPAN(start.data, len);
}

uint8_t
open_quote(struct span line)
{
	uint8_t open = '\0';

	for (size_t i = 0; i < line.len; i++) {
		const uint8_t c = line.data[i];

		/* Not a quote: the apostrophes of "it's" and "&'static". */
		if (c == '\\')
			i++;
		else if (open != '\0')
			open = c == open ? '\0' : open;
		else if (c == '"' || c == '`' ||
		    (c == '\'' && byte_at(line, i - 1) != '&' &&
			!(ascii_letter(byte_at(line, i - 1)) &&
			    ascii_letter(byte_at(line, i - 2)))))
			open = c;
	}
	return open;
}
