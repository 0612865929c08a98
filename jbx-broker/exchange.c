#include "jbx-broker/exchange.h"

#define SWITCHING_PROTOCOLS 101
#define PARTIAL_CONTENT 206
#define CHARSET "charset="

/* The box is not offered what the broker would not pass on. */
static const char *const dropped[] = { "Accept-Ranges", "Alt-Svc", NULL };
static const char *const persistence[] = { "Connection", "Keep-Alive", NULL };

static const char *const methods_with_body[] = { "POST", "PUT", "PATCH", NULL };

/* How the names begin of the character sets that keep ASCII as it is. */
static const char *const ascii_charsets[] = { "ascii", "big5", "binary", "euc-",
	"gb", "iso-8859", "iso8859", "koi8", "latin", "shift_jis", "us-ascii",
	"utf-8", "utf8", "windows-125" };

static struct broker_event
event_of(const struct exchange *exchange, enum broker_verdict verdict)
{
	return (struct broker_event){ verdict, span_of(""),
		span_of(exchange->to.host), buf_span(&exchange->method),
		buf_span(&exchange->path), span_of("") };
}

static const char *
status_for(enum broker_verdict verdict)
{
	if (verdict == BROKER_OTHER_NAME)
		return "421 Misdirected Request";
	return verdict == BROKER_REQUEST ? "400 Bad Request" :
					   "502 Bad Gateway";
}

/* End the exchange. The box is told why, unless a response has begun. */
static void
refuse(
    struct exchange *exchange, enum broker_verdict verdict, const char *cause)
{
	autofree char *text = xasprintf("jailbox: %s\n", cause);
	struct broker_event event = event_of(exchange, verdict);

	event.cause = span_of(cause);
	exchange->report(&event);
	exchange->over = true;
	exchange->cut = exchange->response.stage != STAGE_HEAD;
	if (!exchange->cut)
		buf_printf(&exchange->box.out,
		    "HTTP/1.1 %s\r\nContent-Type: text/plain\r\n"
		    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		    status_for(verdict), strlen(text), text);
}

static bool
begin_body(struct message *message, const struct http_head *head)
{
	/* HTTP_TOO_LARGE is 4 GiB on a 32-bit system, and no limit here. */
	if (http_body_begin(&message->body, head, SIZE_MAX) == HTTP_MALFORMED)
		return false;
	message->body.trailers = &message->trailers;
	message->trailers.len = 0;
	message->chunked = message->body.stage == HTTP_BODY_CHUNK_SIZE;
	return true;
}

/* Add what `in` has of the body to message->held. */
static bool
decode_body(struct message *message, struct cursor *in)
{
	enum http_progress progress;

	message->body.room = SIZE_MAX;
	progress = http_body_decode(&message->body, in, &message->held);
	if (progress == HTTP_COMPLETE)
		message->stage = STAGE_DONE;
	return progress == HTTP_COMPLETE || progress == HTTP_INCOMPLETE;
}

/* Pass on the first `len` bytes that are held. */
static void
put_body(struct buf *out, struct message *message, size_t len)
{
	if (len == 0)
		return;
	if (message->chunked)
		buf_printf(out, "%zx\r\n", len);
	buf_add(out, message->held.data, len);
	if (message->chunked)
		buf_add_str(out, "\r\n");
	buf_consume(&message->held, len);
}

static void
send_request(struct exchange *exchange, const struct http_head *head)
{
	const struct keyring *keyring = exchange->to.keyring;
	const uint32_t used = request_put(&exchange->server.out, head,
	    &exchange->request.body, &exchange->to);
	struct broker_event event = event_of(exchange, BROKER_USED);

	for (size_t i = 0; i < keyring->count; i++) {
		event.secret = span_of(keyring->keys[i].name);
		if (used & 1U << i)
			exchange->report(&event);
	}
	exchange->has_body = exchange->request.body.stage != HTTP_BODY_DONE;
	exchange->wants_websocket = request_wants_websocket(head);
	exchange->last = !head->persistent;
	exchange->request.stage = exchange->has_body ? STAGE_BODY : STAGE_DONE;
}

