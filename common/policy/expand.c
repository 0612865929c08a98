#include "common/policy/expand.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/policy/glob.h"
#include "common/policy/wild.h"

/* What the braces of one glob may expand to. */
#define MAX_GROUPS 256
#define MAX_PATTERNS 256
#define MAX_BYTES (4 * (size_t)LIMIT_PATTERN)

struct expansion {
	struct strlist *patterns;
	unsigned int flags;
	size_t groups;
	size_t count;
	size_t bytes;
	struct error *error;
};

/* The end of the character, quoted character or [...] that starts at `p`. */
static const char *
skip_item(const char *p)
{
	if (p[0] == '\\' && p[1] != '\0')
		return p + 2;
	if (p[0] == '[' && p[1] != '\0') {
		const char *close = p + 2 + strcspn(p + 2, "]/");

		if (*close == ']')
			return close + 1;
	}
	return p + 1;
}

/* The ",", "}" or NUL that ends the choice which starts at `p`. */
static const char *
choice_end(const char *p)
{
	for (size_t depth = 0; *p != '\0'; p = skip_item(p)) {
		if (depth == 0 && (*p == ',' || *p == '}'))
			break;
		if (*p == '{')
			depth++;
		else if (*p == '}')
			depth--;
	}
	return p;
}

/* Is the name like [id] or [[...slug]]? */
static bool
is_wholly_bracketed(struct span name)
{
	size_t end = name.len;

	while (end > 0 && name.data[end - 1] == ']')
		end--;
	return end > 0 && end < name.len && name.data[0] == '[' &&
	    memchr(name.data, ']', end) == NULL;
}

static void
add_name(struct buf *out, struct span name, bool quote_brackets)
{
	bool quoted = false;

	for (size_t i = 0; i < name.len; i++) {
		if (quote_brackets && name.data[i] == '[' && !quoted)
			buf_put_u8(out, '\\');
		quoted = !quoted && name.data[i] == '\\';
		buf_put_u8(out, name.data[i]);
	}
}

/* Add a pattern that has no braces left, without its empty and "." names. */
static bool
add_reading(struct expansion *e, const char *text, bool quote_brackets)
{
	const bool exact_names =
	    (e->flags & GLOB_BRACKET_NAMES) && !(e->flags & GLOB_ANY_CASE);
	autobuf struct buf out = { 0 };
	struct span rest = span_of(text);
	const bool directory = rest.len > 0 && text[rest.len - 1] == '/';
	const bool anchored = (e->flags & GLOB_FROM_ROOT) ||
	    memchr(text, '/', rest.len - directory) != NULL;
	const char *fault;

	while (rest.data != NULL) {
		const struct span name = next_name(&rest);

		if (span_equal(name, span_of("..")))
			return fail(e->error,
			    "it has \"..\" in it; write the path from the top down");
		if (name.len == 0 || span_equal(name, span_of(".")))
			continue;
		if (anchored)
			buf_put_u8(&out, '/');
		add_name(&out, name,
		    quote_brackets ||
			(exact_names && is_wholly_bracketed(name)));
	}
	if (out.len == 0)
		return fail(e->error, "it names nothing; \"**\" is everything");
	if ((fault = wild_fault(buf_span(&out))) != NULL)
		return fail(e->error, "%s", fault);
	if (directory)
		buf_put_u8(&out, '/');
	strlist_add(e->patterns, buf_cstr(&out));
	return true;
}

static bool
too_complex(struct expansion *e)
{
	return fail(e->error,
	    "its braces make more than %d patterns or %zu bytes; use wildcards",
	    MAX_PATTERNS, MAX_BYTES);
}

static bool
add_plain(struct expansion *e, const char *text)
{
	e->bytes += strlen(text);
	if (++e->count > MAX_PATTERNS || e->bytes > MAX_BYTES)
		return too_complex(e);
	if (!add_reading(e, text, false))
		return false;
	return !(e->flags & GLOB_BRACKET_NAMES) || strchr(text, '[') == NULL ||
	    add_reading(e, text, true);
}

/* No group starts before `from`. As in the shell, {a} is not a group. */
static bool
expand(struct expansion *e, const char *text, size_t from)
{
	const char *open = text + from, *close;

	while (*open != '\0' && (*open != '{' || *choice_end(open + 1) == '}'))
		open = skip_item(open);
	if (*open == '\0')
		return add_plain(e, text);
	for (close = open; *close != '}';)
		if (*(close = choice_end(close + 1)) == '\0')
			return fail(e->error,
			    "a \"{\" is not closed; write \"\\{\" for the character itself");
	if (++e->groups > MAX_GROUPS)
		return too_complex(e);
	for (const char *p = open; p != close;) {
		const char *choice = p + 1;
		autofree char *chosen = NULL;

		p = choice_end(choice);
		chosen = xasprintf("%.*s%.*s%s", (int)(open - text), text,
		    (int)(p - choice), choice, close + 1);
		if (!expand(e, chosen, (size_t)(open - text)))
			return false;
	}
	return true;
}

bool
glob_expand(struct strlist *patterns, const char *glob, unsigned int flags,
    struct error *error)
{
	struct expansion e = { patterns, flags, .error = error };

	if (strlen(glob) > LIMIT_PATTERN)
		return fail(error, "it is longer than %d bytes", LIMIT_PATTERN);
	return flags & GLOB_NO_BRACES ? add_plain(&e, glob) :
					expand(&e, glob, 0);
}
