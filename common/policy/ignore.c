#include "common/policy/ignore.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/policy/glob.h"
#include "common/text/utf8.h"

#define HIDING (GLOB_ANY_CASE | GLOB_BRACKET_NAMES)

/*
 * The last rule that matches decides, so a rule's rank is twice its line
 * number, and one more if it is a "!" rule.
 */
struct ignore {
	struct glob *rules;
	struct buf text;
	struct cursor rest; /* of the text, not yet compiled */
	size_t lines;       /* compiled so far */
	bool any_case;
};

/* Drop the spaces that end `rule`, unless a backslash quotes them. */
static void
trim_as_git(char *rule)
{
	char *end = rule;

	for (char *p = rule; *p != '\0'; p++) {
		if (*p == '\\' && p[1] != '\0')
			end = ++p + 1;
		else if (*p != ' ')
			end = p + 1;
	}
	*end = '\0';
}

/* Take a character, giving a pasted space or quote as the one on the keyboard.
 */
static char
take_as_typed(char **text)
{
	utf8proc_int32_t c;
	const utf8proc_ssize_t len = utf8proc_iterate(
	    (const uint8_t *)*text, (utf8proc_ssize_t)strnlen(*text, 4), &c);

	*text += len > 0 ? len : 1;
	if (c == '\t' || utf8proc_category(c) == UTF8PROC_CATEGORY_ZS)
		return ' ';
	if (c >= 0x2018 && c <= 0x201f)
		return c < 0x201c ? '\'' : '"';
	return '\0';
}

static char *
trim_blanks(char *rule)
{
	char *start = NULL, *end = rule;

	for (char *p = rule; *p != '\0';) {
		char *const here = p;

		if (take_as_typed(&p) == ' ')
			continue;
		start = start != NULL ? start : here;
		end = p;
	}
	*end = '\0';
	return start != NULL ? start : rule;
}

/* Put typed spaces and quotes in place of those of a word processor. */
static void
retype(char *rule)
{
	char *out = rule;

	while (*rule != '\0') {
		const char *here = rule;
		const char typed = take_as_typed(&rule);

		if (typed != '\0' && *here != '\t')
			*out++ = typed;
		else
			while (here < rule)
				*out++ = *here++;
	}
	*out = '\0';
}

static char *
drop_comment(char *rule)
{
	for (char *p = rule; *p != '\0'; p++)
		if ((*p == ' ' || *p == '\t') && p[1] == '#')
			p[1] = '\0';
	return trim_blanks(rule);
}

static char *
drop_quotes(char *rule)
{
	const size_t len = strlen(rule);

	if (len < 2 || strchr("\"'", rule[0]) == NULL ||
	    rule[len - 1] != rule[0])
		return rule;
	rule[len - 1] = '\0';
	return rule + 1;
}

/* In a Windows path, a backslash comes before what needs no quoting. */
static char *
turn_backslashes(char *rule)
{
	for (char *p = rule; *p != '\0'; p++)
		if (*p == '\\' && strchr("\\[]{}#! ", p[1]) == NULL)
			*p = '/';
	return rule;
}

/* Corrections of common mistakes in a rule, each applied after the last. */
static char *(*const readings[])(char *) = {
	trim_blanks,
	drop_comment,
	drop_quotes,
	turn_backslashes,
};

/* Add `rule`, which this changes, in every reading that makes sense. */
static bool
add_hiding(struct glob *rules, char *rule, size_t rank, struct error *error)
{
	autofree char *added = xstrdup(rule);
	struct error unused;

	if (!glob_add(rules, rule, HIDING | GLOB_NO_BRACES, rank, error))
		return false;
	for (size_t i = 0; i < nitems(readings); i++) {
		rule = readings[i](rule);
		if (strcmp(rule, added) != 0 &&
		    glob_add(
			rules, rule, HIDING | GLOB_NO_BRACES, rank, &unused))
			memcpy(added, rule, strlen(rule) + 1);
	}
	return strchr(rule, '{') == NULL || strchr(rule, ',') == NULL ||
	    glob_add(rules, rule, HIDING, rank, error);
}

static bool
add_line(struct glob *rules, struct span line, size_t number, bool any_case,
    struct error *error)
{
	autofree char *text = xstrndup((const char *)line.data, line.len);
	const bool negated = text[0] == '!';
	char *rule = text + negated;