static void
take_request_head(struct exchange *exchange, struct cursor *in)
{
	struct http_head head;
	enum http_progress progress;
	const char *objection;

	while (http_starts_with(in->rest, "\r") ||
	    http_starts_with(in->rest, "\n"))
		cursor_u8(in);
	exchange->method.len = exchange->path.len = 0;
	if ((progress = http_parse_request(&head, in->rest)) == HTTP_INCOMPLETE)
		return;
	if (progress != HTTP_COMPLETE) {
		refuse(exchange, BROKER_REQUEST,
		    "this host has a secret, and takes only well-formed "
		    "HTTP/1.1 with a head of up to 32 KiB");
		return;
	}
	cursor_raw(in, head.size);
	buf_add_span(&exchange->method, head.method);
	buf_add_span(&exchange->path, request_path(&head));
	if (!request_is_for(&head, &exchange->to))
		refuse(exchange, BROKER_OTHER_NAME,
		    "the request must name the same host as its connection");
	else if ((objection = request_objection(&head)) != NULL)
		refuse(exchange, BROKER_REQUEST, objection);
	else if (!begin_body(&exchange->request, &head))
		refuse(exchange, BROKER_REQUEST,
		    "the length of the request's body is unclear");
	else if (exchange->unreachable != NULL)
		refuse(exchange, BROKER_UNVERIFIED, exchange->unreachable);
	else
		send_request(exchange, &head);
}

static void
take_request_body(struct exchange *exchange, struct cursor *in)
{
	struct message *request = &exchange->request;
	struct buf *out = &exchange->server.out;

	if (!decode_body(request, in)) {
		refuse(exchange, BROKER_REQUEST,
		    "the request's chunks are malformed");
		return;
	}
	put_body(out, request, request->held.len);
	if (request->stage == STAGE_DONE && request->chunked) {
		buf_add_str(out, "0\r\n");
		request_put_trailers(out, buf_span(&request->trailers));
		buf_add_str(out, "\r\n");
	}
}

static void
take_from_box(struct exchange *exchange, struct cursor *in)
{
	const struct message *request = &exchange->request;

	if (request->stage == STAGE_HEAD)
		take_request_head(exchange, in);
	if (request->stage == STAGE_BODY)
		take_request_body(exchange, in);
	if (request->stage == STAGE_WEBSOCKET)
		buf_add_span(
		    &exchange->server.out, cursor_raw(in, in->rest.len));
	if (exchange->box.ended && !exchange->over &&
	    (request->stage == STAGE_HEAD || request->stage == STAGE_BODY)) {
		exchange->over = true;
		exchange->cut = request->stage == STAGE_BODY;
	}
}

/* Many servers let a request choose the character set, UTF-16 included. */
static bool
keeps_ascii(struct span content_type)
{
	struct cursor in = cursor_over(content_type);

	while (in.rest.len > 0 && !http_starts_with(in.rest, CHARSET))
		cursor_u8(&in);
	if (in.rest.len <= strlen(CHARSET))
		return true;
	cursor_raw(&in, strlen(CHARSET));
	if (http_starts_with(in.rest, "\""))
		cursor_u8(&in);
	for (size_t i = 0; i < nitems(ascii_charsets); i++)
		if (http_starts_with(in.rest, ascii_charsets[i]))
			return true;
	return false;
}

/* Why the response must not be passed on, or NULL. */
static const char *
response_objection(
    const struct exchange *exchange, const struct http_head *head)
{
	struct span fields = head->fields, value;

	if (head->status == SWITCHING_PROTOCOLS &&
	    (!exchange->wants_websocket || exchange->has_body ||
		!http_has_token(head, "Upgrade", "websocket") ||
		http_get_field(head, "Sec-WebSocket-Extensions", &value)))
		return "the server switched to a protocol that cannot be "
		       "scrubbed of secrets";
	if (exchange->response.body.stage == HTTP_BODY_DONE)
		return NULL;
	if (head->status == PARTIAL_CONTENT)
		return "the server sent a part of its response, which cannot "
		       "be scrubbed of secrets";
	if (http_get_field(head, "Content-Type", &value) && !keeps_ascii(value))
		return "the server's response is in a character set that "
		       "cannot be scrubbed of secrets";
	while (http_next_field(&fields, "Content-Encoding", &value))
		if (value.len > 0 && !http_is_word(value, "identity"))
			return "the server compressed its response unasked, "
			       "so it cannot be scrubbed of secrets";
	return NULL;
}

/*
 * A server that has not read a body would take it for the start of the next
 * request, which could make that request's key a part of some other body.
 */
static bool
may_have_left_body(
    const struct exchange *exchange, const struct http_head *head)
{
	return exchange->has_body &&
	    (exchange->request.stage != STAGE_DONE || head->status >= 300 ||
		!http_is_among(buf_span(&exchange->method), methods_with_body));
}

/* `text` is that of the whole head. */
static void
put_response_head(
    struct exchange *exchange, const struct http_head *head, struct span text)
{
	const bool closing = exchange->last && head->status >= 200;
	struct buf *out = &exchange->box.out;
	const size_t start = out->len;
	struct span fields = head->fields, name, value;

