/* WebSocket (RFC 6455) for text messages: bytes in, bytes out, no sockets. */
#ifndef COMMON_WIRE_WS_H
#define COMMON_WIRE_WS_H

#include "common/wire/http.h"

/* In a frame's first two bytes. */
#define WS_FINAL_FRAME 0x80
#define WS_LENGTH_16 126
#define WS_LENGTH_64 127

/* Sixteen random bytes in base64, which the server must echo in a hash. */
struct ws_key {
	char text[25];
};

struct ws_key ws_new_key(void);

/* Does this response accept the upgrade for `key`, with no extension? */
bool ws_upgrade_accepted(
    const struct http_head *head, const struct ws_key *key);

/* Append the server's whole 101 response, if `head` asks for the upgrade. */
must_check bool ws_accept_upgrade(
    struct buf *out, const struct http_head *head);

struct ws;

/* These may send, but must not free the ws. */
struct ws_ops {
	/* A text message. If it was `cut`, this is its first part. */
	void (*message)(void *arg, struct span text, bool cut);

	/* Optional. ws_ping()'s answer: the peer has read all before it. */
	void (*pong)(void *arg, uint64_t number);

	/* Bytes for the peer. */
	void (*output)(void *arg, struct span bytes);
};

/* Binary messages are passed over. No more than `max_message` is ever held. */
struct ws *ws_new_client(
    size_t max_message, const struct ws_ops *ops, void *arg);

/* A server's end, which closes on a message above the limit. */
struct ws *ws_new_server(
    size_t max_message, const struct ws_ops *ops, void *arg);
void ws_set_limit(struct ws *ws, size_t max_message);

/* The memory that an unfinished message takes. */
size_t ws_buffered(const struct ws *ws);

/* Hold pongs back. They leave with the first ws_feed() after the hold ends. */
void ws_hold_pongs(struct ws *ws, bool held);

/* Safe on NULL. */
void ws_free(struct ws *ws);

/* Returns false once the peer has closed or has broken the protocol. */
must_check bool ws_feed(struct ws *ws, struct span bytes);

/* `text` must be UTF-8. */
void ws_send(struct ws *ws, struct span text);
void ws_ping(struct ws *ws, uint64_t number);

/*
 * A server masks nothing, so it can write its frames in place: the header of a
 * text message, for `len` bytes to follow; and its last frame.
 */
void ws_put_text_header(struct buf *out, size_t len);
void ws_put_close(struct buf *out);

/* The header of any frame of a server's, given its first byte. */
void ws_put_header(struct buf *out, uint8_t first, size_t len);

#endif
