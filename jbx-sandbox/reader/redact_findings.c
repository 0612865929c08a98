/*
 * Where the scanner finds one secret, there are often others that it cannot
 * tell from ordinary text: the other half of a key pair, or a short password.
 * So besides each finding this overwrites the values on and under each line
 * that names a secret, and each word that looks random. It keeps names and
 * punctuation, so that the file still parses.
 */
#include <ctype.h>

#include "jbx-sandbox/guard/filekind.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/redact.h"

#define FINDINGS_MAX 32
#define RANDOM_WORD_MIN 12

static const char *const secret_words[] = { "pass", "pwd", "secret", "token",
	"key", "auth", "cred", "salt", "private", "cookie", "session", "dsn",
	"pw", "psk" };

struct editor {
	struct buf text;
	bool bare_values; /* a value needs no quotes in this kind of file */
};

struct span
redact_next_line(struct span *rest)
{
	const uint8_t *newline = memchr(rest->data, '\n', rest->len);
	const struct span line = SPAN(rest->data,
	    newline != NULL ? (size_t)(newline - rest->data) + 1 : rest->len);

	*rest = SPAN(line.data + line.len, rest->len - line.len);
	return line;
}

/* A number stays a number. */
static void
overwrite(char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (!isspace((uint8_t)text[i]))
			text[i] = isdigit((uint8_t)text[i]) ? '1' : 'x';
}

static void
overwrite_string(char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (text[i] != '\n' && text[i] != '\r')
			text[i] = 'x';
}

void
redact_random_words(struct buf *text, size_t min)
{
	for (size_t at = 0, len; at < text->len; at += len + 1) {
		size_t digits = 0;

		for (len = 0;
		     at + len < text->len && isalnum(text->data[at + len]);
		     len++)
			digits += isdigit(text->data[at + len]) != 0;
		if (len >= min && digits > 1 && digits < len)
			overwrite_string((char *)text->data + at, len);
	}
}

/* Overwrite the string that opens at `at`, unless it is a name. Skip it. */
static char *
edit_string(char *at, bool is_value)
{
	const size_t quotes = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
	const bool one_line = quotes == 1 && *at != '`' && !is_value;
	char *const start = at + quotes;
	char *end = start, *after;

	while (*end != '\0' && strncmp(end, at, quotes) != 0 &&
	    !(one_line && *end == '\n'))
		end += end[0] == '\\' && end[1] != '\0' ? 2 : 1;
	after = *end == *at ? end + quotes : end;
	if (is_value || after[strspn(after, " ")] != ':')
		overwrite_string(start, (size_t)(end - start));
	return after;
}

/* Overwrite a value that has no quotes, up to its next blank or bracket. */
static char *
edit_word(char *at)
{
	static const char *const constants[] = { "true", "false", "null", "|",
		"|-", ">", ">-", "-", "\\" };
	const size_t len = 1 + strcspn(at + 1, " \t\r\n,]}<\"'");

	for (size_t i = 0; i < nitems(constants); i++)
		if (span_equal(SPAN(at, len), span_of(constants[i])))
			return at + len;
	overwrite(at, len);
	return at + len;
}

/* The length of the `name:`, `name =` or `<tag` that starts a line, or 0. */
static size_t
name_length(const char *line)
{
	const size_t len = strcspn(line, "=:\n\"'<");

	if (line[len] == '<')
		return strspn(line, " \t") == len ? len : 0;
	return line[len] == '=' ||
		(line[len] == ':' && isspace((uint8_t)line[len + 1])) ?
	    len + 1 :
	    0;
}

