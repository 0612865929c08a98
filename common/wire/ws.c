#include "common/wire/ws.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <wslay/wslay.h>

#include "common/base/sha1.h"
#include "common/wire/base64.h"

#define ACCEPT_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

struct ws {
	wslay_event_context_ptr context;
	const struct ws_ops *ops;
	void *arg;
	struct cursor input;

	/* wslay would close on a long message, so they are gathered here. */
	struct buf message;
	size_t max_message;
	bool in_data_frame;
	bool cut;
	bool server;
	bool pongs_held;
};

struct ws_key
ws_new_key(void)
{
	uint8_t nonce[16];
	struct ws_key key;

	randombytes_buf(nonce, sizeof(nonce));
	sodium_bin2base64(key.text, sizeof(key.text), nonce, sizeof(nonce),
	    sodium_base64_VARIANT_ORIGINAL);
	return key;
}

/* Append the value of Sec-WebSocket-Accept for a key. */
static void
put_accept_value(struct buf *out, struct span key)
{
	const struct sha1 hash = sha1_of(key, span_of(ACCEPT_GUID));

	base64_encode(out, SPAN(hash.bytes, sizeof(hash.bytes)));
}

static bool
is_upgrade(const struct http_head *head)
{
	return http_has_token(head, "Upgrade", "websocket") &&
	    http_has_token(head, "Connection", "upgrade");
}

bool
ws_upgrade_accepted(const struct http_head *head, const struct ws_key *key)
{
	autobuf struct buf expected = { 0 };
	struct span value;

	put_accept_value(&expected, span_of(key->text));
	return head->status == 101 && is_upgrade(head) &&
	    !http_get_field(head, "Sec-WebSocket-Extensions", &value) &&
	    http_get_field(head, "Sec-WebSocket-Accept", &value) &&
	    span_equal(value, buf_span(&expected));
}

bool
ws_accept_upgrade(struct buf *out, const struct http_head *head)
{
	struct span key;

	if (!span_equal(head->method, span_of("GET")) || !is_upgrade(head) ||
	    !http_has_token(head, "Sec-WebSocket-Version", "13") ||
	    !http_get_field(head, "Sec-WebSocket-Key", &key) ||
	    key.len != sizeof(struct ws_key) - 1)
		return false;
	buf_add_str(out,
	    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
	    "Connection: Upgrade\r\nSec-WebSocket-Accept: ");
	put_accept_value(out, key);
	buf_add_str(out, "\r\n\r\n");
	return true;
}

static ssize_t
give_input(wslay_event_context_ptr context, uint8_t *into, size_t room,
    maybe_unused int flags, void *arg)
{
	struct ws *ws = arg;
	const struct span part = cursor_raw(
	    &ws->input, room < ws->input.rest.len ? room : ws->input.rest.len);

	if (part.len == 0) {
		wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
		return -1;
	}
	memcpy(into, part.data, part.len);
	return (ssize_t)part.len;
}

static ssize_t
take_output(maybe_unused wslay_event_context_ptr context, const uint8_t *data,
    size_t len, maybe_unused int flags, void *arg)
{
	const struct ws *ws = arg;

	ws->ops->output(ws->arg, SPAN(data, len));
	return (ssize_t)len;
}

static int
make_mask(maybe_unused wslay_event_context_ptr context, uint8_t *mask,
    size_t len, maybe_unused void *arg)
{
	randombytes_buf(mask, len);
	return 0;
}

static void
on_frame(wslay_event_context_ptr context,
    const struct wslay_event_on_frame_recv_start_arg *frame, void *arg)
{
	struct ws *ws = arg;

	ws->in_data_frame = !wslay_is_ctrl_frame(frame->opcode);
	if (ws->server && ws->in_data_frame &&
	    frame->payload_length > ws->max_message - ws->message.len) {
		ws->cut = true;
		wslay_event_queue_close(
		    context, WSLAY_CODE_MESSAGE_TOO_BIG, NULL, 0);
		wslay_event_shutdown_read(context);
	}
}

static void
on_chunk(maybe_unused wslay_event_context_ptr context,
    const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *arg)
{
	struct ws *ws = arg;
	const size_t room = ws->max_message - ws->message.len;

	if (!ws->in_data_frame || ws->cut)
		return;
	ws->cut |= chunk->data_length > room;
	buf_add(&ws->message, chunk->data, ws->cut ? room : chunk->data_length);
}

