#include "common/policy/wild.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

/* A byte that is not UTF-8 counts as a character beyond Unicode. */
#define RAW_BYTE 0x110000

/* What the budget is charged for a name, and for a byte of the pattern. */
#define NAME_STEPS 16
#define BYTE_STEPS 6

enum bracket {
	BRACKET_MISS,
	BRACKET_HIT,
	BRACKET_UNCLOSED,
	BRACKET_BAD_CLASS
};

static const struct {
	const char *name;
	int (*has)(int);
} classes[] = {
	{ "[:alnum:]", isalnum },
	{ "[:alpha:]", isalpha },
	{ "[:blank:]", isblank },
	{ "[:cntrl:]", iscntrl },
	{ "[:digit:]", isdigit },
	{ "[:graph:]", isgraph },
	{ "[:lower:]", islower },
	{ "[:print:]", isprint },
	{ "[:punct:]", ispunct },
	{ "[:space:]", isspace },
	{ "[:upper:]", isupper },
	{ "[:xdigit:]", isxdigit },
};

struct span
next_name(struct span *rest)
{
	const uint8_t *slash = memchr(rest->data, '/', rest->len);
	struct span name = *rest;

	if (slash == NULL) {
		*rest = SPAN(NULL, 0);
	} else {
		name.len = (size_t)(slash - name.data);
		*rest = SPAN(slash + 1, rest->len - name.len - 1);
	}
	return name;
}

struct span
last_name(struct span path)
{
	const uint8_t *slash = memrchr(path.data, '/', path.len);

	if (slash == NULL)
		return path;
	return SPAN(slash + 1, (size_t)(path.data + path.len - slash - 1));
}

static void
advance(struct span *text, size_t len)
{
	text->data += len;
	text->len -= len;
}

static bool
take_if(struct span *text, char c)
{
	if (text->len == 0 || text->data[0] != (uint8_t)c)
		return false;
	advance(text, 1);
	return true;
}

/* `text` is not empty. */
static int32_t
take_char(struct span *text)
{
	utf8proc_int32_t c = text->data[0];
	utf8proc_ssize_t len = 1;

	if (c >= 0x80)
		len = utf8proc_iterate(
		    text->data, (utf8proc_ssize_t)text->len, &c);
	if (len <= 0) {
		c = RAW_BYTE + text->data[0];
		len = 1;
	}
	advance(text, (size_t)len);
	return c;
}

/* A character that a backslash may quote. */
static int32_t
take_quoted(struct span *pattern)
{
	if (pattern->len > 1)
		take_if(pattern, '\\');
	return take_char(pattern);
}

/* The length of the "[:name:]" that `pattern` starts with, or 0. */
static size_t
class_length(struct span pattern)
{
	size_t len = 2;

	if (pattern.len < 4 || memcmp(pattern.data, "[:", 2) != 0)
		return 0;
	while (len < pattern.len && pattern.data[len] >= 'a' &&
	    pattern.data[len] <= 'z')
		len++;
	if (pattern.len - len < 2 || memcmp(pattern.data + len, ":]", 2) != 0)
		return 0;
	return len + 2;
}

/* Take a character, a range or a class, and test `c` against it. */
static enum bracket
take_member(struct span *pattern, int32_t c)
{
	const struct span class = SPAN(pattern->data, class_length(*pattern));
	int32_t low, high;

	if (class.len > 0) {
		advance(pattern, class.len);
		for (size_t i = 0; i < nitems(classes); i++)
			if (span_equal(class, span_of(classes[i].name)))
				return c < 0x80 && classes[i].has(c) ?
				    BRACKET_HIT :
				    BRACKET_MISS;
		return BRACKET_BAD_CLASS;
	}
	low = high = take_quoted(pattern);
	if (pattern->len > 1 && pattern->data[1] != ']' &&
	    take_if(pattern, '-'))
		high = take_quoted(pattern);
	return c == low || (c > low && c <= high) ? BRACKET_HIT : BRACKET_MISS;
}

/* Take what follows a "[", and test `c` against it. */
static enum bracket
take_bracket(struct span *pattern, int32_t c)
{
	const bool negated = take_if(pattern, '!') || take_if(pattern, '^');
	bool found = false;

	do {
		enum bracket member;

		if (pattern->len == 0)
			return BRACKET_UNCLOSED;
		if ((member = take_member(pattern, c)) == BRACKET_BAD_CLASS)
			return member;
		found |= member == BRACKET_HIT;
	} while (!take_if(pattern, ']'));
	return found != negated ? BRACKET_HIT : BRACKET_MISS;
}

