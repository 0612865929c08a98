#include "common/text/jsonr.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

#include "common/text/encoding.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

#define UNICODE_ESCAPE 6 /* the length of \uXXXX */

static const char *const no_names[] = { NULL };

static void
advance(struct cursor *in, size_t len)
{
	in->rest.data += len;
	in->rest.len -= len;
}

static bool
take(struct cursor *in, char wanted)
{
	if (in->bad || in->rest.len == 0 || in->rest.data[0] != (uint8_t)wanted)
		return false;
	advance(in, 1);
	return true;
}

char
jsonr_peek(struct cursor *in)
{
	while (in->rest.len > 0 && in->rest.data[0] <= ' ' &&
	    (take(in, ' ') || take(in, '\n') || take(in, '\r') ||
		take(in, '\t')))
		continue;
	return (char)(cursor_more(in) ? in->rest.data[0] : 0);
}

static bool
take_mark(struct cursor *in, char mark)
{
	return jsonr_peek(in) == mark && take(in, mark);
}

static bool
is_plain(uint8_t byte)
{
	return byte >= ' ' && byte != '"' && byte != '\\';
}

/* is_plain() for eight bytes: a subtraction borrows only from a smaller one. */
static bool
is_plain_word(const uint8_t *bytes)
{
	uint64_t word, borrows;

	memcpy(&word, bytes, sizeof(word));
	borrows = (word - EACH_BYTE(' ')) |
	    ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
	    ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
	return (borrows & ~word & EACH_BYTE(0x80)) == 0;
}

/* The code of the \uXXXX at `at`, or -1. */
static int32_t
escaped_unit(const uint8_t *at, const uint8_t *end)
{
	int32_t unit = 0;

	if (end - at < UNICODE_ESCAPE || at[0] != '\\' || at[1] != 'u')
		return -1;
	for (int i = 2; i < UNICODE_ESCAPE; i++) {
		if (!isxdigit(at[i]))
			return -1;
		unit = unit * 16 + (at[i] & 15) + (isdigit(at[i]) ? 0 : 9);
	}
	return unit;
}

