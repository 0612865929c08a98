/*
 * The file ~/.j41/config, which other programs share: NAME=VALUE lines, read as
 * people save them and changed without disturbing the rest.
 */
#ifndef JBX_MONITOR_CONFIGFILE_H
#define JBX_MONITOR_CONFIGFILE_H

#include "common/base/buf.h"

#define CONFIG_MAX KIB(64)

enum config_name {
	CONFIG_KEY,
	CONFIG_ENCRYPTION_KEY,
	CONFIG_URL,
	CONFIG_COUNT
};

/* All zeros is an empty one. Owns everything in it. */
struct config {
	char *path;
	struct buf text;            /* UTF-8, without a BOM */
	char *values[CONFIG_COUNT]; /* NULL where unset */
	bool exposed;               /* other users can read the file */
};

/* As the file spells it, and as a person would. */
const char *config_name(enum config_name name);
const char *config_label(enum config_name name);

/* Refuse a value that cannot be right, without repeating it. */
must_check bool config_check(
    enum config_name name, const char *value, struct error *error);

/* Read the user's file. One that does not exist is empty. */
must_check bool config_load(struct config *config, struct error *error);

/* Take a file's bytes as the text. */
must_check bool config_decode(
    struct config *config, struct span raw, struct error *error);

/* Fill in the values from the text. An error names the line. */
must_check bool config_parse(struct config *config, struct error *error);

/* The same, but the text may instead be bare values, one a line, in order. */
must_check bool config_parse_answers(
    struct config *config, struct error *error);

/*
 * Change the text so that it gives `name` this value, or with NULL none.
 * Returns whether it had a line for `name`.
 */
bool config_set(
    struct config *config, enum config_name name, const char *value);

/* Replace the file atomically, with mode 0600. */
must_check bool config_save(const struct config *config, struct error *error);

/* Wipes what it frees. */
void config_free(struct config *config);

/* Wipe and free a string, which may be NULL. */
void secret_free(char *secret);

#endif
