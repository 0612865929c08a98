/*
 * Byte streams in and out of the box, all over the one channel that both back
 * ends have. Each direction of each has a window, so a slow reader holds up
 * only its own writer, and neither side trusts the other to bound memory.
 */
#ifndef JBX_BOX_MUX_H
#define JBX_BOX_MUX_H

#include "common/ipc/chan.h"
#include "jbx-box/protocol.h"

#define MUX_STREAMS_MAX 256
#define MUX_WINDOW KIB(256)

/* All windows full, and as much again. A peer that reads never gets here. */
#define MUX_QUEUED_MAX (2 * MUX_STREAMS_MAX * MUX_WINDOW)

/*
 * A command has two streams, counted from its id. The first command's id is 0,
 * and those of `box exec` are from STREAM_FIRST_EXEC on. Between lie the
 * sockets, numbered by whoever opens them: even ones by the host.
 */
enum {
	STREAM_STANDARD, /* input one way, output the other */
	STREAM_ERRORS,
	STREAMS_PER_COMMAND,
	STREAM_FIRST_PUBLISHED = STREAMS_PER_COMMAND,
	STREAM_FIRST_SESSION
};
#define FIRST_COMMAND 0
#define STREAM_FIRST_EXEC (UINT32_C(1) << 31)

static inline bool
stream_is_socket(uint32_t id)
{
	return id >= STREAM_FIRST_PUBLISHED && id < STREAM_FIRST_EXEC;
}

/* The id of the command that a stream belongs to. */
static inline uint32_t
stream_command(uint32_t id)
{
	return id - id % STREAMS_PER_COMMAND;
}

struct mux;

/* `ended` runs, if it is not NULL, when all that a stream brought is out. */
struct mux *mux_new(struct event_base *base, struct chan *chan,
    void (*ended)(void *arg, uint32_t id), void *arg);
void mux_free(struct mux *mux);

/*
 * Send what `source` gives, and write to `sink` what comes. Either may be -1.
 * Descriptors above 2 must not block, and are taken over. The standard ones are
 * shared with other programs, and so are left as they are.
 */
void mux_attach(struct mux *mux, uint32_t id, int source, int sink);

/* The same both ways on a socket. If that is -1, the peer's end is closed. */
void mux_attach_socket(struct mux *mux, uint32_t id, int fd);

/* Send what waits in the stream's source, and then end it: wait for no more. */
void mux_drain_source(struct mux *mux, uint32_t id);

/* Write what the stream has brought, and then end it, as on MSG_BOX_END. */
void mux_end_output(struct mux *mux, uint32_t id);

/* May a stream be attached under `id`? */
bool mux_has_room(const struct mux *mux, uint32_t id);

/* Take a message of the peer's. False unless it is a sound one for a stream. */
must_check bool mux_take(struct mux *mux, const struct msg *msg);

#endif
