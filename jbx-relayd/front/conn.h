/*
 * Connections, plain or TLS, in a pool that bounds their number and memory.
 *
 * Output gathers until the end of the loop's turn, and leaves in one write.
 * Only then does a connection close, so no function here calls back.
 */
#ifndef JBX_RELAYD_FRONT_CONN_H
#define JBX_RELAYD_FRONT_CONN_H

#include <sys/queue.h>

#include <openssl/ssl.h>

#include "common/base/buf.h"
#include "common/wire/address.h"

/* For all connections. Above it, anonymous ones go, and then the largest. */
#define POOL_MEMORY MIB(768)

/* Who a connection has proved to be, and so how much it is allowed. */
enum peer_kind {
	PEER_ANONYMOUS, /* the oldest gives way when the pool is full */
	PEER_AGENT,     /* not read from while much output waits for it */
	PEER_BUYER      /* always read, or both ends could wait for the other */
};

struct conn_ops {
	/* `bytes` is empty after conn_wake(). */
	void (*input)(void *arg, struct span bytes);
	void (*alarm)(void *arg);

	/* The last call. The owner must forget the connection. */
	void (*closed)(void *arg);
};

struct conn {
	const struct conn_ops *ops; /* NULL once it has no owner */
	void *arg;
	union address peer;
	uint64_t heard; /* when it last sent, or took some of a backlog */

	/* Private. */
	struct pool *pool;
	TAILQ_ENTRY(conn) link;
	TAILQ_ENTRY(conn) dirty_link;
	int fd;
	SSL *ssl;
	struct event *readable, *writable, *timer;
	struct buf out;
	size_t sent; /* of `out` */
	size_t inbound;
	size_t charged;
	enum peer_kind kind;
	enum {
		CONN_OPEN,
		CONN_FINISHING, /* sending what is left */
		CONN_LINGERING, /* discarding input, so no reset loses output */
		CONN_DEAD
	} state;
	bool dirty, held, woken, reading, stalled, tls_wants_write;
};

struct pool {
	struct event_base *base;
	SSL_CTX *tls; /* or NULL; stays the caller's */
	size_t capacity;
	uint64_t timeout_ms;

	/* Private. */
	TAILQ_HEAD(conn_list, conn) anonymous, authenticated, dirty;
	size_t count;
	size_t charged;
	struct event *turn_end;
};

/* Set the public members first. */
void pool_init(struct pool *pool);

/* Close every connection at once. */
void pool_free(struct pool *pool);

/*
 * Take over a non-blocking socket; the caller sets `ops` and `arg`. If the pool
 * is full and has no anonymous peer to drop, close it and return NULL.
 */
struct conn *conn_new(struct pool *pool, int fd, const union address *peer);

/* The buffer to append output to. */
struct buf *conn_output(struct conn *conn);
size_t conn_backlog(const struct conn *conn);

/* Is output waiting, and has the peer taken some of it lately? */
bool conn_draining(const struct conn *conn);

/* False once it is finished or dropped, though its owner is yet to be told. */
bool conn_is_open(const struct conn *conn);
void conn_set_kind(struct conn *conn, enum peer_kind kind);

/* Say how much memory the owner holds of its input. */
void conn_charge(struct conn *conn, size_t inbound);
void conn_hold(struct conn *conn, bool held);
void conn_wake(struct conn *conn);
void conn_set_alarm(struct conn *conn, uint64_t ms);

/* Close it once its output has gone, or without waiting for that. */
void conn_finish(struct conn *conn);
void conn_drop(struct conn *conn);

#endif
