/* A child as the monitor sees it: a process that may be hostile. */
#ifndef JBX_MONITOR_SESSION_PEER_H
#define JBX_MONITOR_SESSION_PEER_H

#include "common/ipc/chan.h"
#include "common/protocol/messages.h"
#include "common/spawn/spawn.h"

/* While this much waits for a peer to read it, it gets no more answers. */
#define LIMIT_BACKLOG MIB(16)

enum peer_kind {
	PEER_LOCAL,
	PEER_RELAY,
	PEER_READER,
	PEER_WRITER,
	PEER_SOVGUARD,
	PEER_DIFFER,
	PEER_COUNT
};

struct peer {
	struct session *session;
	enum peer_kind kind;
	struct child child; /* its pid is 0 unless there is one to reap */
	struct chan *chan;  /* NULL if it is not, or no longer, spoken to */
	bool ready;
	bool held;
	size_t owed; /* replies, MSG_READY among them */
	struct event *watchdog;
	struct event *stderr_event;
	struct buf stderr_text; /* not yet shown */
	size_t stderr_total;
};

/* Take over a child that has just been started. */
void peer_attach(
    struct session *s, enum peer_kind kind, const struct child *child);

/* Stop speaking to it, which tells it to exit. */
void peer_close(struct peer *peer);

/* Close it and reap it. */
void peer_stop(struct peer *peer);

/* Send, taking the contents of `body`. Does nothing to a closed peer. */
void peer_send(
    struct peer *peer, enum msg_type type, uint32_t id, struct buf *body);
void peer_send_with(struct peer *peer, enum msg_type type, uint32_t id,
    struct buf *body, struct span tail);

/* Returns the id for a message that it must answer in time. */
uint32_t peer_expect_reply(struct peer *peer);

/* Send a message that it must answer in time. Returns the new id. */
uint32_t peer_request(struct peer *peer, enum msg_type type, struct buf *body);

/* Note that one request has had its answer. */
void peer_answered(struct peer *peer);

/* Log that it broke the protocol, and end the session. */
void peer_violation(struct peer *peer, const char *what);

#endif
