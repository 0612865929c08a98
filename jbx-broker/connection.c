#include "jbx-broker/connection.h"

#include <sys/socket.h>

#include <errno.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/wire/dns.h"
#include "jbx-broker/exchange.h"

#define BUFFERED_MAX KIB(64)
#define ROUNDS_MAX 16 /* before other connections get their turn */

#define HANDSHAKE_MS 30000

/* A close looks like a half-close, so only a server's silence ends the wait. */
#define HALF_CLOSED_MS 120000

/* A close with bytes unread is a reset, which could overtake the response. */
#define LINGER_MS 2000

#define PROTOCOLS "\010http/1.1"

/* One end of a connection. */
struct link {
	int fd;
	SSL *ssl;
	struct event *event;
	struct peer *peer;
	size_t sent; /* of peer->out */
	bool secured;
	bool broken; /* nothing more can be written */
	bool cut;    /* it ended without TLS's closing alert */
};

struct connection {
	struct broker *broker;
	LIST_ENTRY(connection) entry;
	struct link box;
	struct link server;
	struct exchange exchange;
	struct event *timer;
	char host[DNS_NAME_MAX + 1];
	struct error trouble; /* with the server's handshake */
	bool lingering;
};

static void
close_link(struct link *link)
{
	event_free(link->event);
	SSL_free(link->ssl);
	close(link->fd);
}

static void
finish(struct connection *conn)
{
	close_link(&conn->box);
	close_link(&conn->server);
	event_free(conn->timer);
	exchange_free(&conn->exchange);
	LIST_REMOVE(conn, entry);
	conn->broker->count--;
	free(conn);
}

static void
set_timer(struct connection *conn, unsigned int ms)
{
	const struct timeval wait = interval_ms(ms);

	evtimer_add(conn->timer, &wait);
}

