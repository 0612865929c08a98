/* One WebSocket connection to a URL, from the dial to its end. */
#ifndef JBX_RELAYC_RELAY_SOCKET_H
#define JBX_RELAYC_RELAY_SOCKET_H

#include "common/wire/url.h"
#include "jbx-relayc/net/net.h"

struct websocket;

/* None of these runs from a websocket_*() call. Any may free it. */
struct websocket_ops {
	/* As in struct ws_ops. */
	void (*message)(void *arg, struct span text, bool cut);
	void (*pong)(void *arg, uint64_t number);

	/* Some bytes arrived, if only part of a message. */
	void (*heard)(void *arg);

	/* Little or nothing is waiting to be sent. */
	void (*drained)(void *arg);

	/* It never opened, or has ended. This one must free the socket. */
	void (*closed)(void *arg, const char *why);
};

/* `path` is ours, and goes after the URL's prefix. */
struct websocket *websocket_open(struct net *net, const struct url *url,
    const char *path, unsigned int dial_ms, const struct websocket_ops *ops,
    void *arg);

/* Safe on NULL. */
void websocket_free(struct websocket *socket);

/* These two only once a message has come. */
void websocket_send(struct websocket *socket, struct span text);
void websocket_ping(struct websocket *socket, uint64_t number);

/*
 * Is much waiting to be sent? If far more piles up, the peer is not read from
 * until it has caught up, so that what it provokes stays bounded.
 */
bool websocket_congested(const struct websocket *socket);

/* Stop or resume reading. */
void websocket_hold(struct websocket *socket, bool held);

#endif
