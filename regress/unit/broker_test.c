/* The broker's HTTP, its scrubbing, and placeholders. No socket is opened. */
#include <stdio.h>

#include "common/wire/base64.h"
#include "jbx-box/placeholder.h"
#include "jbx-broker/exchange.h"
#include "regress/unit/unit.h"

#define REAL "real/value+0123456789?>"
#define FAKE "placeholder.for.the.box"
#define ELSEWHERE "other.hosts.placeholder"

#define HOST "Host: a.test\r\n"
#define GET "GET / HTTP/1.1\r\n" HOST
#define POST "POST / HTTP/1.1\r\n" HOST
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define END "Accept-Encoding: identity\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define EMPTY "Content-Length: 0\r\n\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n"
#define SWITCHED "HTTP/1.1 101 OK\r\n" UPGRADE "\r\n"

static struct keyring keyring = {
	{ { "KEY", REAL, FAKE },
	    { "OTHER", "the.other.hosts.own.key", ELSEWHERE } },
	2
};
static struct scrubber *scrubber;
static struct exchange ex;
static struct buf events;

static void
note(const struct broker_event *event)
{
	buf_printf(&events, "%s%.*s ", broker_verdict_name(event->verdict),
	    (int)event->secret.len, (const char *)event->secret.data);
}

static void
restart(void)
{
	exchange_free(&ex);
	buf_free(&events);
	ex = (struct exchange){ { "a.test", 443, &keyring }, scrubber, note };
}

static void
give(struct peer *peer, const char *text)
{
	buf_add_str(&peer->in, text);
	exchange_advance(&ex);
}

static void
expect(struct peer *peer, const char *text)
{
	assert_string_equal(buf_cstr(&peer->out), text);
	peer->out.len = 0;
}

/* Start again, with a request that the server has been sent. */
static void
ask(const char *request)
{
	restart();
	give(&ex.box, request);
	assert_true(ex.server.out.len > 0);
	ex.server.out.len = 0;
}

static void
expect_refusal(const char *status, const char *event)
{
	assert_true(ex.over);
	assert_memory_equal(
	    buf_cstr(&ex.box.out) + strlen("HTTP/1.1 "), status, 3);
	assert_string_equal(buf_cstr(&events), event);
}

TEST(only_authentication_fields_get_the_key)
{
	static const char *const changed[][2] = {
		{ "Authorization: Bearer " FAKE,
		    "Authorization: Bearer " REAL },
		{ "x-API-key:" FAKE " ", "x-API-key: " REAL },
		{ "Authorization: Token token=\"" FAKE "\", a=b",
		    "Authorization: Token token=\"" REAL "\", a=b" },
	};
	static const char *const same[] = { "User-Agent: " FAKE,
		"Cookie: a=" FAKE, "Idempotency-Key: " FAKE,
		"X-Amz-Meta-Api-Key: " FAKE, "Proxy-Authorization: " FAKE,
		"Authorization: Bearer a" FAKE, "Authorization: " FAKE "a",
		"Authorization: " ELSEWHERE, "Authorization: Basic !" };
	char text[512];

	for (size_t i = 0; i < nitems(changed) + nitems(same); i++) {
		const bool used = i < nitems(changed);
		const char *before =
		    used ? changed[i][0] : same[i - nitems(changed)];

		restart();
		snprintf(text, sizeof(text), GET "%s\r\n\r\n", before);
		give(&ex.box, text);
		snprintf(text, sizeof(text), GET "%s\r\n" END,
		    used ? changed[i][1] : before);
		expect(&ex.server, text);
		assert_string_equal(buf_cstr(&events), used ? "okKEY " : "");
	}
}

static void
put_basic(struct buf *out, const char *pair, const char *end)
{
	buf_add_str(out, GET "Authorization: Basic ");
	base64_encode(out, span_of(pair));
	buf_printf(out, "\r\n%s", end);
}

TEST(basic_gets_it_as_the_user_or_the_password)
{
	static const char *const pairs[][2] = { { "me:" FAKE, "me:" REAL },
		{ FAKE ":", REAL ":" } };

	for (size_t i = 0; i < nitems(pairs); i++) {
		autobuf struct buf before = { 0 };
		autobuf struct buf after = { 0 };

		put_basic(&before, pairs[i][0], "\r\n");
		put_basic(&after, pairs[i][1], END);
		restart();
		give(&ex.box, buf_cstr(&before));
		expect(&ex.server, buf_cstr(&after));
	}
}

