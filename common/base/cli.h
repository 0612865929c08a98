/* Command lines from a table of flags, which also gives the --help text. */
#ifndef COMMON_BASE_CLI_H
#define COMMON_BASE_CLI_H

#include "common/base/util.h"

struct flag {
	const char *name;  /* without the dashes; NULL ends the table */
	const char *value; /* what to call it; in [brackets] if optional */
	const char *help;
};

struct cli {
	const char *usage; /* all that --help prints above the flags */
	const struct flag *flags;
	int argc;
	char **argv;

	/* Set by cli_next(). */
	char *value;
	int position;
	bool flags_ended;
};

#define CLI_END (-1)
#define CLI_OPERAND (-2)

/*
 * Return the index of the next flag, CLI_OPERAND or CLI_END, leaving the value
 * or the operand in ->value. Flags and operands may mix until "--". Names are
 * never abbreviated. Exits on --help, on --version and on a mistake.
 */
int cli_next(struct cli *cli);

/* Copy ->value for the caller to free, and wipe it from what ps(1) shows. */
char *cli_take_secret(struct cli *cli);

#endif
