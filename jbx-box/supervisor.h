/*
 * The supervisor while the box runs: it has the user's terminal, the key and
 * the log. It reads only fixed messages, from children that it takes to be
 * hostile, and passes bytes on without looking at them.
 */
#ifndef JBX_BOX_SUPERVISOR_H
#define JBX_BOX_SUPERVISOR_H

#include "jbx-box/command.h"
#include "jbx-box/journal.h"

struct box {
	struct box_plan plan;
	struct survey survey;
	struct command command;
	struct box_journal journal;
	struct child builder;
	struct child gateway; /* pid -1 with --no-net */
	int published[PUBLISHED_MAX];
};

struct outcome {
	int status;         /* the command's, or -1 */
	int signal;         /* that ended the box before its command, or 0 */
	struct error error; /* why the box failed, or empty */
};

/* Confine this process, run the command, and stop the children. */
void supervise(struct box *box, struct outcome *outcome);

/* jailbox box DIR. argv[0] is the path of jailbox(1). */
int box_main(int argc, char **argv);

#endif
