/* The names that the box's gateway reads from TLS and HTTP. */

#include "jbx-box/gateway/hello.h"
#include "jbx-box/gateway/names.h"
#include "regress/fuzz/fuzz.h"

static struct access listed;

/* A hello is complete at its last byte, and not before. */
static void
fuzz_hello(struct cursor *in)
{
	autobuf struct buf name = { 0 };
	autobuf struct buf again = { 0 };
	size_t size, unused;

	if (hello_parse(in->rest, &size, &name) != HELLO_COMPLETE) {
		check(name.len == 0);
		return;
	}
	check(size <= in->rest.len && size <= HELLO_MAX);
	check(hello_parse(SPAN(in->rest.data, size - 1), &unused, &again) ==
	    HELLO_INCOMPLETE);
	check(hello_parse(SPAN(in->rest.data, size), &unused, &again) ==
	    HELLO_COMPLETE);
	check(span_equal(buf_span(&name), buf_span(&again)));
}

/*
 * Each field is one read, and an empty one a silence. However the bytes are
 * split, the server never gets a first hello or head with another name.
 */
static void
fuzz_stream(struct cursor *in)
{
	struct name_check names = { &listed };
	autobuf struct buf sent = { 0 };
	autobuf struct buf name = { 0 };
	struct http_head head;
	struct span host;
	size_t taken = 0, size;

	if (listed.hosts.count == 0)
		strlist_add(&listed.hosts, "a.test");
	while (cursor_more(in)) {
		const struct span piece = fuzz_field(in);
		autobuf struct buf out = { 0 };

		if (names_take(&names, piece, &out) != DENY_NONE)
			break;
		buf_add_span(&sent, buf_span(&out));
		taken += piece.len;
		check(sent.len <= taken && names.passed <= names.held.len);
		check(names.held.len <= HTTP_MAX_HEAD + TLS_HEADER_SIZE);
	}
	names_free(&names);
	if (hello_parse(buf_span(&sent), &size, &name) == HELLO_COMPLETE)
		check(http_starts_with(buf_span(&name), "a.test"));
	if (http_parse_request(&head, buf_span(&sent)) == HTTP_COMPLETE &&
	    http_get_field(&head, "Host", &host))
		check(http_starts_with(host, "a.test"));
}

const struct fuzz_case fuzz_cases[] = {
	{ 'h', fuzz_hello },
	{ 's', fuzz_stream },
	{ 0 },
};
