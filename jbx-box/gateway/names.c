#include "jbx-box/gateway/names.h"

#include <ctype.h>

#include "jbx-box/gateway/hello.h"
#include "jbx-box/gateway/sniff.h"

#define CHANGE_CIPHER_SIZE (TLS_HEADER_SIZE + 1)

/* Move the next `len` bytes to `out`, but for those that are there already. */
static void
pass(struct name_check *check, struct cursor *in, size_t len, struct buf *out)
{
	const size_t skip = check->passed < len ? check->passed : len;

	cursor_raw(in, skip);
	check->passed -= skip;
	buf_add_span(out, cursor_raw(in, len - skip));
}

/* The length of the first line with its line feed, or 0 if it has none. */
static size_t
line_size(struct span text)
{
	const uint8_t *end = memchr(text.data, '\n', text.len);

	return end != NULL ? (size_t)(end - text.data) + 1 : 0;
}

/* Servers differ on where a line ends if CR or LF stands alone. */
static bool
ends_in_crlf(struct span text, size_t size)
{
	return size >= 2 &&
	    memchr(text.data, '\r', size) == text.data + size - 2;
}

static enum denial
judge_name(struct name_check *check, struct span name)
{
	struct ip ip;
	size_t len = 0;

	if (name.len > 0 && name.data[name.len - 1] == '.')
		name.len--;
	for (; len < name.len && len < DNS_NAME_MAX; len++)
		check->name[len] = isgraph(name.data[len]) ?
		    (char)tolower(name.data[len]) :
		    '?';
	check->name[len] = '\0';
	if (len == 0 || check->name[0] == '[' || ip_parse(&ip, check->name))
		return DENY_NO_NAME;
	if (len < name.len || !dns_name_valid(check->name))
		return DENY_UNREADABLE;
	if (!access_may_resolve(check->access, check->name))
		return DENY_OTHER_NAME;
	check->name[0] = '\0';
	return DENY_NONE;
}

/* HOST or HOST:PORT. */
static enum denial
judge_authority(struct name_check *check, struct span authority)
{
	size_t len = authority.len;

	while (len > 0 && isdigit(authority.data[len - 1]))
		len--;
	if (len > 0 && authority.data[len - 1] == ':')
		authority.len = len - 1;
	return judge_name(check, authority);
}

static enum denial
judge_url(struct name_check *check, struct span url)
{
	struct cursor in = cursor_over(url);
	const uint8_t *path;

	while (in.rest.len > 0 && isalpha(in.rest.data[0]))
		cursor_u8(&in);
	if (!span_equal(cursor_raw(&in, 3), span_of("://")))
		return DENY_UNREADABLE;
	if ((path = memchr(in.rest.data, '/', in.rest.len)) != NULL)
		in.rest.len = (size_t)(path - in.rest.data);
	return judge_authority(check, in.rest);
}

static bool
is_connect(const struct http_head *head)
{
	return span_equal(head->method, span_of("CONNECT"));
}

/* A server may go by the target or by the Host field, so both must pass. */
static enum denial
judge_request(struct name_check *check, const struct http_head *head)
{
	struct span fields = head->fields, host;
	enum denial denial = DENY_NONE;
	bool target_has_name = true;
	size_t hosts = 0;

	if (is_connect(head))
		denial = judge_authority(check, head->path);
	else if (head->path.data[0] == '/' ||
	    span_equal(head->path, span_of("*")))
		target_has_name = false;
	else
		denial = judge_url(check, head->path);
	for (; denial == DENY_NONE && http_next_field(&fields, "Host", &host);
	     hosts++)
		denial = judge_authority(check, host);
	if (denial != DENY_NONE)
		return denial;
	if (hosts > 1)
		return DENY_UNREADABLE;
	return hosts == 1 || target_has_name ? DENY_NONE : DENY_NO_NAME;
}

static void
end_request(struct name_check *check)
{
	check->stage = check->may_switch ? NAMES_START : NAMES_HEAD;
}

/*
 * HTTP/2's names are compressed. An offer to switch to it is left out, and so
 * the connection stays with HTTP/1.1.
 */
static enum denial
pass_head(struct name_check *check, struct cursor *in,
    const struct http_head *head, struct buf *out)
{
	const bool h2c = http_has_token(head, "Upgrade", "h2c");
	struct span upgrade;

	for (size_t left = head->size, size; left > 0; left -= size) {
		size = line_size(in->rest);
		if (!ends_in_crlf(in->rest, size))
			return DENY_UNREADABLE;
		if (h2c && left < head->size &&
		    http_starts_with(in->rest, "Upgrade:"))
			cursor_raw(in, size);
		else
			pass(check, in, size, out);
	}
	check->may_switch = is_connect(head) ||
	    (!h2c && http_get_field(head, "Upgrade", &upgrade));
	return DENY_NONE;
}

static enum denial
take_head(struct name_check *check, struct cursor *in, struct buf *out)
{
	struct http_head head;
	enum http_progress progress;
	enum denial denial;

	/* Empty lines may stand between requests. */
	if (in->rest.data[0] == '\r' || in->rest.data[0] == '\n') {
		pass(check, in, 1, out);
		return DENY_NONE;
	}
	if ((progress = http_parse_request(&head, in->rest)) != HTTP_COMPLETE)
		return progress == HTTP_INCOMPLETE ? DENY_NONE :
						     DENY_UNREADABLE;
	if ((denial = judge_request(check, &head)) != DENY_NONE ||
	    (denial = pass_head(check, in, &head, out)) != DENY_NONE)
		return denial;
	progress = http_body_begin(&check->body, &head, SIZE_MAX);
	if (progress == HTTP_COMPLETE)
		end_request(check);
	else if (progress == HTTP_INCOMPLETE && !is_connect(&head))
		check->stage = NAMES_BODY;
	else
		return DENY_UNREADABLE;
	return DENY_NONE;
}

