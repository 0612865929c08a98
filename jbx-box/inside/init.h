/*
 * The first process in the box or in its guest. It runs the commands and
 * carries their streams. It is inside the boundary, so nothing outside trusts
 * it.
 */
#ifndef JBX_BOX_INSIDE_INIT_H
#define JBX_BOX_INSIDE_INIT_H

#include "jbx-box/command.h"

struct event_base;

/* What to do before and after the first command. Either may be NULL. */
struct init_hooks {
	void (*before)(struct event_base *base, const struct command *command);
	void (*after)(void);
};

/* Serve the supervisor at the other end of socket `fd`, until it has gone. */
_Noreturn void init_serve(struct event_base *base, int fd, uint32_t walls,
    const struct init_hooks *hooks);

/* Its arguments are the sharing_name(), and "nested" or "plain". */
int init_main(int argc, char **argv);

#endif
