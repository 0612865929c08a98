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

/* Later streams are numbered by whoever opens them: even ones by the host. */
enum {
	STREAM_STANDARD, /* input one way, output the other */
	STREAM_ERRORS,
	STREAM_FIRST_PUBLISHED,
	STREAM_FIRST_SESSION
};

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

/* May a stream be attached under `id`? */
bool mux_has_room(const struct mux *mux, uint32_t id);

/* Take a message of the peer's. False unless it is a sound one for a stream. */
must_check bool mux_take(struct mux *mux, const struct msg *msg);

#endif
