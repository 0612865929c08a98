/*
 * libevent's bufferevents read 4 KiB at a time and poll before each write,
 * which costs at least a quarter more CPU time for each 5 KB forwarded. Here
 * all connections read into one large buffer, and a write is simply tried.
 */
#include "jbx-relayd/front/conn.h"

#include <sys/socket.h>

#include <errno.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <unistd.h>

#define READ_SIZE KIB(64)

/* Written to one connection in one turn, so that the others get theirs. */
#define WRITE_SIZE MIB(1)

/* With more output waiting, a connection is not read from. */
static const size_t read_limits[] = {
	[PEER_ANONYMOUS] = KIB(64),
	[PEER_AGENT] = MIB(1),
	[PEER_BUYER] = SIZE_MAX,
};

/* With more than this, it is closed. */
#define LIMIT_BACKLOG MIB(128)

static void
mark_dirty(struct conn *conn)
{
	if (conn->dirty)
		return;
	conn->dirty = true;
	TAILQ_INSERT_TAIL(&conn->pool->dirty, conn, dirty_link);
	event_active(conn->pool->turn_end, 0, 0);
}

static struct conn_list *
list_of(const struct conn *conn)
{
	return conn->kind == PEER_ANONYMOUS ? &conn->pool->anonymous :
					      &conn->pool->authenticated;
}

/* Turn OpenSSL's result into a system call's. */
static ssize_t
tls_result(struct conn *conn, int result)
{
	const int error = SSL_get_error(conn->ssl, result);

	ERR_clear_error();
	if (result > 0)
		return result;
	conn->tls_wants_write = error == SSL_ERROR_WANT_WRITE;
	errno = error == SSL_ERROR_WANT_READ || conn->tls_wants_write ? EAGAIN :
									EPIPE;
	return -1;
}

static bool
is_transient(ssize_t n)
{
	return n == -1 && (errno == EAGAIN || errno == EINTR);
}

static void
on_readable(evutil_socket_t fd, maybe_unused short what, void *arg)
{
	static uint8_t bytes[READ_SIZE];
	struct conn *conn = arg;
	ssize_t n;

	if (conn->state == CONN_DEAD)
		return;
	if (conn->ssl != NULL && conn->state != CONN_LINGERING)
		n = tls_result(conn, SSL_read(conn->ssl, bytes, sizeof(bytes)));
	else
		n = recv(fd, bytes, sizeof(bytes), 0);
	if (n > 0 && conn->state == CONN_OPEN) {
		conn->heard = now_ms();
		conn->ops->input(conn->arg, SPAN(bytes, (size_t)n));
	} else if (n <= 0 && !is_transient(n)) {
		conn_drop(conn);
	} else if (conn->tls_wants_write) {
		mark_dirty(conn);
	}
}

static void
on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct conn *conn = arg;

	conn->stalled = false;
	conn->heard = now_ms();
	mark_dirty(conn);

	/* A handshake goes on by reading. */
	if (conn->tls_wants_write && conn_backlog(conn) == 0) {
		conn->tls_wants_write = false;
		on_readable(fd, what, conn);
	}
}

static void
on_timer(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct conn *conn = arg;

	if (conn->state == CONN_OPEN)
		conn->ops->alarm(conn->arg);
	else if (conn_draining(conn))
		conn_set_alarm(conn, conn->pool->timeout_ms);
	else
		conn_drop(conn);
}

static ssize_t
write_some(struct conn *conn)
{
	const uint8_t *data = conn->out.data + conn->sent;
	const size_t backlog = conn_backlog(conn);
	const size_t len = backlog < WRITE_SIZE ? backlog : WRITE_SIZE;

	if (conn->ssl != NULL)
		return tls_result(conn, SSL_write(conn->ssl, data, (int)len));
	return send(conn->fd, data, len, MSG_NOSIGNAL);
}