/* Did the call that returned `result` only have to wait for its socket? */
static bool
must_wait(const struct link *link, int result)
{
	const int error = SSL_get_error(link->ssl, result);

	return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

/* Returns false if the handshake has failed. */
static bool
shake_hands(struct link *link)
{
	int result;

	if (link->secured)
		return true;
	ERR_clear_error();
	result = SSL_do_handshake(link->ssl);
	link->secured = result == 1;
	return link->secured || must_wait(link, result);
}

static bool
secure_box(struct connection *conn)
{
	struct link *box = &conn->box;
	BIO *socket = SSL_get_wbio(box->ssl);
	const char *reason;
	struct error why;

	if (shake_hands(box)) {
		if (SSL_get_rbio(box->ssl) == socket ||
		    BIO_ctrl_pending(SSL_get_rbio(box->ssl)) > 0)
			return true;

		/* What the gateway had read is used up. */
		BIO_up_ref(socket);
		SSL_set0_rbio(box->ssl, socket);
		return true;
	}

	/* A client that only hangs up has changed its mind, as many do. */
	if (ERR_GET_LIB(ERR_peek_error()) != ERR_LIB_SSL ||
	    (reason = ERR_reason_error_string(ERR_peek_error())) == NULL)
		return false;
	fail(&why,
	    "no TLS with a program in the box: %s; it must trust "
	    "$SSL_CERT_FILE and speak HTTP/1.1",
	    reason);
	conn->broker->report(&(struct broker_event){ BROKER_HANDSHAKE,
	    .host = span_of(conn->host), .cause = span_of(why.text) });
	return false;
}

static void
secure_server(struct connection *conn)
{
	struct link *server = &conn->server;

	if (conn->host[0] == '\0' || conn->exchange.unreachable != NULL)
		return;
	if (server->ssl == NULL &&
	    (server->ssl = tls_session(
		 conn->broker->roots, conn->host, &conn->trouble)) != NULL) {
		SSL_set_fd(server->ssl, server->fd);
		SSL_set_connect_state(server->ssl);
		SSL_set_read_ahead(server->ssl, 1);
		SSL_set_mode(server->ssl, SSL_get_mode(conn->box.ssl));
		SSL_set_alpn_protos(
		    server->ssl, (const uint8_t *)PROTOCOLS, strlen(PROTOCOLS));
	}
	if (server->ssl != NULL && shake_hands(server))
		return;
	if (server->ssl != NULL)
		tls_explain(
		    server->ssl, ERR_peek_error(), conn->host, &conn->trouble);
	conn->exchange.unreachable = conn->trouble.text;
}

/* These return whether anything has changed. */
static bool
receive(struct link *link, const struct link *other)
{
	struct peer *peer = link->peer;
	const size_t before = peer->in.len;

	if (!link->secured || peer->ended || other->peer->out.len > 0)
		return false;
	while (peer->in.len < BUFFERED_MAX && !peer->ended) {
		int n;

		ERR_clear_error();
		n = SSL_read(
		    link->ssl, buf_reserve(&peer->in, KIB(16)), (int)KIB(16));
		if (n > 0) {
			peer->in.len += (size_t)n;
		} else if (must_wait(link, n)) {
			break;
		} else {
			peer->ended = true;
			link->cut = SSL_get_error(link->ssl, n) !=
			    SSL_ERROR_ZERO_RETURN;
		}
	}
	return peer->in.len > before || peer->ended;
}

/* What a broken link cannot take is dropped: its answer may yet be read. */
static bool
transmit(struct link *link)
{
	struct buf *out = &link->peer->out;

	while (link->sent < out->len && !link->broken) {
		int n;

		ERR_clear_error();
		n = SSL_write(link->ssl, out->data + link->sent,
		    (int)(out->len - link->sent));
		if (n > 0)
			link->sent += (size_t)n;
		else if (must_wait(link, n))
			return false;
		else
			link->broken = true;
	}
	if (out->len == 0)
		return false;
	out->len = link->sent = 0;
	return true;
}

/* Returns false once the box has closed too. */
static bool
linger(struct connection *conn)
{
	static uint8_t unwanted[BUFFERED_MAX];
	ssize_t n = 1;

	if (!conn->lingering) {
		if (!conn->exchange.cut && !conn->server.cut)
			SSL_shutdown(conn->box.ssl);
		shutdown(conn->box.fd, SHUT_WR);
		set_timer(conn, LINGER_MS);
		conn->lingering = true;
	}
	for (int i = 0; i < ROUNDS_MAX && n > 0; i++)
		n = read(conn->box.fd, unwanted, sizeof(unwanted));
	return n > 0 || (n == -1 && errno == EAGAIN);
}

/* One round. Returns whether another could do more. */
static bool
move_bytes(struct connection *conn)
{
	struct exchange *exchange = &conn->exchange;
	struct link *box = &conn->box, *server = &conn->server;
	bool moved = false;

	if (!exchange->over) {
		moved |= receive(box, server);
		moved |= receive(server, box);
		exchange_advance(exchange);
		moved |= transmit(server);
	}
	moved |= transmit(box);
	if (exchange->box.ended && exchange->server.out.len == 0 &&
	    exchange->request.stage == STAGE_WEBSOCKET && !server->broken) {
		shutdown(server->fd, SHUT_WR);
		server->broken = true;
	}
	return moved;
}

/* Returns false when the connection is to be closed. */
static bool
run(struct connection *conn)
{
	const struct exchange *exchange = &conn->exchange;
	int rounds = 0;

	if (conn->lingering)
		return linger(conn);
	if (!secure_box(conn))
		return false;
	secure_server(conn);
	if (!conn->box.secured ||
	    (!conn->server.secured && exchange->unreachable == NULL))
		return true;
	while (rounds < ROUNDS_MAX && move_bytes(conn))
		rounds++;
	if (rounds == ROUNDS_MAX)
		event_active(conn->box.event, EV_READ, 0);
	if (conn->box.broken || conn->box.cut)
		return false;
	if (exchange->over && exchange->box.out.len == 0)
		return linger(conn);
	if (exchange->box.ended)
		set_timer(conn, HALF_CLOSED_MS);
	else
		evtimer_del(conn->timer);
	return true;
}

static void
on_ready(maybe_unused evutil_socket_t fd, maybe_unused short what, void *conn)
{
	if (!run(conn))
		finish(conn);
}

static void
on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct connection *conn = arg;

	if (!conn->box.secured || conn->server.secured ||
	    conn->exchange.unreachable != NULL) {
		finish(conn);
		return;
	}
	fail(&conn->trouble, "no TLS handshake with %s within %d s", conn->host,
	    HANDSHAKE_MS / 1000);
	conn->exchange.unreachable = conn->trouble.text;
	on_ready(fd, what, conn);
}

