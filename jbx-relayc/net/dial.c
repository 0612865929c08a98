#include "jbx-relayc/net/dial.h"

#include <sys/socket.h>

#include <netinet/tcp.h>

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/wire/http.h"
#include "common/wire/tls.h"
#include "jbx-relayc/net/proxy.h"
#include "jbx-relayc/net/resolver.h"

/* How long one address has to itself before the next joins in (RFC 8305). */
#define HEAD_START_MS 250

/* One address, on its way from TCP through the tunnel to TLS. */
struct attempt {
	struct dial *dial;
	int fd; /* -1 once the stream owns it */
	struct event *connected;
	struct bufferevent *stream;
};

struct dial {
	struct net *net;
	struct url url;
	struct proxy proxy;
	bool proxied;
	struct lookup *lookup;
	struct addresses addresses;
	struct attempt attempts[RESOLVER_MAX_ADDRESSES];
	size_t started;
	size_t failed;
	struct event *next;
	struct event *deadline;
	struct error error;
	bool answered; /* the error comes from a peer, and so says most */
	void (*done)(void *, struct bufferevent *, const char *);
	void *arg;
};

static void start_next(struct dial *dial);

/* The host that the socket goes to. */
static const struct url *
first_hop(const struct dial *dial)
{
	return dial->proxied ? &dial->proxy.url : &dial->url;
}

static void
attempt_clear(struct attempt *attempt)
{
	if (attempt->connected != NULL)
		event_free(attempt->connected);
	if (attempt->stream != NULL)
		bufferevent_free(attempt->stream);
	if (attempt->fd != -1)
		close(attempt->fd);
	*attempt = (struct attempt){ .dial = attempt->dial, .fd = -1 };
}

void
dial_cancel(struct dial *dial)
{
	if (dial == NULL)
		return;
	lookup_cancel(dial->lookup);
	for (size_t i = 0; i < dial->started; i++)
		attempt_clear(&dial->attempts[i]);
	event_free(dial->next);
	event_free(dial->deadline);
	free(dial);
}

static void
finish(struct dial *dial, struct bufferevent *stream)
{
	dial->done(dial->arg, stream, stream == NULL ? dial->error.text : NULL);
	dial_cancel(dial);
}

static void
note_unreachable(struct dial *dial, const char *why)
{
	if (dial->answered)
		return;
	fail(&dial->error, "cannot reach %s%s: %s; check %s and the network",
	    dial->proxied ? "the proxy " : "", first_hop(dial)->authority, why,
	    dial->proxied ? "HTTPS_PROXY" : "the URL");
}

static void
attempt_failed(struct attempt *attempt)
{
	struct dial *dial = attempt->dial;

	attempt_clear(attempt);
	if (++dial->failed == dial->addresses.count)
		finish(dial, NULL);
	else
		start_next(dial);
}

static void
attempt_won(struct attempt *attempt)
{
	struct bufferevent *stream = attempt->stream;

	attempt->stream = NULL;
	bufferevent_setcb(stream, NULL, NULL, NULL, NULL);
	finish(attempt->dial, stream);
}

static void
on_handshake(struct bufferevent *stream, short what, void *arg)
{
	struct attempt *attempt = arg;
	struct dial *dial = attempt->dial;

	if (what & BEV_EVENT_CONNECTED) {
		attempt_won(attempt);
		return;
	}
	tls_explain(bufferevent_openssl_get_ssl(stream),
	    bufferevent_get_openssl_error(stream), dial->url.authority,
	    &dial->error);
	dial->answered = true;
	attempt_failed(attempt);
}

static void
start_tls(struct attempt *attempt)
{
	struct dial *dial = attempt->dial;
	SSL *ssl = tls_session(dial->net->tls, dial->url.host, &dial->error);

	if (ssl == NULL) {
		finish(dial, NULL);
		return;
	}
	attempt->stream =
	    xcheck(bufferevent_openssl_socket_new(dial->net->base, attempt->fd,
		ssl, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE));
	attempt->fd = -1;
	bufferevent_setcb(attempt->stream, NULL, NULL, on_handshake, attempt);
}

static void
tunnel_failed(struct attempt *attempt, const char *why)
{
	struct dial *dial = attempt->dial;

	fail(&dial->error, "the proxy %s gave no tunnel to %s: %s",
	    dial->proxy.url.authority, dial->url.authority, why);
	dial->answered = true;
	attempt_failed(attempt);
}

static void
on_tunnel_closed(
    maybe_unused struct bufferevent *stream, maybe_unused short what, void *arg)
{
	tunnel_failed(arg, "it closed the connection; check HTTPS_PROXY");
}