TEST(a_target_a_body_and_a_trailer_keep_the_placeholder)
{
	restart();
	give(&ex.box,
	    "POST /" FAKE "?" FAKE " HTTP/1.1\r\n" HOST CHUNKED "\r\n"
	    "17;a=b\n" FAKE "\n0\r\nAuthorization: " FAKE
	    "\r\nHost: b\r\n\r\n");
	expect(&ex.server,
	    "POST /" FAKE "?" FAKE " HTTP/1.1\r\n" HOST CHUNKED END
	    "17\r\n" FAKE "\r\n0\r\nAuthorization: " FAKE "\r\n\r\n");
	assert_int_equal(events.len, 0);
}

TEST(the_head_is_written_anew)
{
	restart();
	give(&ex.box,
	    "\r\nPOST HTTPS://A.test.:443?a HTTP/1.1\nhost: a.TEST.\n"
	    "Content-Length: 01\nConnection: Content-Length\nUpgrade: h2c\n"
	    "Transfer_Encoding: chunked\nRange: bytes=1-2\nTE: gzip\n"
	    "X-Forwarded-Host: b.test\nAccept-Encoding: br\nA: b\n\nx");
	expect(&ex.server,
	    "POST /?a HTTP/1.1\r\n" HOST "A: b\r\nContent-Length: 1\r\n" END
	    "x");
}

TEST(a_request_that_is_unclear_or_for_another_name_is_refused)
{
	static const char *const misdirected[] = { "GET / HTTP/1.1\r\n\r\n",
		GET HOST "\r\n", "GET / HTTP/1.1\r\nHost: a.test.b\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: a.test:80\r\n\r\n",
		"GET https://b.test/ HTTP/1.1\r\n" HOST "\r\n",
		"GET https://a.test@b.test/ HTTP/1.1\r\n" HOST "\r\n" };
	static const char *const bad[] = { "TRACE / HTTP/1.1\r\n" HOST "\r\n",
		"track / HTTP/1.1\r\n" HOST "\r\n",
		POST "X-HTTP-Method-Override: TRACE\r\n\r\n",
		"CONNECT b.test:443 HTTP/1.1\r\n" HOST "\r\n",
		"GET http://b.test/ HTTP/1.1\r\n" HOST "\r\n",
		"GET /\ta HTTP/1.1\r\n" HOST "\r\n", "PRI * HTTP/2.0\r\n\r\n",
		POST CHUNKED EMPTY, POST "Content-Length: 1\r\n" EMPTY,
		POST "Content-Length: +1\r\n\r\n",
		POST "Content-Length : 1\r\n\r\n",
		POST "Transfer-Encoding: gzip, chunked\r\n\r\n",
		"POST / HTTP/1.0\r\n" HOST CHUNKED "\r\n",
		GET "A: b\r\n c\r\n\r\n", GET "A: b\rc: d\r\n\r\n" };

	for (size_t i = 0; i < nitems(misdirected) + nitems(bad); i++) {
		const bool other = i < nitems(misdirected);

		restart();
		give(&ex.box,
		    other ? misdirected[i] : bad[i - nitems(misdirected)]);
		expect_refusal(other ? "421" : "400",
		    other ? "other-name " : "bad-request ");
		expect(&ex.server, "");
	}
	ask(POST CHUNKED "\r\n");
	give(&ex.box, "1\r\nab\r\n");
	expect_refusal("400", "bad-request ");
}

TEST(requests_go_one_at_a_time_and_outlast_a_half_close)
{
	restart();
	ex.box.ended = true;
	give(&ex.box, "HEAD / HTTP/1.1\r\n" HOST "\r\n" GET "\r\n" GET "\r\n");
	expect(&ex.server, "HEAD / HTTP/1.1\r\n" HOST END);
	give(&ex.server, OK CHUNKED "Content-Encoding: br\r\n\r\n");
	expect(&ex.server, GET END);
	give(&ex.server, "HTTP/1.1 304 A\r\nContent-Length: 9\r\n\r\n");
	expect(&ex.server, GET END);
	assert_false(ex.over);
	give(&ex.server, "HTTP/1.1 204 A\r\nAlt-Svc: h3\r\n\r\n");
	expect(&ex.box,
	    OK CHUNKED "Content-Encoding: br\r\n\r\n"
		       "HTTP/1.1 304 A\r\nContent-Length: 9\r\n\r\n"
		       "HTTP/1.1 204 A\r\n\r\n");
	assert_true(ex.over && !ex.cut);
}

