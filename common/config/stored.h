/*
 * The stored settings of jailbox-config(5): which lines of the file hold for a
 * command, and storing a command's flags there. A program notes its flags,
 * loads the file, and gives each setting to the handler of its flag. These
 * functions exit on a mistake.
 */
#ifndef COMMON_CONFIG_STORED_H
#define COMMON_CONFIG_STORED_H

#include "common/config/flags.h"
#include "common/config/lines.h"

#define STORED_VERSION "1"

/* A flag of the command line, or a line of the file. */
struct setting {
	enum option option;
	char *value;                     /* NULL for yes, no and none */
	bool off;                        /* no or none */
	const struct keyword_line *line; /* NULL for a flag */

	/* Of two settings that disagree, that of the higher rank holds. */
	unsigned int rank;
	size_t position;                  /* then the later one */
	const struct keyword_line *block; /* NULL above the first */
	const struct setting *overridden_by;
	bool needs_agent_block; /* so `run` passes it over */
};

/* Begin with ->form set and the rest zero. Owns all but ->agent. */
struct stored_settings {
	enum command_form form;
	const char *agent; /* of `jailbox run`, else NULL */
	char *project;     /* its real path */
	bool ignore;       /* --no-config */
	bool save;         /* --save */

	struct keyword_file file;
	struct setting *settings; /* once loaded, from the lowest rank */
	size_t count;
	size_t capacity;
	struct strlist agents; /* all that have a block for the project */

	/* The block of the highest rank, if it is for nothing else; or NULL. */
	const struct keyword_line *own_block;

	/* For a banner: the file and the keywords in force, or NULL. */
	char *summary;
};

void stored_note_flag(
    struct stored_settings *stored, enum option option, const char *value);

/* Read the file for the project `dir`, unless ->ignore. */
void stored_load(struct stored_settings *stored, const char *dir);

/* The part of that which follows the parsing of ->file. */
must_check bool stored_select(
    struct stored_settings *stored, struct error *error);

/*
 * Call `handle` with each line that is in force. Meanwhile every message begins
 * with the file and the line.
 */
void stored_apply(const struct stored_settings *stored,
    void (*handle)(void *arg, const struct setting *setting), void *arg);

/* With ->save, store the flags for `project`, once they are known to be good.
 */
void stored_save(const struct stored_settings *stored, const char *project);

/* The text that this would write, after stored_select(). */
void stored_rewrite(struct buf *out, const struct stored_settings *stored);
void stored_free(struct stored_settings *stored);

/* Would `high` cancel `low`, if it had the higher rank? */
bool setting_overrides(const struct setting *high, const struct setting *low);

#endif