/* Step over the escape at `*at` and return its character; -1 if it is none. */
static int32_t
take_escape(const uint8_t **at, const uint8_t *end)
{
	static const uint8_t bytes[0x100] = { ['"'] = '"',
		['\\'] = '\\',
		['/'] = '/',
		['b'] = '\b',
		['f'] = '\f',
		['n'] = '\n',
		['r'] = '\r',
		['t'] = '\t' };
	int32_t high, low;

	if (end - *at >= 2 && **at == '\\' && bytes[(*at)[1]] != 0) {
		*at += 2;
		return bytes[(*at)[-1]];
	}
	if ((high = escaped_unit(*at, end)) == -1)
		return -1;
	*at += UNICODE_ESCAPE;
	low = escaped_unit(*at, end);
	if (high < 0xd800 || high >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
		return high;
	*at += UNICODE_ESCAPE;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

struct span
jsonr_string(struct cursor *in, struct buf *out)
{
	const uint8_t *start, *at, *end;

	in->bad |= !take_mark(in, '"');
	if (in->bad)
		return span_of("");
	start = at = in->rest.data;
	end = start + in->rest.len;
	for (;;) {
		const uint8_t *run = at;
		int32_t c;

		while (end - at >= 8 && is_plain_word(at))
			at += 8;
		while (at < end && is_plain(*at))
			at++;
		if (out != NULL)
			buf_add(out, run, (size_t)(at - run));
		if ((c = take_escape(&at, end)) == -1)
			break;
		if (out != NULL)
			out->len += (size_t)utf8proc_encode_char(
			    c, buf_reserve(out, 4));
	}
	advance(in, (size_t)(at - start));
	in->bad |= !take(in, '"');
	return SPAN(start - 1, in->bad ? 0 : (size_t)(at - start) + 2);
}

static void
skip_digits(struct cursor *in)
{
	size_t len = 0;

	while (len < in->rest.len && isdigit(in->rest.data[len]))
		len++;
	advance(in, len);
	in->bad |= len == 0;
}

static void
skip_number(struct cursor *in)
{
	take(in, '-');
	if (!take(in, '0'))
		skip_digits(in);
	if (take(in, '.'))
		skip_digits(in);
	if (take(in, 'e') || take(in, 'E')) {
		if (!take(in, '+'))
			take(in, '-');
		skip_digits(in);
	}
}

static bool
take_word(struct cursor *in, const char *word)
{
	const size_t len = strlen(word);

	if (in->rest.len < len || memcmp(in->rest.data, word, len) != 0)
		return false;
	advance(in, len);
	return true;
}

/* Is there another value before the bracket that closes them? */
static bool
next_value(struct cursor *in, bool first, const char brackets[2])
{
	in->bad |= first && !take_mark(in, brackets[0]);
	if (take_mark(in, brackets[1]))
		return false;
	in->bad |= !first && !take(in, ',');
	return !in->bad;
}

bool
jsonr_item(struct cursor *in, bool first)
{
	return next_value(in, first, "[]");
}

bool
jsonr_member(struct cursor *in, bool first, struct span *name)
{
	if (!next_value(in, first, "{}"))
		return false;
	*name = jsonr_string(in, NULL);
	in->bad |= !take_mark(in, ':');
	return !in->bad;
}

static struct span
take_value(struct cursor *in, size_t depth, const char *const *names,
    struct span *values)
{
	const char opening = jsonr_peek(in);
	const uint8_t *start = in->rest.data;
	struct span name, value;

	if (opening == '"')
		return jsonr_string(in, NULL);
	if (opening == '{' && depth < JSON_LIMIT_DEPTH) {
		for (bool first = true; jsonr_member(in, first, &name);
		     first = false) {
			value = take_value(in, depth + 1, no_names, NULL);
			for (size_t i = 0; names[i] != NULL; i++)
				if (jsonr_is_string(name, names[i]))
					values[i] = value;
		}
	} else if (opening == '[' && depth < JSON_LIMIT_DEPTH) {
		for (bool first = true; jsonr_item(in, first); first = false)
			take_value(in, depth + 1, no_names, NULL);
	} else if (!take_word(in, "true") && !take_word(in, "false") &&
	    !take_word(in, "null")) {
		skip_number(in);
	}
	return SPAN(start, in->bad ? 0 : (size_t)(in->rest.data - start));
}

struct span
jsonr_value(struct cursor *in)
{
	return take_value(in, 0, no_names, NULL);
}

struct span
jsonr_object(struct cursor *in, const char *const *names, struct span *values)
{
	for (size_t i = 0; names[i] != NULL; i++)
		values[i] = span_of("");
	return take_value(in, 0, names, values);
}

void
jsonr_members(struct span value, const char *const *names, struct span *values)
{
	struct cursor in = cursor_over(value);

	jsonr_object(&in, names, values);
}

void
jsonr_skip_nested(struct cursor *in)
{
	bool quoted = false;
	size_t depth = 0;

	for (size_t i = 0; i < in->rest.len; i++) {
		const uint8_t c = in->rest.data[i];

		if (c == '"') {
			quoted = !quoted;
		} else if (quoted) {
			i += c == '\\';
		} else if (c == '[' || c == '{') {
			depth++;
		} else if ((c == ']' || c == '}') && --depth == 0) {
			advance(in, i + 1);
			return;
		}
	}
	in->bad = true;
}

bool
jsonr_end(struct cursor *in)
{
	jsonr_peek(in);
	return cursor_end(in);
}

bool
jsonr_is(struct span value, char opening)
{
	return value.len > 0 && value.data[0] == (uint8_t)opening;
}

bool
jsonr_is_string(struct span value, const char *text)
{
	return jsonr_is(value, '"') &&
	    span_equal(SPAN(value.data + 1, value.len - 2), span_of(text));
}

bool
jsonr_is_true(struct span value)
{
	return span_equal(value, span_of("true"));
}

bool
jsonr_number(struct span value, uint64_t *number)
{
	uint64_t sum = 0;

	if (value.len == 0 || value.len > 15)
		return false;
	for (size_t i = 0; i < value.len; i++) {
		if (!isdigit(value.data[i]))
			return false;
		sum = sum * 10 + (uint64_t)(value.data[i] - '0');
	}
	*number = sum;
	return true;
}

bool
jsonr_text(struct span value, size_t max, struct buf *out)
{
	struct cursor in = cursor_over(value);
	autobuf struct buf text = { 0 };

	/* No byte takes more than one \uXXXX to escape. */
	if (value.len > 2 + UNICODE_ESCAPE * max ||
	    jsonr_string(&in, &text).len == 0 || text.len > max ||
	    strlen(buf_cstr(&text)) != text.len || !utf8_valid(buf_span(&text)))
		return false;
	buf_add_span(out, buf_span(&text));
	return true;
}
