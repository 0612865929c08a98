/*
 * Files in the style of ssh_config(5): on each line a keyword, an optional "="
 * and values. jailbox-config(5) has the syntax. What the keywords mean is the
 * caller's business.
 */
#ifndef COMMON_CONFIG_LINES_H
#define COMMON_CONFIG_LINES_H

#include "common/base/strmap.h"

#define KEYWORD_FILE_MAX KIB(256)
#define KEYWORD_LINE_MAX KIB(8)

struct keyword_line {
	size_t number;
	char *keyword;
	struct strlist values; /* without their quotes */

	/* Offsets in the file's text. */
	size_t start;
	size_t keyword_start;
	size_t values_end; /* where blanks and a comment may follow */
	size_t end;        /* after the line's ending */
};

/* All zeros is an empty one. Owns everything in it. */
struct keyword_file {
	char *path;
	struct buf text;
	struct keyword_line *lines; /* those that are not blank or a comment */
	size_t count;
	size_t capacity;
};

/*
 * Read and parse the file at ->path. One that does not exist is empty, with a
 * NULL ->text.data. One that another user could change is refused.
 */
must_check bool keyword_file_load(
    struct keyword_file *file, struct error *error);

/* Fill in ->lines from ->text, afresh. */
must_check bool keyword_file_parse(
    struct keyword_file *file, struct error *error);
void keyword_file_free(struct keyword_file *file);

/* Like fail(), with "PATH, line N: " in front. */
bool keyword_fail(struct error *error, const struct keyword_file *file,
    const struct keyword_line *line, const char *fmt, ...) printf_like(4, 5);

/* Letter case and hyphens do not count: AllowHost is allow-host. */
bool keyword_is(const char *word, const char *keyword);

/* Is `word` at most a slip or two away from `keyword`? Fewer is nearer. */
#define KEYWORD_NEAR 2
size_t keyword_distance(const char *word, const char *keyword);

/* Append `value`, quoted if need be. False if no line can hold it. */
must_check bool keyword_add_value(struct buf *out, const char *value);

/* $XDG_CONFIG_HOME/jailbox, or NULL with no home. The caller frees it. */
char *config_directory(void);

#endif
