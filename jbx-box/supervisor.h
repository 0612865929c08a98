/*
 * The supervisor while the box runs: it has the user's terminal, the key and
 * the log. It reads only fixed messages, from children that it takes to be
 * hostile, and passes bytes on without looking at them.
 */
#ifndef JBX_BOX_SUPERVISOR_H
#define JBX_BOX_SUPERVISOR_H

#include "common/state/rendezvous.h"
#include "jbx-box/command.h"
#include "jbx-box/control/running.h"
#include "jbx-box/git/git.h"
#include "jbx-box/limits/limits.h"
#include "jbx-box/log.h"
#include "jbx-box/terminal.h"

struct box {
	struct box_plan plan;
	struct restrictions restrictions;
	struct box_git git;
	struct command command;
	struct command shell; /* what `box exec` runs by default */
	struct registration registration;
	struct box_log log;
	struct limiter limiter;
	struct child builder;

	/* Each has pid -1 in a box that does without it. */
	struct child gateway;
	struct child broker;
	struct child reader;
	struct child joiner;
	struct console_watch consoles; /* if there is a joiner */
	struct child finisher;

	int allow_fd; /* takes the hosts of `box allow` to the gateway, or -1 */
	int broker_fd; /* the gateway's way to the broker, until it starts */
	int published[PUBLISHED_MAX];
};

struct outcome {
	struct command_end end;
	struct error error; /* why the box failed, or empty */
};

/* Open the log, confine this process, run the box, and seal the log. */
void supervise(struct box *box, struct outcome *outcome);

/* jailbox box DIR. argv[0] is the path of jailbox(1). */
int box_main(int argc, char **argv);

#endif
