/*
 * One HTTP request on a connection of its own, bounded in time and size.
 * Redirects are not followed: they would carry a key to another host.
 * common/wire/http.h says why this is not libevent's client.
 */
#ifndef JBX_RELAYC_NET_FETCH_H
#define JBX_RELAYC_NET_FETCH_H

#include "common/wire/http.h"
#include "common/wire/url.h"
#include "jbx-relayc/net/net.h"

struct fetch;

struct fetch_field {
	const char *name;
	const char *value;
};

/* fetch_start() copies what it needs of this. */
struct fetch_request {
	const struct url *url;
	const char
	    *path; /* from "/", with no space; follows the URL's prefix */

	/* Beside Host, User-Agent, Connection and Content-Length. */
	const struct fetch_field *fields;
	size_t nfields;
	struct span body;
	size_t max_response;     /* bytes of body */
	unsigned int timeout_ms; /* from the lookup to the last byte */

	/*
	 * Send a GET that asks for another protocol, instead of a POST. Only
	 * the dial is timed, and the response ends with its head.
	 */
	bool upgrade;
};

/* Valid during the callback only. */
struct fetch_response {
	const char *error; /* one line; NULL if the rest is an answer */
	struct http_head head;
	struct span body;

	/* After an upgrade's head: the connection, for the callback to free. */
	struct bufferevent *stream;
};

/* Call `done` once, and never from here. The fetch is gone by then. */
struct fetch *fetch_start(struct net *net, const struct fetch_request *request,
    void (*done)(void *arg, const struct fetch_response *response), void *arg);

/* Safe on NULL. */
void fetch_cancel(struct fetch *fetch);

#endif
