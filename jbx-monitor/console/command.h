/* What the buyer can type: one table for parsing it and for `help`. */
#ifndef JBX_MONITOR_CONSOLE_COMMAND_H
#define JBX_MONITOR_CONSOLE_COMMAND_H

#include "jbx-monitor/console/console.h"

/* When a command can be given. */
enum context {
	CONTEXT_PRESCAN = 1 << 0,
	CONTEXT_SESSION = 1 << 1,
	CONTEXT_WRITE = 1 << 2 /* in a session, while a write waits */
};

enum action {
	ACTION_NONE,
	ACTION_COMMAND, /* for the monitor */
	ACTION_ANSWER,  /* for the monitor, once its question is shown */
	ACTION_HELP,
	ACTION_LIFT, /* command.amount is a finding's number */
	ACTION_LIST,
	ACTION_QUEUE,
	ACTION_SPLIT, /* like an answer, once the question is shown */
	ACTION_VIEW
};

struct order {
	enum action action;
	struct command command; /* its text points into the line */
};

/* Parse `line`, changing it, as typed in one of the `contexts`. */
must_check bool order_parse(struct order *order, char *line,
    unsigned int contexts, struct error *error);

/* Where the path starts in a line whose command takes one, else 0. */
size_t order_path_start(const char *line, enum command_kind *kind);

/* Would the path lose something at its ends if it were typed as it is? */
bool path_needs_quotes(const char *path);

/* The commands that Tab offers. None of them approves anything. */
void order_names(struct strlist *names, unsigned int contexts);

/* Paint a line for each command of `context`, each with its newline. */
void order_help(struct buf *out, enum context context);

/* Where the explanations start in those lines. */
#define HELP_COLUMN 23

#endif
