/* The Project and Agent lines of jailbox-config(5), which begin its blocks. */
#ifndef COMMON_CONFIG_BLOCKS_H
#define COMMON_CONFIG_BLOCKS_H

#include "common/config/lines.h"

/* From the least specific to the most. */
enum project_match {
	MATCH_NONE,
	MATCH_ANY,
	MATCH_PATTERN,
	MATCH_EXACT
};

struct block {
	enum project_match match;
	size_t patterns;
	struct strlist agents; /* empty if it is for every command */
};

bool begins_block(const struct keyword_line *line);

/* Match such a line against `project`, a real path. Free ->agents after. */
must_check bool block_read(struct block *block, const struct keyword_line *line,
    const char *project, struct error *error);

/* Replace a leading "~". NULL unless the result is absolute; else free it. */
char *expand_home(const char *path);

/* The reverse, for the caller to free. */
char *abbreviate_home(const char *path);

#endif
