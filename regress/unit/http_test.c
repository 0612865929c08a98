#include "regress/unit/unit.h"

#include <string.h>

#include "common/wire/http.h"

#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"
#define MAX_BODY 16

/* Decode a response whose body arrives `step` bytes at a time. */
static enum http_progress
decode(const char *text, size_t step, struct buf *body)
{
	struct cursor wire = cursor_over(span_of(text));
	autobuf struct buf pending = { 0 };
	struct http_body decoder;
	struct http_head head;
	enum http_progress progress = http_parse_response(&head, wire.rest);

	if (progress != HTTP_COMPLETE)
		return progress;
	cursor_raw(&wire, head.size);
	progress = http_body_begin(&decoder, &head, MAX_BODY);
	while (progress == HTTP_INCOMPLETE && cursor_more(&wire)) {
		struct cursor in;

		buf_add_span(&pending,
		    cursor_raw(
			&wire, step < wire.rest.len ? step : wire.rest.len));
		in = cursor_over(buf_span(&pending));
		progress = http_body_decode(&decoder, &in, body);
		buf_consume(&pending, pending.len - in.rest.len);
	}
	return progress;
}

TEST(responses_decode_alike_however_they_are_split)
{
	static const struct {
		const char *text;
		enum http_progress progress;
		const char *body;
	} cases[] = {
		{ OK "content-length:  2 \r\n\r\nhi there", HTTP_COMPLETE,
		    "hi" },
		{ "HTTP/1.0 200\nContent-Length: 0\n\n", HTTP_COMPLETE, "" },
		{ "HTTP/1.1 204 No Content\r\n\r\n", HTTP_COMPLETE, "" },
		{ CHUNKED "2;x=y\r\nab\r\nA\r\n0123456789\r\n0\r\nT: 1\r\n\r\n",
		    HTTP_COMPLETE, "ab0123456789" },
		{ OK "\r\nto the end", HTTP_INCOMPLETE, "to the end" },
		{ OK "Content-Length: 3\r\n\r\nab", HTTP_INCOMPLETE, "ab" },
		{ OK "A: b\r\n", HTTP_INCOMPLETE },
		{ OK "Content-Length: 17\r\n\r\n", HTTP_TOO_LARGE },
		{ OK "\r\nseventeen letters", HTTP_TOO_LARGE },
		{ CHUNKED "9\r\n123456789\r\n8\r\n", HTTP_TOO_LARGE },
		{ CHUNKED "10000000000000001\r\n", HTTP_MALFORMED },
		{ CHUNKED "1\r\nab\r\n", HTTP_MALFORMED },
		{ OK "Content-Length: -1\r\n\r\n", HTTP_MALFORMED },
		{ OK "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
		    HTTP_MALFORMED },
		{ OK "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
		    HTTP_MALFORMED },
		{ OK "Transfer-Encoding: gzip\r\n\r\n", HTTP_MALFORMED },
		{ OK "A : b\r\n\r\n", HTTP_MALFORMED },
		{ OK "A: b\r\n folded\r\n\r\n", HTTP_MALFORMED },
		{ OK "A: b\rc\r\n\r\n", HTTP_MALFORMED },
		{ "HTTP/1.1 20 OK\r\n\r\n", HTTP_MALFORMED },
		{ "\x15\x03\x03", HTTP_MALFORMED },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		for (size_t step = 1; step < 40; step++) {
			autobuf struct buf body = { 0 };

			if (decode(cases[i].text, step, &body) !=
			    cases[i].progress)
				fail_msg("case %zu, step %zu", i, step);
			if (cases[i].body != NULL)
				assert_string_equal(
				    buf_cstr(&body), cases[i].body);
		}
	}
}

TEST(an_endless_head_is_refused)
{
	autobuf struct buf text = { 0 };
	struct http_head head;

	buf_add_str(&text, OK);
	while (text.len < HTTP_MAX_HEAD)
		buf_add_str(&text, "A: b\r\n");
	buf_add_str(&text, "\r\n");
	assert_int_equal(
	    http_parse_response(&head, buf_span(&text)), HTTP_TOO_LARGE);
}

TEST(tokens_are_found_in_lists)
{
	struct http_head head;

	assert_int_equal(
	    http_parse_response(&head,
		span_of(OK "Connection: a\r\nconnection: b , UPGRADE\r\n\r\n")),
	    HTTP_COMPLETE);
	assert_true(http_has_token(&head, "Connection", "upgrade"));
	assert_false(http_has_token(&head, "Connection", "up"));
}

TEST(nothing_can_inject_a_field)
{
	autobuf struct buf out = { 0 };

	assert_false(http_put_field(&out, "Key", "x\r\nA: b"));
	assert_false(http_put_field(&out, "A: b\r\nKey", "x"));
	assert_true(http_put_field(&out, "Key", "x y"));
	assert_string_equal(buf_cstr(&out), "Key: x y\r\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(responses_decode_alike_however_they_are_split),
		cmocka_unit_test(an_endless_head_is_refused),
		cmocka_unit_test(tokens_are_found_in_lists),
		cmocka_unit_test(nothing_can_inject_a_field),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