static void
on_tunnel_reply(struct bufferevent *stream, void *arg)
{
	struct attempt *attempt = arg;
	struct evbuffer *in = bufferevent_get_input(stream);
	struct http_head head;
	const enum http_progress progress = http_parse_response(
	    &head, SPAN(evbuffer_pullup(in, -1), evbuffer_get_length(in)));

	if (progress == HTTP_INCOMPLETE)
		return;
	if (progress != HTTP_COMPLETE) {
		tunnel_failed(
		    attempt, "it does not speak HTTP; check HTTPS_PROXY");
	} else if (head.status / 100 != 2) {
		autofree char *why = xasprintf("HTTP %u; %s", head.status,
		    head.status == 407 ?
			"check the user name and password in HTTPS_PROXY" :
			"check the URL, or list its host in NO_PROXY");

		tunnel_failed(attempt, why);
	} else {
		bufferevent_disable(stream, EV_READ | EV_WRITE);
		bufferevent_free(stream);
		attempt->stream = NULL;
		start_tls(attempt);
	}
}

static void
start_tunnel(struct attempt *attempt)
{
	const struct dial *dial = attempt->dial;
	autobuf struct buf request = { 0 };

	attempt->stream =
	    xcheck(bufferevent_socket_new(dial->net->base, attempt->fd, 0));
	bufferevent_setcb(
	    attempt->stream, on_tunnel_reply, NULL, on_tunnel_closed, attempt);
	proxy_put_connect(&request, &dial->proxy, &dial->url);
	bufferevent_write(attempt->stream, request.data, request.len);
	bufferevent_enable(attempt->stream, EV_READ);
}

static void
on_connected(evutil_socket_t fd, maybe_unused short what, void *arg)
{
	struct attempt *attempt = arg;
	struct dial *dial = attempt->dial;
	int error = 0;
	socklen_t len = sizeof(error);

	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &len) == -1)
		error = errno;
	if (error != 0) {
		note_unreachable(dial, strerror(error));
		attempt_failed(attempt);
	} else if (dial->proxied) {
		start_tunnel(attempt);
	} else if (dial->url.tls) {
		start_tls(attempt);
	} else {
		attempt->stream = xcheck(bufferevent_socket_new(
		    dial->net->base, fd, BEV_OPT_CLOSE_ON_FREE));
		attempt->fd = -1;
		attempt_won(attempt);
	}
}

static bool
start_connect(struct attempt *attempt, union address address)
{
	struct dial *dial = attempt->dial;
	const socklen_t len =
	    address_with_port(&address, first_hop(dial)->port);
	const int on = 1;

	if (!dial->url.tls && !address_is_loopback(&address))
		return fail(&dial->error,
		    "refusing plain http:// to %s, which is not loopback; use https://",
		    dial->url.authority);
	attempt->fd = socket(address.any.sa_family,
	    SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (attempt->fd == -1 ||
	    (connect(attempt->fd, &address.any, len) == -1 &&
		errno != EINPROGRESS)) {
		note_unreachable(dial, strerror(errno));
		return false;
	}
	setsockopt(attempt->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	attempt->connected = xcheck(event_new(
	    dial->net->base, attempt->fd, EV_WRITE, on_connected, attempt));
	event_add(attempt->connected, NULL);
	return true;
}

static void
start_next(struct dial *dial)
{
	const struct timeval head_start = interval_ms(HEAD_START_MS);

	while (dial->started < dial->addresses.count) {
		const size_t i = dial->started++;
		struct attempt *attempt = &dial->attempts[i];

		*attempt = (struct attempt){ .dial = dial, .fd = -1 };
		if (start_connect(attempt, dial->addresses.items[i])) {
			evtimer_add(dial->next, &head_start);
			return;
		}
		attempt_clear(attempt);
		dial->failed++;
	}
	if (dial->failed == dial->addresses.count)
		finish(dial, NULL);
}

static void
on_next(maybe_unused int fd, maybe_unused short what, void *arg)
{
	start_next(arg);
}

static void
on_resolved(void *arg, const struct addresses *found, const char *why)
{
	struct dial *dial = arg;

	dial->lookup = NULL;
	dial->addresses = *found;
	if (found->count == 0)
		note_unreachable(dial, why);
	start_next(dial);
}

static void
on_deadline(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct dial *dial = arg;

	note_unreachable(dial,
	    dial->lookup != NULL ? "the name server did not answer" :
				   "no answer in time");
	finish(dial, NULL);
}

struct dial *
dial_start(struct net *net, const struct url *url, unsigned int timeout_ms,
    void (*done)(void *, struct bufferevent *, const char *), void *arg)
{
	struct dial *dial = xcalloc(1, sizeof(*dial));
	const struct timeval timeout = interval_ms(timeout_ms);
	struct error error;

	dial->net = net;
	dial->url = *url;
	dial->done = done;
	dial->arg = arg;
	dial->next = xcheck(evtimer_new(net->base, on_next, dial));
	dial->deadline = xcheck(evtimer_new(net->base, on_deadline, dial));
	dial->proxied = url->tls && net->proxy[0] != '\0' &&
	    !proxy_bypassed(url, net->no_proxy);
	if (dial->proxied && !proxy_parse(&dial->proxy, net->proxy, &error)) {
		fail(&dial->error, "bad HTTPS_PROXY: %s", error.text);

		/* With no address to try, that ends the dial. */
		event_active(dial->next, EV_TIMEOUT, 0);
		return dial;
	}
	evtimer_add(dial->deadline, &timeout);
	dial->lookup = lookup_start(
	    net->resolver, first_hop(dial)->host, on_resolved, dial);
	return dial;
}