/* The name is the broker's own reading of the hello, never the gateway's. */
static int
on_server_name(SSL *ssl, maybe_unused int *alert, maybe_unused void *arg)
{
	struct connection *conn = SSL_get_app_data(ssl);
	const char *asked = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
	char name[sizeof(conn->host)];

	if (asked == NULL || !dns_name_plain(name, span_of(asked)) ||
	    (conn->host[0] != '\0' && strcmp(name, conn->host) != 0) ||
	    keyring_select(
		&conn->broker->keyring, name, conn->exchange.to.port) == 0)
		return SSL_TLSEXT_ERR_ALERT_FATAL;
	memcpy(conn->host, name, sizeof(name));
	authority_certify(&conn->broker->authority, ssl, name);
	return SSL_TLSEXT_ERR_OK;
}

static int
on_protocols(maybe_unused SSL *ssl, const uint8_t **chosen, uint8_t *len,
    const uint8_t *offered, unsigned int size, maybe_unused void *arg)
{
	return SSL_select_next_proto((uint8_t **)chosen, len,
		   (const uint8_t *)PROTOCOLS, strlen(PROTOCOLS), offered,
		   size) == OPENSSL_NPN_NEGOTIATED ?
	    SSL_TLSEXT_ERR_OK :
	    SSL_TLSEXT_ERR_NOACK;
}

/* No session is resumed, so each connection states its name afresh. */
static SSL_CTX *
make_context(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (context == NULL ||
	    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1)
		fatal("cannot start TLS; check the system's OpenSSL "
		      "configuration");
	SSL_CTX_set_options(
	    context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
#ifdef SSL_OP_IGNORE_UNEXPECTED_EOF
	/* A request's framing shows whether it is whole. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
#endif
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_mode(context,
	    SSL_MODE_ENABLE_PARTIAL_WRITE |
		SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	SSL_CTX_set_tlsext_servername_callback(context, on_server_name);
	SSL_CTX_set_alpn_select_cb(context, on_protocols, NULL);
	return context;
}

/* When room is short, those that the box has ended are taken to be closed. */
static bool
make_room(struct broker *broker)
{
	struct connection *next = LIST_FIRST(&broker->connections);

	while (broker->count >= BROKERED_MAX && next != NULL) {
		struct connection *conn = next;

		next = LIST_NEXT(conn, entry);
		if (conn->exchange.box.ended || conn->lingering)
			finish(conn);
	}
	return broker->count < BROKERED_MAX;
}

/* Events come at each change, and run() then does all that it can. */
static void
open_link(struct connection *conn, struct link *link, int fd, struct peer *peer)
{
	*link = (struct link){ fd, .peer = peer };
	link->event = xcheck(event_new(conn->broker->base, fd,
	    EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_ready, conn));
	event_add(link->event, NULL);
}

void
connection_start(struct broker *broker, int box, int server, uint16_t port,
    struct span hello)
{
	struct connection *conn;
	BIO *already_read;

	if (!make_room(broker)) {
		broker->report(&(struct broker_event){ BROKER_BUSY,
		    .cause = span_of("too many connections are open") });
		close(box);
		close(server);
		return;
	}
	if (broker->context == NULL)
		broker->context = make_context();
	conn = xcalloc(1, sizeof(*conn));
	conn->broker = broker;
	conn->exchange =
	    (struct exchange){ { conn->host, port, &broker->keyring },
		    broker->scrubber, broker->report };
	LIST_INSERT_HEAD(&broker->connections, conn, entry);
	broker->count++;
	open_link(conn, &conn->box, box, &conn->exchange.box);
	open_link(conn, &conn->server, server, &conn->exchange.server);
	conn->timer = xcheck(evtimer_new(broker->base, on_timer, conn));
	set_timer(conn, HANDSHAKE_MS);

	already_read = xcheck(BIO_new(BIO_s_mem()));
	BIO_write(already_read, hello.data, (int)hello.len);
	conn->box.ssl = xcheck(SSL_new(broker->context));
	SSL_set_bio(conn->box.ssl, already_read,
	    xcheck(BIO_new_socket(box, BIO_NOCLOSE)));
	SSL_set_app_data(conn->box.ssl, conn);
	SSL_set_accept_state(conn->box.ssl);
	on_ready(box, EV_READ, conn);
}