/* One run of data, or one line of a chunked body's framing, as it came. */
static enum denial
take_body(struct name_check *check, struct cursor *in, struct buf *out)
{
	struct http_body *body = &check->body;
	struct cursor piece;
	enum http_progress progress;
	size_t size = in->rest.len;

	if (body->stage == HTTP_BODY_SIZED || body->stage == HTTP_BODY_CHUNK) {
		size = size < body->left ? size : (size_t)body->left;
	} else {
		size = line_size(SPAN(in->rest.data,
		    size < HTTP_MAX_HEAD ? size : HTTP_MAX_HEAD));
		if (size == 0 && in->rest.len < HTTP_MAX_HEAD)
			return DENY_NONE;
		if (!ends_in_crlf(in->rest, size))
			return DENY_UNREADABLE;
		buf_add(out, in->rest.data, size);
	}
	piece = cursor_over(cursor_raw(in, size));
	if ((progress = http_body_decode(body, &piece, out)) == HTTP_COMPLETE)
		end_request(check);
	else if (progress != HTTP_INCOMPLETE)
		return DENY_UNREADABLE;
	return DENY_NONE;
}

static enum denial
take_hello(struct name_check *check, struct cursor *in, struct buf *out)
{
	autobuf struct buf name = { 0 };
	size_t size;
	const enum hello_progress progress =
	    hello_parse(in->rest, &size, &name);

	if (progress != HELLO_COMPLETE)
		return progress == HELLO_INCOMPLETE ? DENY_NONE :
						      DENY_UNREADABLE;
	pass(check, in, size, out);
	check->stage = NAMES_AFTER_HELLO;
	return judge_name(check, buf_span(&name));
}

static void
follow(struct name_check *check, enum sniffed protocol)
{
	if (protocol == SNIFFED_TLS)
		check->stage = NAMES_HELLO;
	else if (protocol == SNIFFED_HTTP)
		check->stage = NAMES_HEAD;
	else if (protocol == SNIFFED_OTHER)
		check->stage = NAMES_DONE;
}

/* Takes no bytes and keeps the stage if it needs more. `in` is not empty. */
static enum denial
step(struct name_check *check, struct cursor *in, struct buf *out)
{
	const bool full = in->rest.len >= HTTP_MAX_HEAD;

	switch (check->stage) {
	case NAMES_START:
		follow(check,
		    sniff_protocol(SPAN(
			in->rest.data, full ? HTTP_MAX_HEAD : in->rest.len)));
		return check->stage == NAMES_START && full ? DENY_UNREADABLE :
							     DENY_NONE;
	case NAMES_HELLO:
		return take_hello(check, in, out);
	case NAMES_AFTER_HELLO:
		if (in->rest.data[0] != TLS_CHANGE_CIPHER)
			follow(check, sniff_second_hello(in->rest));
		else if (in->rest.len >= CHANGE_CIPHER_SIZE)
			pass(check, in, CHANGE_CIPHER_SIZE, out);
		break;
	case NAMES_HEAD:
		return take_head(check, in, out);
	case NAMES_BODY:
		return take_body(check, in, out);
	case NAMES_DONE:
		pass(check, in, in->rest.len, out);
		break;
	}
	return DENY_NONE;
}

/*
 * A client of some other protocol may be waiting for an answer to a few bytes.
 * They go on, but stay held too, so a request sent slowly is still checked.
 */
static enum denial
take_silence(struct name_check *check, struct buf *out)
{
	struct cursor held = cursor_over(buf_span(&check->held));

	if (check->stage != NAMES_START)
		return check->held.len > 0 ? DENY_UNREADABLE : DENY_NONE;
	pass(check, &held, check->held.len, out);
	check->passed = check->held.len;
	return DENY_NONE;
}

enum denial
names_take(struct name_check *check, struct span in, struct buf *out)
{
	const bool was_waiting = check->passed > 0;
	autobuf struct buf joined = { 0 };
	struct cursor rest;

	if (in.len == 0)
		return take_silence(check, out);
	if (check->held.len > 0) {
		joined = buf_move(&check->held);
		buf_add_span(&joined, in);
		in = buf_span(&joined);
	}
	rest = cursor_over(in);
	while (rest.rest.len > 0) {
		const enum names_stage stage = check->stage;
		const size_t len = rest.rest.len;
		const enum denial denial = step(check, &rest, out);

		if (denial != DENY_NONE)
			return denial;
		if (check->stage == stage && rest.rest.len == len)
			break;
	}
	buf_add_span(&check->held, rest.rest);

	/* A client waits for NAMES_SNIFF_MS only once. */
	return was_waiting && check->stage == NAMES_START ?
	    take_silence(check, out) :
	    DENY_NONE;
}

unsigned int
names_wait_ms(const struct name_check *check)
{
	if (check->stage != NAMES_START)
		return check->held.len > 0 ? NAMES_STALL_MS : 0;
	return check->held.len > check->passed ? NAMES_SNIFF_MS : 0;
}

void
names_free(struct name_check *check)
{
	buf_free(&check->held);
}
