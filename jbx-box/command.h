/* What the box is to run, and how: a MSG_BOX_RUN. */
#ifndef JBX_BOX_COMMAND_H
#define JBX_BOX_COMMAND_H

#include "jbx-box/plan.h"

struct command {
	uint32_t uid;
	bool terminal;        /* for input and output */
	bool errors_together; /* on that terminal, too */
	bool session;         /* offer the way to the live session */
	bool ipv6;
	char *project; /* its path in the box */
	char *home;
	struct strlist words;
	struct strlist environment;
	struct strlist second_names; /* see view_second_names() */
	struct strlist exceptions;
};

/* A command gets a terminal if this process has one, and else pipes. */
void command_choose_streams(bool *terminal, bool *errors_together);

enum command_kind {
	COMMAND_FIRST, /* the one that the box was started for */
	COMMAND_SHELL  /* what `box exec` runs if it is given none */
};

/* For this process's standard descriptors and environment. */
void command_make(struct command *command, const struct box_plan *plan,
    enum command_kind kind);
void command_put(struct buf *out, const struct command *command);
must_check bool command_get(struct span body, struct command *command);
void command_free(struct command *command);

#endif