static void
flush(struct conn *conn)
{
	const size_t enough = conn->sent + WRITE_SIZE;

	while (conn_backlog(conn) > 0 && conn->sent < enough) {
		const ssize_t n = write_some(conn);

		if (n > 0)
			conn->sent += (size_t)n;
		else if (is_transient(n))
			break;
		else
			conn->state = CONN_DEAD;
		if (conn->state == CONN_DEAD)
			return;
	}
	if (conn_backlog(conn) == 0) {
		buf_free(&conn->out);
		conn->sent = 0;
	} else if (conn->sent > conn_backlog(conn)) {
		buf_consume(&conn->out, conn->sent);
		conn->sent = 0;
	}
	if (conn_backlog(conn) > 0 || conn->tls_wants_write) {
		conn->stalled = true;
		event_add(conn->writable, NULL);
	}
}

static void
detach_owner(struct conn *conn)
{
	const struct conn_ops *ops = conn->ops;

	conn->ops = NULL;
	conn->inbound = 0;
	if (ops != NULL)
		ops->closed(conn->arg);
}

static void
destroy(struct conn *conn)
{
	struct pool *pool = conn->pool;

	conn->state = CONN_DEAD;
	detach_owner(conn);
	if (conn->dirty)
		TAILQ_REMOVE(&pool->dirty, conn, dirty_link);
	TAILQ_REMOVE(list_of(conn), conn, link);
	pool->count--;
	pool->charged -= conn->charged;
	event_free(conn->readable);
	event_free(conn->writable);
	event_free(conn->timer);
	SSL_free(conn->ssl);
	close(conn->fd);
	buf_free(&conn->out);
	free(conn);
}

static void
linger(struct conn *conn)
{
	if (conn->ssl != NULL && SSL_is_init_finished(conn->ssl))
		SSL_shutdown(conn->ssl);
	ERR_clear_error();
	shutdown(conn->fd, SHUT_WR);
	conn->state = CONN_LINGERING;
}

static void
update_reading(struct conn *conn)
{
	const bool wanted = conn->state == CONN_LINGERING ||
	    (conn->state == CONN_OPEN && !conn->held &&
		conn_backlog(conn) <= read_limits[conn->kind]);

	if (wanted && !conn->reading)
		event_add(conn->readable, NULL);
	else if (!wanted && conn->reading)
		event_del(conn->readable);
	conn->reading = wanted;
}

static void
service(struct conn *conn)
{
	if (conn->woken && conn->state == CONN_OPEN) {
		conn->woken = false;
		conn->ops->input(conn->arg, span_of(""));
	}
	if (conn->state != CONN_OPEN)
		detach_owner(conn);
	if (conn->state != CONN_DEAD && !conn->stalled)
		flush(conn);
	if (conn->state == CONN_DEAD || conn_backlog(conn) > LIMIT_BACKLOG) {
		destroy(conn);
		return;
	}
	if (conn->state == CONN_FINISHING && conn_backlog(conn) == 0)
		linger(conn);
	update_reading(conn);
	conn->pool->charged -= conn->charged;
	conn->charged = conn->out.capacity + conn->inbound;
	conn->pool->charged += conn->charged;
}

static struct conn *
largest(const struct conn_list *list)
{
	struct conn *conn, *most = NULL;

	TAILQ_FOREACH (conn, list, link)
		if (most == NULL || conn->charged > most->charged)
			most = conn;
	return most;
}

/* Drop anonymous peers first, or a crowd of them could evict a session. */
static void
limit_memory(const struct pool *pool)
{
	size_t charged = pool->charged;

	for (struct conn *conn = TAILQ_FIRST(&pool->anonymous);
	     conn != NULL && charged > POOL_MEMORY;
	     conn = TAILQ_NEXT(conn, link)) {
		if (conn->charged > 0)
			conn_drop(conn);
		charged -= conn->charged;
	}
	if (charged > POOL_MEMORY)
		conn_drop(largest(&pool->authenticated));
}

