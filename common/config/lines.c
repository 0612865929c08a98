#include "common/config/lines.h"

#include <sys/param.h>
#include <sys/stat.h>

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "common/state/state.h"
#include "common/text/utf8.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define KEYWORD_MAX 32

bool
keyword_fail(struct error *error, const struct keyword_file *file,
    const struct keyword_line *line, const char *fmt, ...)
{
	autobuf struct buf cause = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&cause, fmt, ap);
	va_end(ap);
	return fail(error, "%s, line %zu: %s", file->path, line->number,
	    buf_cstr(&cause));
}

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *
skip_blanks(const char *p)
{
	p += strspn(p, " \t");
	while (starts_with(p, NO_BREAK_SPACE)) {
		p += strlen(NO_BREAK_SPACE);
		p += strspn(p, " \t");
	}
	return p;
}

/* U+2018 to U+201F, which a word processor puts for ' and ". */
static bool
is_curly_quote(const char *p)
{
	return starts_with(p, "\xe2\x80") && ((uint8_t)p[2] & 0xf8) == 0x98;
}

/* Is it UTF-8 with no control or invisible character? */
static bool
is_visible(struct span text)
{
	autobuf struct buf shown = { 0 };

	escape_line(&shown, text);
	return span_equal(buf_span(&shown), text);
}

/* Take a word from *p, up to a blank or `stop`. Returns the mistake, if any. */
static const char *
take_word(struct buf *word, const char **p, char stop)
{
	const char *at = *p, *close;

	for (word->len = 0; *at != '\0' && *at != stop && skip_blanks(at) == at;
	     at++) {
		if (is_curly_quote(at))
			return "a curly quote; write \" instead, or put the value between two of those";
		if (*at != '"' && *at != '\'') {
			buf_add(word, at, 1);
			continue;
		}
		if ((close = strchr(at + 1, *at)) == NULL)
			return "the closing quote is missing";
		buf_add(word, at + 1, (size_t)(close - at - 1));
		at = close;
	}
	*p = at;
	if (!is_visible(buf_span(word)))
		return "a character is invisible or is not UTF-8; type the line again, and save the file as UTF-8";
	return NULL;
}

/* Parse `text`, which has no line ending. Returns the mistake, if any. */
static const char *
parse_line(struct keyword_line *line, const char *text)
{
	autobuf struct buf word = { 0 };
	const char *p = skip_blanks(text), *mistake;

	if (*p == '\0' || *p == '#')
		return NULL;
	line->keyword_start = line->start + (size_t)(p - text);
	if ((mistake = take_word(&word, &p, '=')) != NULL)
		return mistake;
	line->keyword = xstrdup(buf_cstr(&word));
	if (*skip_blanks(p) == '=')
		p = skip_blanks(p) + 1;
	for (;;) {
		line->values_end = line->start + (size_t)(p - text);
		p = skip_blanks(p);
		if (*p == '\0' || *p == '#')
			return NULL;
		if ((mistake = take_word(&word, &p, '\0')) != NULL)
			return mistake;
		strlist_add(&line->values, buf_cstr(&word));
	}
}

static void
free_lines(struct keyword_file *file)
{
	for (size_t i = 0; i < file->count; i++) {
		free(file->lines[i].keyword);
		strlist_free(&file->lines[i].values);
	}
	file->count = 0;
}

bool
keyword_file_parse(struct keyword_file *file, struct error *error)
{
	const char *text = buf_cstr(&file->text);
	size_t at = file->text.len - without_bom(buf_span(&file->text)).len;

	free_lines(file);
	if (file->text.len > KEYWORD_FILE_MAX)
		return fail(error, "%s may have at most %zu KiB; shorten it",
		    file->path, KEYWORD_FILE_MAX / KIB(1));
	if (strlen(text) != file->text.len)
		return fail(error,
		    "%s holds NUL bytes, as UTF-16 does; save it as UTF-8",
		    file->path);
	for (size_t number = 1; text[at] != '\0'; number++) {
		const size_t len = strcspn(text + at, "\r\n");
		autofree char *copy = xstrndup(text + at, len);
		struct keyword_line line = { .number = number, .start = at };
		const char *mistake;

		if (len > KEYWORD_LINE_MAX)
			return keyword_fail(error, file, &line,
			    "a line may have at most %zu KiB",
			    KEYWORD_LINE_MAX / KIB(1));
		at += len;
		at += text[at] == '\r';
		at += text[at] == '\n';
		line.end = at;
		mistake = parse_line(&line, copy);
		if (line.keyword != NULL) {
			file->lines = xgrow(file->lines, file->count,
			    &file->capacity, sizeof(line));
			file->lines[file->count++] = line;
		}
		if (mistake != NULL)
			return keyword_fail(error, file, &line, "%s", mistake);
	}
	return true;
}

/* Many systems give each user a group of the same name, and a umask of 002. */
static bool
is_own_group(gid_t gid)
{
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrgid(gid);

	return user != NULL && group != NULL && user->pw_gid == gid &&
	    strcmp(group->gr_name, user->pw_name) == 0 &&
	    group->gr_mem[0] == NULL;
}

