/*
 * The HTTP on one connection between the box and a server: plain text in, plain
 * text out, no sockets. Requests go one at a time, so each response has exactly
 * one request, and what the box sends ahead waits.
 */
#ifndef JBX_BROKER_EXCHANGE_H
#define JBX_BROKER_EXCHANGE_H

#include "jbx-broker/frames.h"
#include "jbx-broker/request.h"

/* The caller adds to `in`, takes from `out`, and says when `in` has ended. */
struct peer {
	struct buf in;
	struct buf out;
	bool ended;
};

enum stage {
	STAGE_HEAD,
	STAGE_BODY,
	STAGE_DONE,
	STAGE_WEBSOCKET
};

/* The request or the response that is under way. */
struct message {
	enum stage stage;
	struct http_body body;
	bool chunked;
	struct buf held; /* of the body: decoded, and not yet passed on */
	struct buf trailers;
};

/* Starts as all zeros but for the first three members. */
struct exchange {
	struct destination to;
	const struct scrubber *scrubber;

	/* Must return only once the event is in the log. */
	void (*report)(const struct broker_event *event);

	struct peer box;
	struct peer server;

	/* If set, why there is no server. The first request is told so. */
	const char *unreachable;

	bool over; /* all that the box will get is in box.out */
	bool cut;  /* and that stops short of a response's end */

	struct message request;
	struct message response;
	struct frames frames;
	struct buf method; /* of the request, as is the path */
	struct buf path;
	bool has_body;
	bool wants_websocket;
	bool last; /* no request may follow this one */
};

/* Move all that can be moved from each `in` to the other's `out`. */
void exchange_advance(struct exchange *exchange);
void exchange_free(struct exchange *exchange);

#endif
