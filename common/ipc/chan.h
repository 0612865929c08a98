/* Messages over a socket, for a process with an event loop. Never blocks. */
#ifndef COMMON_IPC_CHAN_H
#define COMMON_IPC_CHAN_H

#include "common/ipc/msg.h"

struct chan;
struct event_base;

struct chan_ops {
	/* May keep the body with buf_move(). */
	void (*message)(void *arg, struct msg *msg);

	/*
	 * Nothing more will arrive. `violation` is NULL if the peer just went
	 * away, and otherwise says how it broke the framing.
	 */
	void (*closed)(void *arg, const char *violation);

	/* Optional: a queue that had backed up is empty again. */
	void (*drained)(void *arg);
};

/* Takes over `fd`. */
struct chan *chan_new(struct event_base *base, int fd,
    const struct protocol *protocol, const struct chan_ops *ops, void *arg);

/* Closes the socket. Safe within a callback, and on NULL. */
void chan_free(struct chan *chan);

/*
 * Queue a message, taking the contents of `body`, which may be NULL. No
 * callback runs from here. The caller bounds the queue with chan_queued().
 */
void chan_send(struct chan *chan, uint32_t type, uint32_t id, struct buf *body);

/* The same with a tail, of which only what has to wait is copied. */
void chan_send_with(struct chan *chan, uint32_t type, uint32_t id,
    struct buf *body, struct span tail);
size_t chan_queued(const struct chan *chan);

/* Stop or resume reading from the socket, to push back on the peer. */
void chan_hold(struct chan *chan, bool held);

#endif