static void
on_message(maybe_unused wslay_event_context_ptr context,
    const struct wslay_event_on_msg_recv_arg *message, void *arg)
{
	struct ws *ws = arg;

	if (message->opcode == WSLAY_PONG) {
		struct cursor in =
		    cursor_over(SPAN(message->msg, message->msg_length));
		const uint64_t number = cursor_u64(&in);

		if (cursor_end(&in) && ws->ops->pong != NULL)
			ws->ops->pong(ws->arg, number);
	} else if (!wslay_is_ctrl_frame(message->opcode)) {
		if (message->opcode == WSLAY_TEXT_FRAME &&
		    !(ws->server && ws->cut))
			ws->ops->message(
			    ws->arg, buf_span(&ws->message), ws->cut);
		buf_free(&ws->message);
		ws->cut = false;
	}
}

static struct ws *
ws_new(bool server, size_t max_message, const struct ws_ops *ops, void *arg)
{
	static const struct wslay_event_callbacks callbacks = {
		.recv_callback = give_input,
		.send_callback = take_output,
		.genmask_callback = make_mask,
		.on_frame_recv_start_callback = on_frame,
		.on_frame_recv_chunk_callback = on_chunk,
		.on_msg_recv_callback = on_message,
	};
	struct ws *ws = xmalloc(sizeof(*ws));

	*ws = (struct ws){ .ops = ops,
		.arg = arg,
		.max_message = max_message,
		.server = server };
	if ((server ? wslay_event_context_server_init :
		      wslay_event_context_client_init)(
		&ws->context, &callbacks, ws) != 0)
		xcheck(NULL);
	wslay_event_config_set_no_buffering(ws->context, 1);
	return ws;
}

struct ws *
ws_new_client(size_t max_message, const struct ws_ops *ops, void *arg)
{
	return ws_new(false, max_message, ops, arg);
}

struct ws *
ws_new_server(size_t max_message, const struct ws_ops *ops, void *arg)
{
	return ws_new(true, max_message, ops, arg);
}

void
ws_set_limit(struct ws *ws, size_t max_message)
{
	ws->max_message = max_message;
}

size_t
ws_buffered(const struct ws *ws)
{
	return ws->message.capacity;
}

void
ws_hold_pongs(struct ws *ws, bool held)
{
	ws->pongs_held = held;
}

void
ws_free(struct ws *ws)
{
	if (ws == NULL)
		return;
	wslay_event_context_free(ws->context);
	buf_free(&ws->message);
	free(ws);
}

bool
ws_feed(struct ws *ws, struct span bytes)
{
	ws->input = cursor_over(bytes);

	/* What wslay has to send is a pong, or a close. */
	return wslay_event_recv(ws->context) == 0 &&
	    (ws->pongs_held || wslay_event_send(ws->context) == 0) &&
	    wslay_event_want_read(ws->context);
}

/* Once a close is queued, nothing more is sent. */
static void
send_frame(struct ws *ws, enum wslay_opcode opcode, struct span payload)
{
	const struct wslay_event_msg message = { (uint8_t)opcode, payload.data,
		payload.len };

	if (wslay_event_queue_msg(ws->context, &message) == WSLAY_ERR_NOMEM)
		xcheck(NULL);
	wslay_event_send(ws->context);
}

void
ws_send(struct ws *ws, struct span text)
{
	send_frame(ws, WSLAY_TEXT_FRAME, text);
}

void
ws_ping(struct ws *ws, uint64_t number)
{
	autobuf struct buf payload = { 0 };

	buf_put_u64(&payload, number);
	send_frame(ws, WSLAY_PING, buf_span(&payload));
}

void
ws_put_header(struct buf *out, uint8_t first, size_t len)
{
	buf_put_u8(out, first);
	if (len < WS_LENGTH_16) {
		buf_put_u8(out, (uint8_t)len);
	} else if (len <= UINT16_MAX) {
		buf_put_u8(out, WS_LENGTH_16);
		buf_put_u8(out, (uint8_t)(len >> 8));
		buf_put_u8(out, (uint8_t)len);
	} else {
		buf_put_u8(out, WS_LENGTH_64);
		buf_put_u64(out, len);
	}
}

void
ws_put_text_header(struct buf *out, size_t len)
{
	ws_put_header(out, WS_FINAL_FRAME | WSLAY_TEXT_FRAME, len);
}

void
ws_put_close(struct buf *out)
{
	buf_put_u8(out, WS_FINAL_FRAME | WSLAY_CONNECTION_CLOSE);
	buf_put_u8(out, 0);
}
