#include "jbx-relayc/relay/socket.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>

#include "common/text/jsonr.h"
#include "common/wire/ws.h"
#include "jbx-relayc/net/dial.h"

/* Levels of unsent bytes. A heartbeat's answer has to queue behind them. */
#define CONGESTED KIB(256)
#define OVERRUN MIB(2)

struct socket {
	struct url url;
	const char *path;
	const struct socket_ops *ops;
	void *arg;
	struct dial *dial;
	struct bufferevent *stream;
	struct ws_key key;
	struct ws *ws; /* NULL until the upgrade */
	bool held;
	bool reading; /* socket_free() must wait */
	bool freed;
};

static size_t
unsent(const struct socket *socket)
{
	return evbuffer_get_length(bufferevent_get_output(socket->stream));
}

static void
pace(struct socket *socket)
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
	const struct socket *socket = arg;

	if (!socket->freed)
		socket->ops->message(socket->arg, text, cut);
}

static void
on_pong(void *arg, uint64_t number)
{
	const struct socket *socket = arg;

	if (!socket->freed)
		socket->ops->pong(socket->arg, number);
}

static void
on_output(void *arg, struct span bytes)
{
	const struct socket *socket = arg;

	if (bufferevent_write(socket->stream, bytes.data, bytes.len) == -1)
		xcheck(NULL);
}

static const char *
advice_for(const struct socket *socket, unsigned int status)
{
	if (status >= 500 || status == 429)
		return "the relay may be down or busy, so try again later";
	if (status / 100 == 3)
		return "redirects are not followed, so give the final URL";
	if (status == 400 && !socket->url.tls)
		return "check the URL, which may need https://";
	return "check the URL, and that any proxy in front lets WebSockets through";
}

/* Take the answer to the upgrade off `in`, if all of it is there. */
static bool
take_upgrade(struct socket *socket, struct cursor *in, struct error *error)
{
	static const struct ws_ops ops = {
		.message = on_message, .pong = on_pong, .output = on_output
	};
	struct http_head head;
	const enum http_progress progress =
	    http_parse_response(&head, in->rest);

	if (progress == HTTP_INCOMPLETE)
		return true;
	if (progress != HTTP_COMPLETE)
		return fail(error, "%s did not answer in HTTP; check the URL",
		    socket->url.authority);
	if (!ws_upgrade_accepted(&head, &socket->key))
		return fail(error, "%s%s opened no WebSocket (HTTP %u); %s",
		    socket->url.authority, socket->url.prefix, head.status,
		    advice_for(socket, head.status));
	cursor_raw(in, head.size);
	socket->ws = ws_new_client(JSON_LIMIT_MESSAGE, &ops, socket);
	return true;
}

static void
on_readable(struct bufferevent *stream, void *arg)
{
	struct socket *socket = arg;
	struct evbuffer *input = bufferevent_get_input(stream);
	const size_t len = evbuffer_get_length(input);
	struct cursor in = cursor_over(SPAN(evbuffer_pullup(input, -1), len));
	struct error error;
	bool open;

	socket->reading = true;
	socket->ops->heard(socket->arg);
	open = socket->ws != NULL || take_upgrade(socket, &in, &error);
	if (socket->ws != NULL &&
	    !ws_feed(socket->ws, cursor_raw(&in, in.rest.len)))
		open = fail(&error, "%s closed the WebSocket or garbled it",
		    socket->url.authority);
	evbuffer_drain(input, len - in.rest.len);
	socket->reading = false;

	if (socket->freed)
		socket_free(socket);
	else if (!open)
		socket->ops->closed(socket->arg, error.text);
	else
		pace(socket);
}

static void
on_drained(struct bufferevent *stream, void *arg)
{
	struct socket *socket = arg;

	(void)stream;
	pace(socket);
	socket->ops->drained(socket->arg);
}

static void
on_ended(struct bufferevent *stream, short what, void *arg)
{
	const struct socket *socket = arg;
	struct error error;

	(void)stream;
	(void)what;
	if (socket->ws != NULL)
		fail(&error, "the connection to %s was cut",
		    socket->url.authority);
	else
		fail(&error, "%s hung up without an answer; check the URL%s",
		    socket->url.authority,
		    socket->url.tls ? "" : ", which may need https://");
	socket->ops->closed(socket->arg, error.text);
}

static void
on_dialled(void *arg, struct bufferevent *stream, const char *error)
{
	struct socket *socket = arg;
	autobuf struct buf request = { 0 };

	socket->dial = NULL;
	if (stream == NULL) {
		socket->ops->closed(socket->arg, error);
		return;
	}
	socket->stream = stream;
	socket->key = ws_new_key();
	buf_printf(&request,
	    "GET %s%s HTTP/1.1\r\nHost: %s\r\nUser-Agent: " NET_USER_AGENT
	    "\r\n",
	    socket->url.prefix, socket->path, socket->url.authority);
	ws_put_upgrade(&request, &socket->key);
	buf_add_str(&request, "\r\n");

	bufferevent_setcb(stream, on_readable, on_drained, on_ended, socket);
	bufferevent_setwatermark(stream, EV_WRITE, CONGESTED / 2, 0);
	bufferevent_set_max_single_write(stream, CONGESTED);
	on_output(socket, buf_span(&request));
	pace(socket);
}

struct socket *
socket_open(struct net *net, const struct url *url, const char *path,
    unsigned int dial_ms, const struct socket_ops *ops, void *arg)
{
	struct socket *socket = xmalloc(sizeof(*socket));

	*socket = (struct socket){
		.url = *url, .path = path, .ops = ops, .arg = arg
	};
	socket->dial = dial_start(net, url, dial_ms, on_dialled, socket);
	return socket;
}

void
socket_free(struct socket *socket)
{
	if (socket == NULL)
		return;
	socket->freed = true;
	if (socket->reading)
		return;
	dial_cancel(socket->dial);
	ws_free(socket->ws);
	if (socket->stream != NULL)
		bufferevent_free(socket->stream);
	free(socket);
}

void
socket_send(struct socket *socket, struct span text)
{
	ws_send(socket->ws, text);
}

void
socket_ping(struct socket *socket, uint64_t number)
{
	ws_ping(socket->ws, number);
}

bool
socket_congested(const struct socket *socket)
{
	return unsent(socket) >= CONGESTED;
}

void
socket_hold(struct socket *socket, bool held)
{
	socket->held = held;
	if (socket->stream != NULL)
		pace(socket);
}