/* Overwrite a line's values. Returns the start of the next line to look at. */
static char *
edit_line(const struct editor *editor, char *at)
{
	bool in_tag = false;
	const size_t name = editor->bare_values ? name_length(at) : 0;
	char last = *(name > 0 ? &at[name - 1] : " ");

	at += name;
	while (*at != '\0' && *at != '\n') {
		const char c = *at;

		if (c == '"' || c == '\'' || c == '`') {
			at = edit_string(at,
			    editor->bare_values &&
				(last == '=' || last == ':'));
		} else if (isblank((uint8_t)last) &&
		    (c == '#' || (c == '/' && at[1] == '/'))) {
			at += strspn(at, "#/");
			overwrite(at, strcspn(at, "\n"));
			at += strcspn(at, "\n");
		} else if (!editor->bare_values || in_tag ||
		    strchr(" \t\r:,[]{}<", c) != NULL) {
			in_tag = c == '<' || (in_tag && c != '>');
			at++;
		} else {
			at = edit_word(at);
		}
		if (!isblank((uint8_t)c) || (last != '=' && last != ':'))
			last = c;
	}
	return at + (*at == '\n');
}

/* The last character of a line that is not a blank, or NUL. */
static char
last_of(const char *line)
{
	size_t len = strcspn(line, "\n");

	while (len > 0 && isspace((uint8_t)line[len - 1]))
		len--;
	return *(len > 0 ? &line[len - 1] : "");
}

/* Edit a line, and those that are indented under it or that continue it. */
static char *
edit_block(const struct editor *editor, char *line)
{
	const size_t indent = strspn(line, " \t");
	bool verbatim = false, continued;

	do {
		const char last = last_of(line);
		const size_t len = strcspn(line, "\n");

		continued = last != '\0' && strchr("\\=+(", last) != NULL;
		if (verbatim) {
			overwrite(line, len);
			line += len + (line[len] == '\n');
		} else {
			/* YAML's way to start a text of several lines. */
			verbatim = memmem(line, len, ": |", 3) != NULL ||
			    memmem(line, len, ": >", 3) != NULL;
			line = edit_line(editor, line);
		}
		line += strspn(line, "\r\n");
	} while (*line != '\0' && (continued || strspn(line, " \t") > indent));
	return line;
}

static bool
names_secret(const char *line, size_t len)
{
	autofree char *copy = xstrndup(line, len);

	for (size_t i = 0; i < nitems(secret_words); i++)
		if (strcasestr(copy, secret_words[i]) != NULL)
			return true;
	return false;
}

/*
 * A line that still has a finding once its values are gone is blanked. A key's
 * body, a list of passwords and a table go on for lines that no rule marks, so
 * they cannot be overwritten.
 */
static bool
edit_findings(struct editor *editor, const char *path)
{
	char *const text = (char *)editor->text.data;
	const bool is_table = file_role(path).syntax == SYNTAX_TABLE;
	const char *edited = NULL;
	struct secret secret;

	for (size_t n = 0;
	     secrets_find(path, buf_span(&editor->text), true, true, &secret);
	     n++) {
		char *line = text + secret.offset;

		if (n == FINDINGS_MAX || strstr(secret.rule, "private-key") ||
		    strcmp(secret.rule, "json-web-key") == 0 ||
		    strcmp(secret.rule, PASSWORD_FILE_RULE) == 0 ||
		    strcmp(secret.rule, UNSCANNABLE_RULE) == 0 || is_table)
			return false;
		overwrite_string(line, secret.len);
		while (line > text && line[-1] != '\n')
			line--;
		if (line == edited && secret.len == 0)
			memset(line, ' ', strcspn(line, "\r\n"));
		else
			edit_block(editor, line);
		edited = line;
	}
	return edited != NULL;
}

void
redact_findings(struct buf *out, struct span text, const char *path)
{
	struct editor editor = { .bare_values =
				     file_role(path).syntax != SYNTAX_SOURCE ||
		    file_kind(path) == KIND_PAGE };
	struct secret secret;

	buf_add_span(&editor.text, text);
	if (strlen(buf_cstr(&editor.text)) == text.len &&
	    edit_findings(&editor, path)) {
		for (char *line = (char *)editor.text.data; *line != '\0';) {
			const size_t len = strcspn(line, "\n");

			line = names_secret(line, len) ?
			    edit_block(&editor, line) :
			    line + len + (line[len] == '\n');
		}
		redact_random_words(&editor.text, RANDOM_WORD_MIN);
		if (!secrets_find(
			path, buf_span(&editor.text), true, true, &secret))
			buf_add_span(out, buf_span(&editor.text));
	}
	buf_free(&editor.text);
}
