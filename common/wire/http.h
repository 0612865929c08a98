/*
 * HTTP/1.1 heads and bodies (RFC 9112): bytes in, bytes out, no sockets.
 *
 * libevent 2.1's server buffers a whole body before a route can check its key,
 * never times out a request that trickles in, and takes the first of two
 * Content-Lengths. Its client closes a connection that it is handed and dials
 * its own, so it can use neither a proxy's tunnel nor an address we checked.
 */
#ifndef COMMON_WIRE_HTTP_H
#define COMMON_WIRE_HTTP_H

#include "common/base/buf.h"

#define HTTP_MAX_HEAD KIB(32)

enum http_progress {
	HTTP_INCOMPLETE,
	HTTP_COMPLETE,
	HTTP_MALFORMED,
	HTTP_TOO_LARGE
};

/* Points into the bytes that were parsed. */
struct http_head {
	unsigned int status; /* of a response; 0 in a request */
	struct span method;  /* of a request, as are the next three */
	struct span path;
	struct span query;  /* without its "?" */
	bool persistent;    /* another request may follow on the connection */
	struct span fields; /* well-formed lines, each with its line end */
	size_t size;        /* of the head, with its empty line */
	bool version_1_0;
};

/* Parse the head that `input` starts with. */
enum http_progress http_parse_response(
    struct http_head *head, struct span input);
enum http_progress http_parse_request(
    struct http_head *head, struct span input);

/* The first field of that name, without its padding. */
must_check bool http_get_field(
    const struct http_head *head, const char *name, struct span *value);

/* The same for each such field in turn: `fields` starts as the head's. */
must_check bool http_next_field(
    struct span *fields, const char *name, struct span *value);

/* The next field, whatever its name. */
must_check bool http_take_field(
    struct span *fields, struct span *name, struct span *value);

/* Could `text` be a method, or the name of a field? */
bool http_is_token(struct span text);

/* These ignore case, as HTTP does in names and schemes. */
bool http_starts_with(struct span text, const char *prefix);
bool http_is_word(struct span text, const char *word);
bool http_is_among(struct span text, const char *const *words); /* to a NULL */

/* Does a comma-separated field of that name list `token`, in any case? */
bool http_has_token(
    const struct http_head *head, const char *name, const char *token);

/* The last item of all the comma-separated fields of that name, or nothing. */
struct span http_last_item(const struct http_head *head, const char *name);

/*
 * The value of `name` among NAME=VALUE pairs that `mark` separates, as in a
 * query or a cookie; or nothing. It is not decoded.
 */
struct span http_get_pair(struct span pairs, char mark, const char *name);

/* The token of an "Authorization: Bearer" field, or nothing. */
struct span http_get_bearer(const struct http_head *head);

/* Append a field; or fail, if it holds a character that could end it early. */
must_check bool http_put_field(
    struct buf *out, const char *name, const char *value);

/* Decodes one body as it arrives. */
struct http_body {
	enum {
		HTTP_BODY_SIZED,
		HTTP_BODY_UNTIL_CLOSE,
		HTTP_BODY_CHUNK_SIZE,
		HTTP_BODY_CHUNK,
		HTTP_BODY_CHUNK_END,
		HTTP_BODY_TRAILER,
		HTTP_BODY_DONE
	} stage;
	uint64_t left; /* of the body or the chunk */
	size_t room;   /* how much more may be decoded */

	/* Set this to have the trailer's fields kept, each with a CRLF. */
	struct buf *trailers;
};

/* Prepare for the body that follows `head`, of `max` bytes at most. */
enum http_progress http_body_begin(
    struct http_body *body, const struct http_head *head, size_t max);

/*
 * Append what `input` holds of the body to `out`. What stays in `input` must
 * be offered again, with whatever follows it.
 */
enum http_progress http_body_decode(
    struct http_body *body, struct cursor *input, struct buf *out);

#endif