static void
on_turn_end(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct pool *pool = arg;
	struct conn *conn;

	while ((conn = TAILQ_FIRST(&pool->dirty)) != NULL) {
		TAILQ_REMOVE(&pool->dirty, conn, dirty_link);
		conn->dirty = false;
		service(conn);
	}
	limit_memory(pool);
}

void
pool_init(struct pool *pool)
{
	TAILQ_INIT(&pool->anonymous);
	TAILQ_INIT(&pool->authenticated);
	TAILQ_INIT(&pool->dirty);
	pool->turn_end =
	    xcheck(event_new(pool->base, -1, 0, on_turn_end, pool));
}

void
pool_free(struct pool *pool)
{
	struct conn *conn;

	TAILQ_FOREACH (conn, &pool->authenticated, link)
		conn_drop(conn);
	TAILQ_FOREACH (conn, &pool->anonymous, link)
		conn_drop(conn);
	on_turn_end(-1, 0, pool);
	event_free(pool->turn_end);
}

struct conn *
conn_new(struct pool *pool, int fd, const union address *peer)
{
	struct event_base *base = pool->base;
	struct conn *conn = TAILQ_FIRST(&pool->anonymous);

	if (pool->count >= pool->capacity) {
		while (conn != NULL && conn->state == CONN_DEAD)
			conn = TAILQ_NEXT(conn, link);
		if (conn == NULL) {
			close(fd);
			return NULL;
		}
		conn_drop(conn);
	}
	conn = xmalloc(sizeof(*conn));
	*conn = (struct conn){ .pool = pool,
		.fd = fd,
		.peer = *peer,
		.heard = now_ms(),
		.readable = xcheck(event_new(
		    base, fd, EV_READ | EV_PERSIST, on_readable, conn)),
		.writable =
		    xcheck(event_new(base, fd, EV_WRITE, on_writable, conn)),
		.timer = xcheck(evtimer_new(base, on_timer, conn)) };
	if (pool->tls != NULL) {
		conn->ssl = xcheck(SSL_new(pool->tls));
		if (SSL_set_fd(conn->ssl, fd) != 1)
			xcheck(NULL);
		SSL_set_accept_state(conn->ssl);
	}
	TAILQ_INSERT_TAIL(&pool->anonymous, conn, link);
	pool->count++;
	mark_dirty(conn);
	return conn;
}

struct buf *
conn_output(struct conn *conn)
{
	mark_dirty(conn);
	return &conn->out;
}

size_t
conn_backlog(const struct conn *conn)
{
	return conn->out.len - conn->sent;
}

bool
conn_draining(const struct conn *conn)
{
	return conn_backlog(conn) > 0 &&
	    now_ms() - conn->heard < conn->pool->timeout_ms;
}

bool
conn_is_open(const struct conn *conn)
{
	return conn->state == CONN_OPEN;
}

void
conn_set_kind(struct conn *conn, enum peer_kind kind)
{
	TAILQ_REMOVE(list_of(conn), conn, link);
	conn->kind = kind;
	TAILQ_INSERT_TAIL(list_of(conn), conn, link);
	mark_dirty(conn);
}

void
conn_charge(struct conn *conn, size_t inbound)
{
	if (inbound != conn->inbound)
		mark_dirty(conn);
	conn->inbound = inbound;
}

void
conn_hold(struct conn *conn, bool held)
{
	if (held != conn->held)
		mark_dirty(conn);
	conn->held = held;
}

void
conn_wake(struct conn *conn)
{
	conn->woken = true;
	mark_dirty(conn);
}

void
conn_set_alarm(struct conn *conn, uint64_t ms)
{
	const struct timeval wait = interval_ms(ms);

	evtimer_add(conn->timer, &wait);
}

void
conn_finish(struct conn *conn)
{
	if (conn->state != CONN_OPEN)
		return;
	conn->state = CONN_FINISHING;
	conn_set_kind(conn, PEER_ANONYMOUS);
	conn_set_alarm(conn, conn->pool->timeout_ms);
}

void
conn_drop(struct conn *conn)
{
	conn->state = CONN_DEAD;
	mark_dirty(conn);
}
