/* One command in the box, as its init sees it: the process and its streams. */
#ifndef JBX_BOX_INSIDE_PROCESS_H
#define JBX_BOX_INSIDE_PROCESS_H

#include <sys/ioctl.h>
#include <sys/queue.h>

#include "jbx-box/command.h"
#include "jbx-box/mux.h"

struct process {
	LIST_ENTRY(process) link;
	uint32_t id;
	struct chan *chan;
	struct mux *mux;
	pid_t pid;    /* 0 until it starts, and -1 once it has ended */
	int terminal; /* its master side, or -1 */
	struct winsize window;
};

struct process *process_new(
    struct event_base *base, struct chan *chan, uint32_t id);

/* Sets errno on failure. */
must_check bool process_start(
    struct process *process, const struct command *command);

/* Tell the user, as the command would, that it could not be started. */
void process_report_failure(struct process *process, int cause);

/* Send its status, as wait(2) gave it, and the output that it has left. */
void process_report_exit(struct process *process, int status);

/* Take a signal, a size or a stream's message. False unless it is sound. */
must_check bool process_take(struct process *process, const struct msg *msg);

/* Send it SIGHUP if it still runs, close its streams, and free `process`. */
void process_hang_up(struct process *process);

#endif
