/* What the broker reads from the box and from a server. */

#include "jbx-broker/exchange.h"
#include "regress/fuzz/fuzz.h"

#define REAL "real-value-0123"
#define FAKE "the-placeholder"

static struct keyring keyring = { { { "KEY", REAL, FAKE } }, 1 };
static struct scrubber *scrubber;
static size_t uses;

static void
note(const struct broker_event *event)
{
	autobuf struct buf body = { 0 };
	struct broker_event again;

	broker_event_put(&body, event);
	check(broker_event_get(buf_span(&body), &again));
	uses += again.verdict == BROKER_USED;
}

static bool
holds_key(struct span text)
{
	return memmem(text.data, text.len, REAL, strlen(REAL)) != NULL;
}

/* The server gets requests for its own name, with the key in none but fields.
 */
static void
check_requests(struct span sent)
{
	struct cursor in = cursor_over(sent);

	while (in.rest.len > 0) {
		autobuf struct buf content = { 0 };
		struct http_head head;
		struct http_body body;
		struct span host;
		const enum http_progress progress =
		    http_parse_request(&head, in.rest);

		if (progress == HTTP_TOO_LARGE)
			return;
		check(progress == HTTP_COMPLETE);
		check(http_get_field(&head, "Host", &host));
		check(span_equal(host, span_of("a.test")));
		check(!holds_key(head.path) && !holds_key(head.query));
		check(uses > 0 || !holds_key(head.fields));
		check(
		    http_body_begin(&body, &head, SIZE_MAX) != HTTP_MALFORMED);
		cursor_raw(&in, head.size);
		check(http_body_decode(&body, &in, &content) != HTTP_MALFORMED);
		check(!holds_key(buf_span(&content)));
		if (request_wants_websocket(&head))
			return;
	}
}

/* The fields are reads from the box and from the server, in turn. */
static void
fuzz_exchange(struct cursor *in)
{
	autobuf struct buf from_box = { 0 };
	struct exchange exchange;

	if (scrubber == NULL) {
		strlist_add(&keyring.keys[0].hosts, "a.test");
		scrubber = scrubber_new(&keyring);
	}
	exchange =
	    (struct exchange){ { "a.test", 443, &keyring }, scrubber, note };
	uses = 0;
	for (bool box = true; cursor_more(in); box = !box) {
		const struct span piece = fuzz_field(in);

		buf_add_span(
		    box ? &exchange.box.in : &exchange.server.in, piece);
		if (box)
			buf_add_span(&from_box, piece);
		exchange_advance(&exchange);
		check(exchange.response.held.len < 2 * strlen(REAL) ||
		    exchange.over);
		check(exchange.frames.held.len < 2 * strlen(REAL));
	}
	exchange.box.ended = exchange.server.ended = true;
	exchange_advance(&exchange);
	check(exchange.over);

	/* A box that knows a part of the key could piece it together. */
	if (memchr(buf_cstr(&from_box), '3', from_box.len) == NULL)
		check_requests(buf_span(&exchange.server.out));
	check(!holds_key(buf_span(&exchange.box.out)));
	exchange_free(&exchange);
}

/* What the supervisor reads from a broker that has been taken over. */
static void
fuzz_event(struct cursor *in)
{
	struct broker_event event;

	if (broker_event_get(in->rest, &event))
		check(broker_verdict_name(event.verdict) != NULL);
}

static void
fuzz_secret(struct cursor *in)
{
	struct keyring own = { 0 };

	if (keyring_add(&own, in->rest))
		scrubber_free(scrubber_new(&own));
	keyring_free(&own);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'e', fuzz_event },
	{ 's', fuzz_secret },
	{ 'x', fuzz_exchange },
	{ 0 },
};
