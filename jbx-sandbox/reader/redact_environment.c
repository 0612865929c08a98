/*
 * Shells and the dotenv libraries disagree on where a value ends. So the file
 * is followed in each dialect, and a line gives a name only if it starts
 * outside a value in all of them.
 */
#include <ctype.h>

#include "jbx-sandbox/reader/redact.h"

#define NAME_MAX_LEN 128

struct dialect {
	bool shell;   /* a quote may open anywhere, and brackets nest */
	bool escapes; /* a backslash protects a quote */

	uint8_t quote; /* the one that is open */
	size_t brackets;
	bool continued;
};

static bool
in_value(const struct dialect *dialect)
{
	return dialect->quote != 0 || dialect->brackets > 0 ||
	    dialect->continued;
}

/* An apostrophe that nothing closes, as in NAME=O'Hara, quotes nothing. */
static bool
is_closed(const uint8_t *quote, const uint8_t *end)
{
	return memchr(quote + 1, *quote, (size_t)(end - quote - 1)) != NULL;
}

static void
follow(struct dialect *d, struct span line, const uint8_t *end)
{
	const uint8_t *equals = memchr(line.data, '=', line.len);
	const uint8_t *last = NULL; /* the latest character that is no blank */

	for (size_t i = 0; i < line.len; i++) {
		const uint8_t *at = &line.data[i];

		if (isspace(*at))
			continue;
		if (*at == '\\' && d->escapes) {
			i++;
		} else if (d->quote != 0) {
			d->quote = *at == d->quote ? 0 : d->quote;
		} else if (*at == '#' && (i == 0 || isblank(at[-1]))) {
			break;
		} else if (*at == '"' || *at == '\'' || *at == '`') {
			if ((last != NULL && last == equals) ||
			    (d->shell && is_closed(at, end)))
				d->quote = *at;
		} else if (*at == '(' || *at == '{' || *at == '[') {
			d->brackets += d->shell;
		} else if (*at == ')' || *at == '}' || *at == ']') {
			d->brackets -= d->brackets > 0;
		} else if (*at == '<' && last == at - 1 && *last == '<') {
			d->brackets = SIZE_MAX / 2; /* a here-document */
		}
		last = at;
	}
	d->continued = last != NULL && *last == '\\';
}

static struct span
skip_blanks(struct span text)
{
	while (text.len > 0 && isspace(text.data[0]))
		text = SPAN(text.data + 1, text.len - 1);
	return text;
}

/*
 * Append the name that `line` sets, or return false. The last line of a pasted
 * key, such as "dGVzdA==", looks like a name that has no value.
 */
static bool
put_name(struct buf *out, struct span line, bool after_stray)
{
	const size_t word = strlen("export");
	const bool exported = line.len > word &&
	    memcmp(line.data, "export", word) == 0 && isblank(line.data[word]);
	bool lower = false;
	struct span rest;
	size_t len = 0;

	if (exported)
		line = skip_blanks(SPAN(line.data + word, line.len - word));
	for (; len < line.len &&
	     (isalnum(line.data[len]) || line.data[len] == '_' ||
		 line.data[len] == '.');
	     len++)
		lower = lower || islower(line.data[len]);
	rest = skip_blanks(SPAN(line.data + len, line.len - len));
	if (len == 0 || len > NAME_MAX_LEN || isdigit(line.data[0]) ||
	    rest.len == 0 || rest.data[0] != '=')
		return false;
	rest = skip_blanks(SPAN(rest.data + 1, rest.len - 1));
	if (rest.len == 0 ? lower || after_stray : rest.data[0] == '=')
		return false;
	buf_printf(out, "%s%.*s=\n", exported ? "export " : "", (int)len,
	    (const char *)line.data);
	return true;
}

void
redact_environment(struct buf *out, struct span text)
{
	struct dialect dialects[] = { { false, false }, { false, true },
		{ true, false }, { true, true } };
	const uint8_t *const end = text.data + text.len;
	bool stray = false;

	while (text.len > 0) {
		const struct span line = redact_next_line(&text);
		const struct span words = skip_blanks(line);
		bool outside = true;

		for (size_t i = 0; i < nitems(dialects); i++) {
			outside = outside && !in_value(&dialects[i]);
			follow(&dialects[i], line, end);
		}
		if (outside && words.len > 0 && words.data[0] != '#')
			stray = !put_name(out, words, stray);
	}
}
