/*
 * Agent files, which say how `jailbox run` starts each agent. They are the
 * user's or are installed beside this program; jailbox-agent(5) has the format.
 */
#ifndef JBX_BOX_RUN_AGENT_H
#define JBX_BOX_RUN_AGENT_H

#include "common/config/lines.h"

enum agent_keyword {
	AGENT_VERSION,
	AGENT_DESCRIPTION,
	AGENT_PROGRAM,
	AGENT_INSTALL,
	AGENT_LOCATION,
	AGENT_ARGUMENTS,
	AGENT_ENV,
	AGENT_PREPARE,
	AGENT_COPY,
	AGENT_OMIT,

	/* Their values are in pairs, with "" for a second that is left out. */
	AGENT_SECRET,   /* NAME=HOST[,HOST], and the variable of a base URL */
	AGENT_RELOCATE, /* a directory, and the variable that moves it */
	AGENT_LOGIN,    /* a file, and the port of the browser's callback */
	AGENT_KEYWORDS
};

/* Owns everything in it. Paths are from the home, without their "~/". */
struct agent {
	struct keyword_file file;
	bool installed; /* the file is not the user's own */
	struct strlist values[AGENT_KEYWORDS];
};

/* An unknown name is an error too. The caller frees `agent` in any case. */
must_check bool agent_load(
    struct agent *agent, const char *name, struct error *error);

/* Fill in ->values from the lines of ->file. */
must_check bool agent_parse(struct agent *agent, struct error *error);
void agent_free(struct agent *agent);

/* The value of a keyword that has only one, or NULL. */
const char *agent_value(const struct agent *agent, enum agent_keyword keyword);

/* Add the name of each agent that has a file, in order. */
void agent_names(struct strlist *names);

#endif
