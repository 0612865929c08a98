#include "jbx-sandbox/reader/literals.h"

#include <string.h>

#include "jbx-sandbox/guard/ascii.h"

#define MAX_NESTING 16
#define MIN_LENGTH 2 /* PCRE2 finds a single character well enough itself */

struct parser {
	const char *at;
	bool any_case;
	bool unsupported; /* syntax that this parser does not know */
	bool whole_line;  /* a match may depend on where the subject ends */
};

enum repeat {
	REPEAT_NONE,
	REPEAT_SOME, /* at least once */
	REPEAT_OPTIONAL
};

/* A run of plain characters, and the best choice so far in its branch. */
struct branch {
	uint8_t run[NEEDLE_MAX];
	size_t len;
	struct literals best;
};

static void parse_branches(
    struct parser *p, unsigned int depth, struct literals *out);

static bool
is_one_of(char c, const char *set)
{
	return c != '\0' && strchr(set, c) != NULL;
}

static bool
skip(struct parser *p, const char *prefix)
{
	const size_t len = strlen(prefix);

	if (strncmp(p->at, prefix, len) != 0)
		return false;
	p->at += len;
	return true;
}

static size_t
shortest(const struct literals *set)
{
	size_t len = set->count > 0 ? NEEDLE_MAX : 0;

	for (size_t i = 0; i < set->count; i++)
		if (set->needles[i].len < len)
			len = set->needles[i].len;
	return len;
}

static void
consider(struct branch *branch, const struct literals *set)
{
	if (shortest(set) > shortest(&branch->best))
		branch->best = *set;
}

static void
end_run(const struct parser *p, struct branch *branch)
{
	if (branch->len >= MIN_LENGTH) {
		struct literals set = { .count = 1 };

		needle_init(&set.needles[0], SPAN(branch->run, branch->len),
		    p->any_case);
		consider(branch, &set);
	}
	branch->len = 0;
}

static enum repeat
parse_repeat(struct parser *p)
{
	enum repeat repeat = REPEAT_OPTIONAL;

	if (*p->at == '{') {
		/* Versions of PCRE2 differ on spaces and on "{,n}". */
		const size_t len = strspn(p->at + 1, "0123456789, \t");

		if (p->at[1 + len] != '}')
			return REPEAT_NONE;
		if (is_one_of(p->at[1], "123456789"))
			repeat = REPEAT_SOME;
		p->at += 1 + len;
	} else if (*p->at == '+') {
		repeat = REPEAT_SOME;
	} else if (!is_one_of(*p->at, "*?")) {
		return REPEAT_NONE;
	}
	p->at++;
	if (skip(p, "+")) /* It could swallow the newline and not give it up. */
		p->whole_line = true;
	else
		skip(p, "?");
	/* One repeat on another, or braces that were no repeat after all. */
	if (is_one_of(*p->at, "*+?{"))
		p->unsupported = true;
	return repeat;
}

/* After a backslash. Returns the character that it stands for, or 0. */
static char
parse_escape(struct parser *p)
{
	const char c = *p->at;

	if (c == '\0' || (uint8_t)c >= 0x80 ||
	    (ascii_alnum((uint8_t)c) && !is_one_of(c, "AbBdDhHnrsStwWzZ"))) {
		p->unsupported = true;
		return 0;
	}
	p->at++;
	if (is_one_of(c, "AzZ"))
		p->whole_line = true;
	if (ascii_alnum((uint8_t)c))
		return 0;
	return c;
}

/* After "[". */
static void
parse_class(struct parser *p)
{
	skip(p, "^");
	skip(p, "]");
	while (!p->unsupported && !skip(p, "]")) {
		if (*p->at == '\0') {
			p->unsupported = true;
		} else if (skip(p, "[:")) {
			skip(p, "^");
			p->at += strspn(p->at, "abcdefghijklmnopqrstuvwxyz");
			p->unsupported = !skip(p, ":]");
		} else if (*p->at++ == '\\') {
			parse_escape(p);
		}
	}
}

/* After "(". */
static void
parse_group(struct parser *p, unsigned int depth, struct literals *out)
{
	if (depth == MAX_NESTING || (!skip(p, "?:") && is_one_of(*p->at, "?*")))
		p->unsupported = true;
	else
		parse_branches(p, depth + 1, out);
	if (!skip(p, ")"))
		p->unsupported = true;
}

/* Take one item. Returns it if it is a character that a needle can hold. */
static char
parse_item(struct parser *p, unsigned int depth, struct literals *group)
{
	const char c = *p->at++;

	if (c == '\\')
		return parse_escape(p);
	if (c == '[')
		parse_class(p);
	else if (c == '(')
		parse_group(p, depth, group);
	/* Without case, K is also the kelvin sign and S the long s. */
	else if ((uint8_t)c < 0x80 && !is_one_of(c, ".^$") &&
	    !(p->any_case && is_one_of(c, "kKsS")))
		return c;
	return 0;
}

static void
parse_branch(struct parser *p, unsigned int depth, struct branch *branch)
{
	while (!p->unsupported && *p->at != '\0' && !is_one_of(*p->at, "|)")) {
		struct literals group = { .count = 0 };
		const char c = parse_item(p, depth, &group);
		const enum repeat repeat = parse_repeat(p);

		if (repeat != REPEAT_OPTIONAL) {
			consider(branch, &group);
			if (c != 0)
				branch->run[branch->len++] = (uint8_t)c;
		}
		if (c == 0 || repeat != REPEAT_NONE ||
		    branch->len == NEEDLE_MAX)
			end_run(p, branch);
	}
	end_run(p, branch);
}

static void
parse_branches(struct parser *p, unsigned int depth, struct literals *out)
{
	bool complete = true;

	out->count = 0;
	do {
		struct branch branch = { .len = 0 };
		const struct literals *best = &branch.best;

		parse_branch(p, depth, &branch);
		if (best->count == 0 || out->count + best->count > LITERALS_MAX)
			complete = false;
		for (size_t i = 0; complete && i < best->count; i++)
			out->needles[out->count++] = best->needles[i];
	} while (!p->unsupported && skip(p, "|"));
	if (!complete)
		out->count = 0;
}

bool
literals_extract(struct literals *literals, const char *pattern, bool any_case)
{
	struct parser p = { .at = pattern, .any_case = any_case };

	if (skip(&p, "(?i)"))
		p.any_case = true;
	parse_branches(&p, 0, literals);
	if (p.unsupported || *p.at != '\0') {
		literals->count = 0;
		return false;
	}
	return !p.whole_line;
}