const char *
wild_fault(struct span pattern)
{
	while (pattern.data != NULL) {
		for (struct span name = next_name(&pattern); name.len > 0;) {
			enum bracket bracket = BRACKET_MISS;

			if (span_equal(name, span_of("\\")))
				return "a backslash quotes nothing; separate names with \"/\"";
			if (take_if(&name, '['))
				bracket = take_bracket(&name, 0);
			else
				take_quoted(&name);
			if (bracket == BRACKET_UNCLOSED)
				return "a \"[\" is not closed; write \"\\[\" for the character itself";
			if (bracket == BRACKET_BAD_CLASS)
				return "it names an unknown character class";
		}
	}
	return NULL;
}

size_t
wild_literal_head(struct span pattern)
{
	size_t len = 0;

	while (len < pattern.len && strchr("*?[\\", pattern.data[len]) == NULL)
		len++;
	return len;
}

size_t
wild_literal_tail(struct span pattern)
{
	size_t start = pattern.len;

	while (start > 0 && strchr("*?]\\", pattern.data[start - 1]) == NULL)
		start--;

	/* The slash after "**" is not there when it stands for no name. */
	if (start > 0 && start < pattern.len && pattern.data[start] == '/')
		start++;
	return pattern.len - start;
}

struct span
wild_next_literal(struct span *pattern)
{
	struct span run = SPAN(pattern->data, 0);

	while (pattern->len > 0) {
		if (strchr("*?[\\/", pattern->data[0]) == NULL) {
			advance(pattern, 1);
			run.len++;
			continue;
		}
		if (run.len > 0)
			break;
		if (take_if(pattern, '['))
			take_bracket(pattern, 0);
		else
			take_quoted(pattern);
		run.data = pattern->data;
	}
	return run;
}

/* Take one item other than "*" off `pattern`, and test `c` against it. */
static bool
take_item(struct span *pattern, int32_t c)
{
	if (take_if(pattern, '['))
		return take_bracket(pattern, c) == BRACKET_HIT;
	return take_if(pattern, '?') || take_quoted(pattern) == c;
}

/* A mismatch goes back only to the latest "*", which bounds the time. */
static bool
name_matches(struct span pattern, struct span name, struct budget *budget)
{
	struct span after_star = { 0 }, resume = { 0 };

	if (!budget_spend(
		budget, NAME_STEPS + BYTE_STEPS * pattern.len + name.len / 8))
		return false;
	while (name.len > 0) {
		if (take_if(&pattern, '*')) {
			if (pattern.len == 0)
				return true;
			after_star = pattern;
			resume = name;
		} else if (pattern.len == 0 ||
		    !take_item(&pattern, take_char(&name))) {
			if (after_star.data == NULL ||
			    !budget_spend(budget,
				BYTE_STEPS *
				    (1 + after_star.len - pattern.len)))
				return false;
			take_char(&resume);
			pattern = after_star;
			name = resume;
		}
	}
	while (take_if(&pattern, '*'))
		continue;
	return pattern.len == 0;
}

static bool
is_globstar(struct span name)
{
	if (name.len < 2)
		return false;
	while (take_if(&name, '*'))
		continue;
	return name.len == 0;
}

/* As name_matches(), with names for characters and "**" for "*". */
bool
wild_match(struct span pattern, struct span path, struct budget *budget)
{
	struct span after_star = { 0 }, resume = { 0 };

	while (path.data != NULL && budget_spend(budget, NAME_STEPS)) {
		if (pattern.data != NULL) {
			const struct span item = next_name(&pattern);

			if (is_globstar(item)) {
				if (pattern.data == NULL)
					return true;
				after_star = pattern;
				resume = path;
				continue;
			}
			if (name_matches(item, next_name(&path), budget))
				continue;
		}
		if (resume.data == NULL)
			return false;
		next_name(&resume);
		pattern = after_star;
		path = resume;
	}
	return pattern.data == NULL;
}

bool
wild_may_match_under(
    struct span pattern, struct span dir, struct budget *budget)
{
	while (pattern.data != NULL && dir.data != NULL) {
		const struct span item = next_name(&pattern);

		if (is_globstar(item))
			return true;
		if (!name_matches(item, next_name(&dir), budget))
			return false;
	}
	return pattern.data != NULL;
}

bool
wild_goes_through(struct span pattern, struct span dir, struct budget *budget)
{
	const struct span name = last_name(dir);

	for (struct span rest = pattern;
	     rest.data != NULL && budget_spend(budget, NAME_STEPS);) {
		const struct span item = next_name(&rest);
		const size_t len =
		    (size_t)(item.data - pattern.data) + item.len;

		if (item.data == pattern.data && is_globstar(item))
			return false;
		if (rest.data != NULL && span_equal(item, name) &&
		    wild_match(SPAN(pattern.data, len), dir, budget))
			return true;
	}
	return false;
}