static bool
check_writers(const char *path, const struct stat *st, struct error *error)
{
	if (st->st_uid != geteuid() && st->st_uid != 0)
		return fail(error,
		    "%s belongs to another user; set HOME to your own home, as `sudo -H` does",
		    path);
	if ((st->st_mode & S_ISVTX) != 0 && S_ISDIR(st->st_mode))
		return true;
	if ((st->st_mode & S_IWOTH) != 0 ||
	    ((st->st_mode & S_IWGRP) != 0 && !is_own_group(st->st_gid)))
		return fail(
		    error, "other users can write %s; chmod go-w it", path);
	return true;
}

/* Whoever can write the directory of `path` can replace the file. */
static bool
check_directory(const char *path, struct error *error)
{
	autofree char *copy = xstrdup(path);
	const char *directory = dirname(copy);
	struct stat st;

	if (stat(directory, &st) == -1)
		return fail(
		    error, "cannot read %s: %s", directory, strerror(errno));
	return check_writers(directory, &st, error);
}

/* Is the directory another user's, as under HOME after su(1)? */
static bool
is_out_of_reach(const char *path)
{
	autofree char *copy = xstrdup(path);
	struct stat st;

	return lstat(dirname(copy), &st) == -1 || st.st_uid != geteuid();
}

bool
keyword_file_load(struct keyword_file *file, struct error *error)
{
	autoclose int fd =
	    open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const int cause = errno;
	autofree char *real = NULL;
	struct stat st;

	if (fd == -1 && lstat(file->path, &st) == -1 &&
	    (cause == ENOENT || cause == ENOTDIR ||
		(cause == EACCES && is_out_of_reach(file->path))))
		return true;
	if (fd == -1)
		return fail(error, "cannot read %s: %s", file->path,
		    cause == ENOENT ? "it is a link to nothing" :
				      strerror(cause));
	if (fstat(fd, &st) == -1 || !S_ISREG(st.st_mode))
		return fail(error, "%s must be a regular file", file->path);
	if (st.st_nlink > 1 && st.st_uid == geteuid() && (st.st_mode & S_IWUSR))
		return fail(error,
		    "%s has a hard link, which an agent might write; use a copy or a symbolic link",
		    file->path);
	if ((real = realpath(file->path, NULL)) == NULL ||
	    !buf_read(&file->text, fd, KEYWORD_FILE_MAX + 1))
		return fail(
		    error, "cannot read %s: %s", file->path, strerror(errno));
	return check_writers(real, &st, error) &&
	    check_directory(real, error) &&
	    check_directory(file->path, error) &&
	    keyword_file_parse(file, error);
}

void
keyword_file_free(struct keyword_file *file)
{
	free_lines(file);
	free(file->lines);
	free(file->path);
	buf_free(&file->text);
	*file = (struct keyword_file){ 0 };
}

/* In lower case, without hyphens, and cut where it is longer than any keyword.
 */
static size_t
fold(char out[static KEYWORD_MAX + 1], const char *word)
{
	size_t len = 0;

	for (; *word != '\0' && len < KEYWORD_MAX; word++)
		if (*word != '-')
			out[len++] = (char)tolower((uint8_t)*word);
	out[len] = '\0';
	return len;
}

bool
keyword_is(const char *word, const char *keyword)
{
	char a[KEYWORD_MAX + 1], b[KEYWORD_MAX + 1];

	return fold(a, word) == fold(b, keyword) && strcmp(a, b) == 0;
}

/* Levenshtein's distance, a row at a time. */
size_t
keyword_distance(const char *word, const char *keyword)
{
	char a[KEYWORD_MAX + 1], b[KEYWORD_MAX + 1];
	const size_t rows = fold(a, word), columns = fold(b, keyword);
	size_t row[KEYWORD_MAX + 1];

	for (size_t j = 0; j <= columns; j++)
		row[j] = j;
	for (size_t i = 0; i < rows; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < columns; j++) {
			const size_t replace = diagonal + (a[i] != b[j]);

			diagonal = row[j + 1];
			row[j + 1] = MIN(replace, MIN(diagonal, row[j]) + 1);
		}
	}
	return row[columns];
}

bool
keyword_add_value(struct buf *out, const char *value)
{
	bool plain = strchr("#=", value[0]) == NULL;

	for (const char *p = value; plain && *p != '\0'; p++)
		plain = skip_blanks(p) == p && !is_curly_quote(p) &&
		    *p != '"' && *p != '\'';
	if (plain) {
		buf_add_str(out, value);
	} else {
		buf_add_str(out, "\"");
		for (const char *p = value; *p != '\0'; p++)
			buf_add_span(
			    out, *p == '"' ? span_of("\"'\"'\"") : SPAN(p, 1));
		buf_add_str(out, "\"");
	}
	return is_visible(span_of(value));
}

char *
config_directory(void)
{
	const char *xdg = getenv("XDG_CONFIG_HOME"), *home;

	/* A relative path could lead into a project, and XDG forbids it. */
	if (xdg != NULL && xdg[0] == '/')
		return xasprintf("%s/jailbox", xdg);
	home = home_directory();
	return home != NULL ? xasprintf("%s/.config/jailbox", home) : NULL;
}