TEST(an_interim_response_passes)
{
	ask(POST "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n");
	give(&ex.server, "HTTP/1.1 100 " REAL "\r\n\r\n");
	give(&ex.box, "x");
	expect(&ex.server, "x");
	give(&ex.server, OK EMPTY);
	expect(&ex.box, "HTTP/1.1 100 " FAKE "\r\n\r\n" OK EMPTY);
	assert_false(ex.over);
}

TEST(no_request_follows_a_body_that_may_be_unread)
{
	static const char *const cases[][2] = {
		{ GET "Content-Length: 1\r\n\r\nx", OK EMPTY },
		{ POST "Content-Length: 1\r\n\r\nx",
		    "HTTP/1.1 301 A\r\n" EMPTY },
		{ POST "Content-Length: 2\r\n\r\nx", OK EMPTY },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		ask(cases[i][0]);
		give(&ex.server, cases[i][1]);
		give(&ex.box, GET "\r\n");
		expect(&ex.server, "");
		assert_non_null(
		    strstr(buf_cstr(&ex.box.out), "Connection: close"));
	}
}

TEST(a_response_that_cannot_be_scrubbed_is_refused)
{
	static const char *const bad[] = { OK "Content-Encoding: gzip\r\n\r\n",
		OK "Content-Encoding: identity\r\nContent-Encoding: br\r\n\r\n",
		OK "Transfer-Encoding: gzip, chunked\r\n\r\n", OK CHUNKED EMPTY,
		"HTTP/1.1 206 Part\r\n\r\n", SWITCHED, REAL };

	for (size_t i = 0; i < nitems(bad); i++) {
		ask(GET "\r\n");
		give(&ex.server, bad[i]);
		expect_refusal("502", "bad-response ");
	}
	ask(GET UPGRADE "\r\n");
	give(&ex.server,
	    "HTTP/1.1 101 A\r\n" UPGRADE "Sec-WebSocket-Extensions: a\r\n\r\n");
	expect_refusal("502", "bad-response ");
}

TEST(chunks_and_trailers_are_scrubbed)
{
	ask(GET "\r\n");
	give(&ex.server, OK CHUNKED "A: " REAL "\r\n\r\n7\r\na real/\r\n");
	expect(&ex.box, OK CHUNKED "A: " FAKE "\r\n\r\n2\r\na \r\n");
	give(
	    &ex.server, "12\r\nvalue+0123456789?>\r\n0\r\nB: " REAL "\r\n\r\n");
	expect(&ex.box, "17\r\n" FAKE "\r\n0\r\nB: " FAKE "\r\n\r\n");
}

TEST(frames_are_scrubbed)
{
	ask(GET UPGRADE "\r\n\x81\x80mask");
	expect(&ex.server, "");
	give(&ex.server,
	    SWITCHED "\x01\x07"
		     "a real/"
		     "\x89\x17" REAL);
	expect(&ex.server, "\x81\x80mask");
	give(&ex.server, "\x80\x12value+0123456789?>");
	expect(&ex.box,
	    SWITCHED "\x01\x02"
		     "a "
		     "\x89\x17" FAKE "\x80\x17" FAKE);
	give(&ex.server, "\xc1\x01z");
	expect(&ex.box, "");
	assert_true(ex.over && ex.cut);
}

/* After `before` bytes of other text, in pieces of `size`. */
static void
expect_scrubbed(const char *text, const char *gone, size_t before, size_t size)
{
	autofree char *whole = xasprintf("%*s%s\n", (int)before, "", text);
	autobuf struct buf held = { 0 };
	autobuf struct buf out = { 0 };

	assert_non_null(strstr(whole, gone));
	for (size_t at = 0; at < strlen(whole); at += size) {
		size_t ready;

		buf_add(&held, whole + at, strnlen(whole + at, size));
		ready = scrub_stream(scrubber, &held);
		buf_add(&out, held.data, ready);
		buf_consume(&held, ready);
	}
	assert_int_equal(out.len, strlen(whole));
	assert_null(strstr(buf_cstr(&out), gone));
}

