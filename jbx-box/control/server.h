/*
 * The supervisor's side of the control socket. It logs what `box exec` and
 * `box allow` ask for, and then passes it to the box's init or to the gateway.
 * A command's messages pass through unread, and its client holds the box to
 * their windows.
 */
#ifndef JBX_BOX_CONTROL_SERVER_H
#define JBX_BOX_CONTROL_SERVER_H

#include "common/ipc/chan.h"
#include "jbx-box/supervisor.h"

/* Commands of `box exec` at once, and hosts that `box allow` adds in all. */
#define EXECS_MAX 32
#define ADDED_HOSTS_MAX 1024

struct control;

/* Start to accept clients. A failure of the log breaks the loop. */
struct control *control_new(
    struct event_base *base, struct box *box, struct chan *inside);

/* Take the box's message about a client's command. False unless it is sound. */
must_check bool control_take(struct control *control, struct msg *msg);

/* Close every client's connection. Harmless on NULL. */
void control_free(struct control *control);

#endif
