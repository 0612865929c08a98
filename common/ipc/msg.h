/*
 * The framing of messages between processes. Each protocol has a table of its
 * own that lists its messages and caps their sizes.
 *
 * A message is a header (u32 type, u32 id, u32 length) and typed fields, as
 * common/base/buf.h encodes them. A reply carries its request's id; other
 * messages have id 0.
 *
 * A child has its socket at IPC_FD and a pipe to its parent as its standard
 * error. Its first message is MSG_READY, sent once it is confined. It exits
 * when the socket closes.
 */
#ifndef COMMON_IPC_MSG_H
#define COMMON_IPC_MSG_H

#include <sys/uio.h>

#include "common/base/buf.h"

/* Standard input, because gVisor carries no other descriptor in. */
#define IPC_FD 0

/* Where a child that accepts connections has its listening socket. */
#define LISTEN_FD 3

#define MSG_HEADER_SIZE 12

/* In every protocol. Its body is a u32: the enum wall bits that stand. */
#define MSG_READY 0

/* The number of a protocol's first message of its own. */
#define MSG_FIRST 1

/* Room for the paths, notes and numbers beside a message's large field. */
#define MSG_SMALL KIB(32)

struct msg_spec {
	const char *name;
	size_t max; /* of its body */
};

#define MSG_SPEC(type, max) [type] = { #type, max }

struct protocol {
	const struct msg_spec *specs; /* by type */
	uint32_t count;
};

struct msg {
	uint32_t type;
	const char *name; /* of the type */
	uint32_t id;
	struct buf body;
};

void msg_put_header(
    uint8_t header[MSG_HEADER_SIZE], uint32_t type, uint32_t id, size_t len);

/* Fill in all but the body. Fails on an unknown type or one above its cap. */
must_check bool msg_get_header(const struct protocol *protocol,
    const uint8_t header[MSG_HEADER_SIZE], struct msg *msg, size_t *len);

/*
 * A message is sent in three parts: its header, its body, and a tail that goes
 * on from the body but lies elsewhere, so that a file need not be copied.
 */
#define MSG_PARTS 3

/* Take `sent` bytes off the front. Returns whether any are left. */
bool msg_skip_sent(struct iovec parts[MSG_PARTS], size_t sent);

/* Blocking exchange, for a process with no event loop. `body` may be NULL. */
must_check bool msg_send(
    int fd, uint32_t type, uint32_t id, const struct buf *body);
must_check bool msg_send_with(int fd, uint32_t type, uint32_t id,
    const struct buf *body, struct span tail);

/* Replaces msg->body, which the caller frees. Fails at end of file too. */
must_check bool msg_receive(
    int fd, const struct protocol *protocol, struct msg *msg);

#endif