TEST(each_spelling_is_scrubbed_wherever_it_is_cut)
{
	static const char *const texts[] = { REAL, "real\\/value+0123456789?>",
		"real%2Fvalue%2B0123456789%3F%3E",
		"7265616c2f76616c75652b303132333435363738393f3e",
		"7265616C2F76616C75652B303132333435363738393F3E" };

	for (size_t n = 0; n < 300; n++) {
		const char *text = texts[n % nitems(texts)];
		autofree char *pair =
		    xasprintf("%.*s" REAL, (int)(n % 3), "a:");
		autobuf struct buf digits = { 0 };
		autofree char *middle = NULL;

		expect_scrubbed(text, text + 8, n % 7, 1 + n / 5);
		base64_encode(&digits, span_of(pair));
		for (size_t i = 0; n % 2 == 1 && i < digits.len; i++)
			if (strchr("+/", digits.data[i]) != NULL)
				digits.data[i] =
				    digits.data[i] == '+' ? '-' : '_';
		middle = xstrndup(buf_cstr(&digits) + 8, 8);
		expect_scrubbed(buf_cstr(&digits), middle, n % 7, 1 + n / 5);
	}
}

TEST(what_is_held_back_tells_nothing_of_a_guess)
{
	static const char *const guesses[] = { "a real/val", "a real/vXX" };

	for (size_t i = 0; i < nitems(guesses); i++) {
		autobuf struct buf text = { 0 };

		buf_add_str(&text, guesses[i]);
		assert_int_equal(scrub_stream(scrubber, &text), 2);
	}
}

TEST(a_placeholder_has_the_shape_and_no_more)
{
	static const char *const shapes[][3] = {
		{ "ghp_"
		  "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0",
		    "ghp_Jailbox" },
		{ "own_"
		  "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0",
		    "Jailbox" },
		{ "sk-ant-api03-a", "sk-" },
		{ "0123456789abcdef", "", "0123456789abcdef" },
		{ "01234567-89ab-cdef-0123-456789abcdef", "",
		    "0123456789abcdef-" },
		{ "eyJ"
		  "aaaaaaaaaaaaaaaaaaaa.bbbbbbbbbbbbbbbbbbbbbb.ccccccccccccccc",
		    "eyJhbGci" },
	};

	for (size_t i = 0; i < nitems(shapes); i++) {
		autofree char *key = xstrdup(shapes[i][0]);
		autofree char *made = placeholder_make("A", span_of(key));
		autofree char *renamed = placeholder_make("B", span_of(key));
		autofree char *again = NULL;

		key[strlen(key) - 1] = 'e';
		again = placeholder_make("A", span_of(key));
		assert_string_equal(made, again);
		assert_string_not_equal(made, renamed);
		assert_int_equal(strlen(made), strlen(key));
		assert_memory_equal(made, shapes[i][1], strlen(shapes[i][1]));
		if (shapes[i][2] != NULL)
			assert_int_equal(
			    strspn(made, shapes[i][2]), strlen(key));
		assert_int_equal(
		    strchr(made, '.') != NULL, strchr(key, '.') != NULL);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_authentication_fields_get_the_key),
		cmocka_unit_test(basic_gets_it_as_the_user_or_the_password),
		cmocka_unit_test(
		    a_target_a_body_and_a_trailer_keep_the_placeholder),
		cmocka_unit_test(the_head_is_written_anew),
		cmocka_unit_test(
		    a_request_that_is_unclear_or_for_another_name_is_refused),
		cmocka_unit_test(
		    requests_go_one_at_a_time_and_outlast_a_half_close),
		cmocka_unit_test(an_interim_response_passes),
		cmocka_unit_test(no_request_follows_a_body_that_may_be_unread),
		cmocka_unit_test(a_response_that_cannot_be_scrubbed_is_refused),
		cmocka_unit_test(chunks_and_trailers_are_scrubbed),
		cmocka_unit_test(frames_are_scrubbed),
		cmocka_unit_test(each_spelling_is_scrubbed_wherever_it_is_cut),
		cmocka_unit_test(what_is_held_back_tells_nothing_of_a_guess),
		cmocka_unit_test(a_placeholder_has_the_shape_and_no_more),
	};

	strlist_add(&keyring.keys[0].hosts, "a.test");
	strlist_add(&keyring.keys[1].hosts, "a.test:8443");
	strlist_add(&keyring.keys[1].hosts, "*.a.test");
	scrubber = scrubber_new(&keyring);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
