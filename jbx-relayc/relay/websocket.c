#include "jbx-relayc/relay/websocket.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>

#include "common/text/jsonr.h"
#include "common/wire/ws.h"
#include "jbx-relayc/net/fetch.h"

/* Levels of unsent bytes. A heartbeat's answer has to queue behind them. */
#define CONGESTED KIB(256)
#define OVERRUN MIB(2)

struct websocket {
	struct url url;
	const struct websocket_ops *ops;
	void *arg;
	struct fetch *handshake;
	struct ws_key key;
	struct bufferevent *stream; /* these two once the handshake is done */
	struct ws *ws;
	bool held;
	bool reading; /* websocket_free() must wait */
	bool freed;
};

static size_t
unsent(const struct websocket *socket)
{
	return evbuffer_get_length(bufferevent_get_output(socket->stream));
}

static void
update_reading(struct websocket *socket)
{
	const bool wanted = !socket->held && unsent(socket) < OVERRUN;

	if (wanted == !!(bufferevent_get_enabled(socket->stream) & EV_READ))
		return;
	if (wanted)
		bufferevent_enable(socket->stream, EV_READ);
	else
		bufferevent_disable(socket->stream, EV_READ);
}

static void
on_message(void *arg, struct span text, bool cut)
{
	const struct websocket *socket = arg;

	if (!socket->freed)
		socket->ops->message(socket->arg, text, cut);
}

static void
on_pong(void *arg, uint64_t number)
{
	const struct websocket *socket = arg;

	if (!socket->freed)
		socket->ops->pong(socket->arg, number);
}

static void
on_output(void *arg, struct span bytes)
{
	const struct websocket *socket = arg;

	if (bufferevent_write(socket->stream, bytes.data, bytes.len) == -1)
		xcheck(NULL);
}

static const char *
advice_for(const struct websocket *socket, unsigned int status)
{
	if (status >= 500 || status == 429)
		return "the relay may be down or busy, so try again later";
	if (status / 100 == 3)
		return "redirects are not followed, so give the final URL";
	if (status == 400 && !socket->url.tls)
		return "check the URL, which may need https://";
	return "check the URL, and that any proxy in front lets WebSockets through";
}

static void
on_readable(struct bufferevent *stream, void *arg)
{
	struct websocket *socket = arg;
	struct evbuffer *input = bufferevent_get_input(stream);
	const size_t len = evbuffer_get_length(input);
	struct error error;
	bool open;

	socket->reading = true;
	socket->ops->heard(socket->arg);
	open = ws_feed(socket->ws, SPAN(evbuffer_pullup(input, -1), len)) ||
	    fail(&error, "%s closed the WebSocket or garbled it",
		socket->url.authority);
	evbuffer_drain(input, len);
	socket->reading = false;

	if (socket->freed)
		websocket_free(socket);
	else if (!open)
		socket->ops->closed(socket->arg, error.text);
	else
		update_reading(socket);
}

static void
on_drained(maybe_unused struct bufferevent *stream, void *arg)
{
	struct websocket *socket = arg;

	update_reading(socket);
	socket->ops->drained(socket->arg);
}

static void
on_ended(
    maybe_unused struct bufferevent *stream, maybe_unused short what, void *arg)
{
	const struct websocket *socket = arg;
	struct error error;

	fail(&error, "the connection to %s was cut", socket->url.authority);
	socket->ops->closed(socket->arg, error.text);
}

static void
on_handshake(void *arg, const struct fetch_response *response)
{
	static const struct ws_ops ops = { on_message, on_pong, on_output };
	const unsigned int status = response->head.status;
	struct websocket *socket = arg;
	struct error error;

	socket->handshake = NULL;
	socket->stream = response->stream;
	if (response->error != NULL) {
		socket->ops->closed(socket->arg, response->error);
		return;
	}
	if (!ws_upgrade_accepted(&response->head, &socket->key)) {
		fail(&error, "%s%s opened no WebSocket (HTTP %u); %s",
		    socket->url.authority, socket->url.prefix, status,
		    advice_for(socket, status));
		socket->ops->closed(socket->arg, error.text);
		return;
	}
	socket->ws = ws_new_client(JSON_LIMIT_MESSAGE, &ops, socket);
	bufferevent_setcb(
	    socket->stream, on_readable, on_drained, on_ended, socket);
	bufferevent_setwatermark(socket->stream, EV_WRITE, CONGESTED / 2, 0);
	bufferevent_set_max_single_write(socket->stream, CONGESTED);

	/* The first frames may have come with the head. */
	if (evbuffer_get_length(bufferevent_get_input(socket->stream)) > 0)
		on_readable(socket->stream, socket);
	else
		update_reading(socket);
}

struct websocket *
websocket_open(struct net *net, const struct url *url, const char *path,
    unsigned int dial_ms, const struct websocket_ops *ops, void *arg)
{
	struct websocket *socket = xmalloc(sizeof(*socket));
	const struct fetch_field fields[] = { { "Upgrade", "websocket" },
		{ "Sec-WebSocket-Key", socket->key.text },
		{ "Sec-WebSocket-Version", "13" } };

	*socket = (struct websocket){
		.url = *url, .ops = ops, .arg = arg, .key = ws_new_key()
	};
	socket->handshake = fetch_start(net,
	    &(struct fetch_request){ url, path, fields, nitems(fields),
		.timeout_ms = dial_ms, .upgrade = true },
	    on_handshake, socket);
	return socket;
}

void
websocket_free(struct websocket *socket)
{
	if (socket == NULL)
		return;
	socket->freed = true;
	if (socket->reading)
		return;
	fetch_cancel(socket->handshake);
	ws_free(socket->ws);
	if (socket->stream != NULL)
		bufferevent_free(socket->stream);
	free(socket);
}

void
websocket_send(struct websocket *socket, struct span text)
{
	ws_send(socket->ws, text);
}

void
websocket_ping(struct websocket *socket, uint64_t number)
{
	ws_ping(socket->ws, number);
}

bool
websocket_congested(const struct websocket *socket)
{
	return unsent(socket) >= CONGESTED;
}

void
websocket_hold(struct websocket *socket, bool held)
{
	socket->held = held;
	if (socket->stream != NULL)
		update_reading(socket);
}
