/*
 * Judging a request's head, and writing the one that the server gets. Pure.
 *
 * The head is written anew, with framing of the broker's own, so that the
 * server cannot see a request begin or end anywhere else than the broker does.
 */
#ifndef JBX_BROKER_REQUEST_H
#define JBX_BROKER_REQUEST_H

#include "common/wire/http.h"
#include "jbx-broker/keyring.h"

/* The server at the other end of a connection. */
struct destination {
	const char *host; /* that its certificate was verified for */
	uint16_t port;
	const struct keyring *keyring;
};

/* Is `host` the only one that the request names? */
bool request_is_for(const struct http_head *head, const struct destination *to);

/* Why the request must not be passed on, or NULL. */
const char *request_objection(const struct http_head *head);

/* Its target, without a scheme, a host or a query. */
struct span request_path(const struct http_head *head);
bool request_wants_websocket(const struct http_head *head);

/* Append the head for `body`. Returns the keys put in it: a bit for each. */
uint32_t request_put(struct buf *out, const struct http_head *head,
    const struct http_body *body, const struct destination *to);

/* Append the trailer fields that may be passed on. No key is put in those. */
void request_put_trailers(struct buf *out, struct span fields);

#endif
