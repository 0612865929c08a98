/*
 * The user's end of one command in a box: this process's standard descriptors,
 * its signals, and its terminal's modes and size. The supervisor has one for
 * the first command, and `box exec` for its own. Only bytes cross to the box,
 * never a descriptor.
 */
#ifndef JBX_BOX_TERMINAL_H
#define JBX_BOX_TERMINAL_H

#include "common/ipc/chan.h"

/* The status of a command that a signal ended is this plus the signal. */
#define EXIT_SIGNALLED 128

struct terminal;

struct command_end {
	int status; /* the command's, or -1 */
	int signal; /* that made us stop waiting for the command, or 0 */
};

/* What this process should exit with. */
int command_end_status(const struct command_end *end);

/* An event loop that can watch any standard descriptor, even a plain file. */
struct event_base *terminal_event_base(void);

/*
 * Catch signals from now on. The loop is broken, with `end` filled in, once the
 * command has ended and its output is written, or a signal ends the wait.
 */
struct terminal *terminal_new(
    struct event_base *base, struct chan *chan, struct command_end *end);

/*
 * Send `run`, the body of the MSG_BOX_RUN for command `id`, and carry its
 * streams. If it is `interactive`, the user's terminal is put in raw mode.
 */
void terminal_start(
    struct terminal *terminal, uint32_t id, bool interactive, struct buf *run);

/* Take a message about the command. False unless it is a sound one. */
must_check bool terminal_take(struct terminal *terminal, const struct msg *msg);

/*
 * The channel has closed: write the output that has come, and then break the
 * loop. Returns whether the command's status and all its output had come.
 */
bool terminal_finish(struct terminal *terminal);

/* Restore the terminal, and block the signals that terminal_new() caught. */
void terminal_stop(struct terminal *terminal);

/* Only once there is one thread: the signals' handlers go with it. */
void terminal_free(struct terminal *terminal);

#endif