	buf_add(out, text.data, (size_t)(fields.data - text.data));
	while (http_take_field(&fields, &name, &value))
		if (!http_is_among(name, dropped) &&
		    !(closing && http_is_among(name, persistence)))
			buf_printf(out, "%.*s: %.*s\r\n", (int)name.len,
			    name.data, (int)value.len, value.data);
	buf_add_str(out, closing ? "Connection: close\r\n\r\n" : "\r\n");
	scrub(exchange->scrubber, out, start);
}

/* Returns true if an interim response was taken, and another is to come. */
static bool
take_response_head(struct exchange *exchange, struct cursor *in)
{
	struct message *response = &exchange->response;
	struct http_head head;
	const enum http_progress progress =
	    http_parse_response(&head, in->rest);
	const char *objection = "the server's response is malformed";

	if (progress == HTTP_INCOMPLETE)
		return false;
	if (progress == HTTP_COMPLETE && begin_body(response, &head)) {
		if (span_equal(buf_span(&exchange->method), span_of("HEAD"))) {
			response->body.stage = HTTP_BODY_DONE;
			response->chunked = false;
		}
		objection = response_objection(exchange, &head);
	}
	if (objection != NULL) {
		refuse(exchange, BROKER_RESPONSE, objection);
		return false;
	}
	if (head.status == SWITCHING_PROTOCOLS) {
		exchange->request.stage = response->stage = STAGE_WEBSOCKET;
	} else if (head.status >= 200) {
		response->stage = STAGE_BODY;
		exchange->last |= head.version_1_0 ||
		    http_has_token(&head, "Connection", "close") ||
		    may_have_left_body(exchange, &head);
	}
	put_response_head(exchange, &head, cursor_raw(in, head.size));
	return response->stage == STAGE_HEAD;
}

static void
take_response_body(struct exchange *exchange, struct cursor *in)
{
	struct message *response = &exchange->response;
	struct buf *out = &exchange->box.out;
	size_t ready;

	if (!decode_body(response, in)) {
		refuse(exchange, BROKER_RESPONSE,
		    "the server's chunks are malformed");
		return;
	}
	if (exchange->server.ended &&
	    response->body.stage == HTTP_BODY_UNTIL_CLOSE)
		response->stage = STAGE_DONE;
	ready = scrub_stream(exchange->scrubber, &response->held);
	put_body(out, response,
	    response->stage == STAGE_DONE ? response->held.len : ready);
	if (response->stage == STAGE_DONE && response->chunked) {
		scrub(exchange->scrubber, &response->trailers, 0);
		buf_add_str(out, "0\r\n");
		buf_add_span(out, buf_span(&response->trailers));
		buf_add_str(out, "\r\n");
	}
}

static void
take_from_server(struct exchange *exchange, struct cursor *in)
{
	const struct message *response = &exchange->response;

	/* Between requests a server has nothing to say but goodbye. */
	if (exchange->request.stage == STAGE_HEAD) {
		exchange->over = exchange->server.ended || in->rest.len > 0;
		return;
	}
	while (
	    response->stage == STAGE_HEAD && take_response_head(exchange, in))
		continue;
	if (response->stage == STAGE_BODY)
		take_response_body(exchange, in);
	if (response->stage == STAGE_WEBSOCKET &&
	    !frames_pass(
		&exchange->frames, exchange->scrubber, in, &exchange->box.out))
		refuse(exchange, BROKER_RESPONSE,
		    "the server's WebSocket frames are malformed");
	if (exchange->server.ended && !exchange->over) {
		exchange->over = true;
		exchange->cut = response->stage == STAGE_BODY;
	}
}

static void
take(struct exchange *exchange, struct buf *input,
    void (*take_from)(struct exchange *, struct cursor *))
{
	struct cursor in = cursor_over(buf_span(input));

	if (exchange->over)
		return;
	take_from(exchange, &in);
	buf_consume(input, input->len - in.rest.len);
}

void
exchange_advance(struct exchange *exchange)
{
	for (;;) {
		const enum stage before = exchange->response.stage;

		take(exchange, &exchange->box.in, take_from_box);
		take(exchange, &exchange->server.in, take_from_server);
		if (exchange->response.stage == STAGE_DONE) {
			exchange->over |=
			    exchange->last || exchange->server.in.len > 0;
			exchange->request.stage = STAGE_HEAD;
			exchange->response.stage = STAGE_HEAD;
		} else if (exchange->response.stage == before) {
			return;
		}
	}
}

void
exchange_free(struct exchange *exchange)
{
	struct buf *const all[] = { &exchange->box.in, &exchange->box.out,
		&exchange->server.in, &exchange->server.out,
		&exchange->request.held, &exchange->request.trailers,
		&exchange->response.held, &exchange->response.trailers,
		&exchange->frames.held, &exchange->method, &exchange->path };

	for (size_t i = 0; i < nitems(all); i++)
		buf_free(all[i]);
}
