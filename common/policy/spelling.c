#include "common/policy/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Each step returns the fault that it has mended in `path`, or NULL. */
struct guess {
	char *path; /* NULL once there is no telling what was meant */
	const char *home;
};

static bool
starts_with(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) == 0;
}

static bool
drop_start(char *text, const char *start)
{
	if (!starts_with(text, start))
		return false;
	memmove(text, text + strlen(start), strlen(text + strlen(start)) + 1);
	return true;
}

static bool
drop_end(char *text, const char *end)
{
	const size_t len = strlen(text), cut = strlen(end);

	if (len < cut || strcmp(text + len - cut, end) != 0)
		return false;
	text[len - cut] = '\0';
	return true;
}

static const char *
replace(struct guess *guess, char *path, const char *fault)
{
	free(guess->path);
	guess->path = path;
	return fault;
}

static const char *
mend_spaces(struct guess *guess)
{
	static const char *const spaces[] = { " ", "\t", "\r", "\n", "\u00a0",
		"\u200b", "\u202f", "\ufeff" };
	const char *fault = NULL;

	for (size_t i = 0; i < nitems(spaces);) {
		if (drop_start(guess->path, spaces[i]) ||
		    drop_end(guess->path, spaces[i])) {
			fault = "it has a space or a line break at one end";
			i = 0;
		} else {
			i++;
		}
	}
	return fault;
}

static const char *
mend_quotes(struct guess *guess)
{
	static const char *const pairs[][2] = { { "\"", "\"" }, { "'", "'" },
		{ "`", "`" }, { "\u201c", "\u201d" }, { "\u2018", "\u2019" } };

	for (size_t i = 0; i < nitems(pairs); i++) {
		if (starts_with(guess->path, pairs[i][0]) &&
		    drop_end(guess->path + strlen(pairs[i][0]), pairs[i][1])) {
			drop_start(guess->path, pairs[i][0]);
			return "the quotes are taken as part of the name";
		}
	}
	return NULL;
}

static bool
has_two_hex_digits(const char *text)
{
	return isxdigit((uint8_t)text[0]) && isxdigit((uint8_t)text[1]);
}

static const char *
mend_url(struct guess *guess)
{
	static const char fault[] = "it is a URL, not a path";
	const char *in = guess->path;
	char *out = guess->path;

	if (!drop_start(guess->path, "file://localhost") &&
	    !drop_start(guess->path, "file://"))
		return starts_with(in + strcspn(in, ":/"), "://") ?
		    replace(guess, NULL, fault) :
		    NULL;
	for (; *in != '\0'; in++) {
		if (*in == '%' && has_two_hex_digits(in + 1)) {
			*out++ = (char)strtoul(
			    (char[]){ in[1], in[2], '\0' }, NULL, 16);
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return fault;
}

/* systemd's units do have names such as a\x2db.mount. */
static const char *
mend_backslashes(struct guess *guess)
{
	const char *fault = NULL;

	for (char *at = guess->path; (at = strchr(at, '\\')) != NULL;) {
		if (at[1] == 'x' && has_two_hex_digits(at + 2)) {
			at++;
			continue;
		}
		fault = "a backslash is taken as part of the name";
		if (at[1] != '\0' && strchr(" \\'()[]&", at[1]) != NULL)
			drop_start(at, "\\");
		else
			*at = '/';
	}
	return fault;
}

static const char *
mend_drive(struct guess *guess)
{
	const char *drive = guess->path + (guess->path[0] == '/');

	return isalpha((uint8_t)drive[0]) && starts_with(drive + 1, ":/") ?
	    replace(guess, NULL, "it starts with a Windows drive") :
	    NULL;
}

/* "$id" and "~draft" are names that frameworks and editors give to files. */
static bool
is_variable(const char *name, size_t len)
{
	const size_t word = strspn(name + (len > 0), UPPER "_");

	return starts_with(name, "${") || starts_with(name, "$(") ||
	    (name[0] == '$' && word > 1 && word + 1 == len) ||
	    (name[0] == '%' && word > 1 && name[word + 1] == '%') ||
	    (name[0] == '~' && (len == 1 || name[len] == '/'));
}

static const char *
mend_variable(struct guess *guess)
{
	static const char *const homes[] = { "~", "$HOME", "${HOME}",
		"${env:HOME}", "${userHome}" };
	const size_t len = strcspn(guess->path, "/");
	const char *fault = guess->path[0] == '~' ?
	    "\"~\" is not expanded here" :
	    "variables are not expanded here";

	for (size_t i = 0; i < nitems(homes) && guess->home != NULL; i++)
		if (span_equal(SPAN(guess->path, len), span_of(homes[i])))
			return replace(guess,
			    xasprintf("%s%s", guess->home, guess->path + len),
			    fault);
	return is_variable(guess->path, len) ? replace(guess, NULL, fault) :
					       NULL;
}

/* As compilers and code hosts cite a place: a.c:12:3, a.c#L12-L20. */
static const char *
mend_line_number(struct guess *guess)
{
	char *at = strrchr(guess->path, '.');

	if (at == NULL || !isalpha((uint8_t)at[1]))
		return NULL;
	for (at++; isalnum((uint8_t)*at);)
		at++;
	if ((at[0] != ':' && !starts_with(at, "#L")) ||
	    strpbrk(at, DIGITS) == NULL ||
	    at[1 + strspn(at + 1, DIGITS ":-L")] != '\0')
		return NULL;
	*at = '\0';
	return "a line number is taken as part of the name";
}

const char *
spelling_fault(const char *path, const char *home, struct buf *meant)
{
	static const char *(*const steps[])(struct guess *) = { mend_spaces,
		mend_quotes, mend_url, mend_backslashes, mend_drive,
		mend_variable, mend_line_number };
	struct guess guess = { xstrdup(path), home };
	const char *first = NULL;

	for (size_t i = 0; i < nitems(steps) && guess.path != NULL; i++) {
		const char *fault = steps[i](&guess);

		if (first == NULL || guess.path == NULL)
			first = fault;
	}
	if (first != NULL && guess.path != NULL)
		buf_add_str(meant, guess.path);
	free(guess.path);
	return first;
}