	if (strlen(text) != line.len)
		return fail(error, "it holds a NUL byte; save it as UTF-8");
	trim_as_git(rule);
	if (text[0] == '#' || rule[0] == '\0')
		return true;
	if (any_case && !negated) {
		autofree char *typed = xstrdup(rule);
		bool pasted;

		retype(typed);
		pasted = strcmp(typed, rule) != 0;
		if (typed[strspn(typed, " \t")] == '#')
			return true;
		return add_hiding(rules, rule, 2 * number, error) &&
		    (!pasted || add_hiding(rules, typed, 2 * number, error));
	}

	/* Git compares these with paths that never have such a name. */
	if (strncmp(rule, "./", 2) == 0 || strstr(rule, "/./") != NULL ||
	    strstr(rule, "//") != NULL)
		return true;
	return glob_add(
	    rules, rule, GLOB_NO_BRACES, 2 * number + negated, error);
}

/* Take a line, without its LF, CRLF or, if `lone_cr`, CR. */
static struct span
take_line(struct cursor *in, bool lone_cr)
{
	const struct span rest = in->rest;
	size_t len = 0, end = 0;

	for (; len < rest.len && end == 0; len++) {
		const bool last = len + 1 == rest.len;

		if (rest.data[len] == '\r' && !last &&
		    rest.data[len + 1] == '\n')
			end = 2;
		else if (rest.data[len] == '\n' ||
		    (rest.data[len] == '\r' && (lone_cr || last)))
			end = 1;
	}
	len -= end > 0;
	cursor_raw(in, len + end);
	return SPAN(rest.data, len);
}

/* The most that compiling a line can cost. Braces make up to 256 patterns. */
static uint64_t
steps_for(struct span line)
{
	const uint64_t len = line.len + 32;
	const bool braces =
	    line.len > 0 && memchr(line.data, '{', line.len) != NULL;

	return len * len + (braces ? 256000 : 0);
}

struct ignore *
ignore_new(struct span text, bool any_case)
{
	struct ignore *ignore = xmalloc(sizeof(*ignore));

	*ignore = (struct ignore){ glob_new(), .any_case = any_case };
	buf_add_span(&ignore->text, text);
	ignore->rest = cursor_over(buf_span(&ignore->text));
	return ignore;
}

bool
ignore_compile(
    struct ignore *ignore, struct budget *budget, struct error *error)
{
	error->text[0] = '\0';
	while (cursor_more(&ignore->rest) && !budget_ran_out(budget)) {
		struct span line = take_line(&ignore->rest, ignore->any_case);
		const size_t number = ++ignore->lines;
		struct error why;

		/* Joining files leaves a mark at the start of a later line. */
		if (number == 1 || ignore->any_case)
			line = without_bom(line);
		budget_spend(budget, steps_for(line));
		if (!add_line(
			ignore->rules, line, number, ignore->any_case, &why) &&
		    error->text[0] == '\0')
			fail(error, "line %zu: %s", number, why.text);
	}
	return error->text[0] == '\0';
}

bool
ignore_is_compiled(const struct ignore *ignore)
{
	return !cursor_more(&ignore->rest);
}

struct span
ignore_text(const struct ignore *ignore)
{
	return buf_span(&ignore->text);
}

struct ignore *
ignore_parse(struct span text, bool any_case, struct error *error)
{
	struct ignore *ignore = ignore_new(text, any_case);

	ignore_compile(ignore, NULL, error);
	return ignore;
}

void
ignore_free(struct ignore *ignore)
{
	if (ignore == NULL)
		return;
	glob_free(ignore->rules);
	buf_free(&ignore->text);
	free(ignore);
}

enum ignore_match
ignore_match_spelling(const struct ignore *ignore, const struct spelling *path,
    bool directory, struct budget *budget)
{
	const size_t rank = glob_rank(ignore->rules, path, directory, budget);

	if (rank == 0)
		return IGNORE_SILENT;
	return rank % 2 == 0 ? IGNORE_YES : IGNORE_NO;
}

enum ignore_match
ignore_match(const struct ignore *ignore, const char *path, bool directory)
{
	autoforms struct forms forms = { 0 };
	struct spelling spelling;

	forms_add(&forms, span_of(path));
	spelling = forms_spelling(&forms);
	return ignore_match_spelling(ignore, &spelling, directory, NULL);
}
