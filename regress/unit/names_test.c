/* The gateway's check of names, and its summary. No address here is dialled. */
#include <stdio.h>

#include "jbx-box/gateway/hello.h"
#include "jbx-box/gateway/names.h"
#include "jbx-box/gateway/refusals.h"
#include "regress/unit/unit.h"

#define BYTES(literal) SPAN(literal, sizeof(literal) - 1)
#define GOOD "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
#define EVIL "GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a.test\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"
#define CONNECT "CONNECT a.test:443 HTTP/1.1\r\n\r\n"
#define EXTENSION_KEY_SHARE 51
#define EXTENSION_ECH 0xfe0d

static struct access listed;

/* In pieces of several sizes. What is allowed must come out as `output`. */
static void
expect_output(struct span input, const char *want, struct span output)
{
	static const size_t steps[] = { 1, 7, 1400, SIZE_MAX };

	for (size_t i = input.len > KIB(8) ? 2 : 0; i < nitems(steps); i++) {
		struct name_check check = { &listed };
		struct cursor in = cursor_over(input);
		autobuf struct buf out = { 0 };
		enum denial denial = DENY_NONE;
		char got[KIB(1)];

		while (denial == DENY_NONE && in.rest.len > 0)
			denial = names_take(&check,
			    cursor_raw(&in,
				in.rest.len < steps[i] ? in.rest.len :
							 steps[i]),
			    &out);
		if (denial == DENY_NONE)
			denial = names_take(&check, span_of(""), &out);
		snprintf(got, sizeof(got), "%s%s%s", denial_name(denial),
		    check.name[0] != '\0' ? " " : "", check.name);
		names_free(&check);
		if (strcmp(got, want) != 0)
			fail_msg("%.*s: got %s, want %s", (int)input.len,
			    (const char *)input.data, got, want);
		if (denial == DENY_NONE)
			assert_true(span_equal(buf_span(&out), output));
	}
}

static void
expect(struct span input, const char *want)
{
	expect_output(input, want, input);
}

static void
put_u16(struct buf *out, size_t value)
{
	buf_put_u8(out, (uint8_t)(value >> 8));
	buf_put_u8(out, (uint8_t)value);
}

static void
put_filler(struct buf *out, size_t type, size_t size)
{
	put_u16(out, type);
	put_u16(out, size);
	while (size-- > 0)
		buf_put_u8(out, 'x');
}

/* Like a browser's, with one extension for each of `names`, after the key. */
static void
put_hello(struct buf *out, const char *const *names, size_t key, size_t record)
{
	static const uint8_t start[] = { 3, 3, [34] = 0, 0, 2, 0x13, 1, 1, 0 };
	autobuf struct buf extensions = { 0 };
	autobuf struct buf message = { 0 };

	put_filler(&extensions, EXTENSION_KEY_SHARE, key);
	put_filler(&extensions, EXTENSION_ECH, 250);
	for (; *names != NULL; names++) {
		put_u16(&extensions, 0);
		put_u16(&extensions, strlen(*names) + 5);
		put_u16(&extensions, strlen(*names) + 3);
		buf_put_u8(&extensions, 0);
		put_u16(&extensions, strlen(*names));
		buf_add_str(&extensions, *names);
	}
	put_u16(&message, TLS_CLIENT_HELLO << 8);
	put_u16(&message, sizeof(start) + 2 + extensions.len);
	buf_add(&message, start, sizeof(start));
	put_u16(&message, extensions.len);
	buf_add_span(&message, buf_span(&extensions));
	for (size_t at = 0; at < message.len; at += record) {
		const size_t len =
		    message.len - at < record ? message.len - at : record;

		buf_add_str(out, "\x16\3\1");
		put_u16(out, len);
		buf_add(out, message.data + at, len);
	}
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The hello follows `before`, in records of several sizes. */
static void
expect_hello(struct span before, const char *const *names, const char *want)
{
	static const size_t records[] = { 1, 5, 512, KIB(16) };

	for (size_t i = 0; i < nitems(records); i++) {
		autobuf struct buf input = { 0 };

		buf_add_span(&input, before);
		put_hello(&input, names, 1216, records[i]);
		buf_add_span(&input, BYTES("\x17\3\3\0\1x"));
		expect(buf_span(&input), want);
	}
}

TEST(a_hello_needs_one_listed_name)
{
	const struct span none = BYTES("");
	autobuf struct buf large = { 0 };

	expect_hello(none, NAMES("a.test"), "ok");
	expect_hello(none, NAMES("X.B.Test."), "ok");
	expect_hello(none, NAMES("Evil.test"), "other-name evil.test");
	expect_hello(none, NAMES(NULL), "no-name");
	expect_hello(none, NAMES("a.test", "evil.test"), "unreadable");
	expect_hello(none, NAMES("evil\n.b.test"), "unreadable evil?.b.test");
	expect_hello(
	    BYTES("\x15\3\1\0\2\1\x5a"), NAMES("a.test"), "unreadable");
	expect_hello(BYTES("\x16\3\1\0\0"), NAMES("a.test"), "unreadable");
	expect_hello(BYTES(CONNECT), NAMES("a.test"), "ok");
	expect_hello(BYTES(CONNECT), NAMES("c.test"), "other-name c.test");
	expect(BYTES("\x16\3\1\0\x50\1\0"), "unreadable");
	put_hello(&large, NAMES("a.test"), HELLO_MAX, KIB(16));
	expect(buf_span(&large), "unreadable");
}

TEST(a_second_hello_is_checked_too)
{
	autobuf struct buf first = { 0 };

	put_hello(&first, NAMES("a.test"), 32, KIB(16));
	buf_add_span(&first, BYTES("\x14\3\3\0\1\1"));
	expect_hello(buf_span(&first), NAMES("a.test"), "ok");
	expect_hello(buf_span(&first), NAMES("c.test"), "other-name c.test");
	buf_add_span(&first, BYTES("\x16\3\3\0\x09\1ncrypted"));
	expect(buf_span(&first), "ok");
}

TEST(every_name_in_every_request_must_be_listed)
{
	static const char *const cases[][2] = {
		{ GOOD "\r\n" GOOD, "ok" },
		{ "OPTIONS * HTTP/1.0\r\nhOST:\tA.Test.:80 \r\n\r\n", "ok" },
		{ "GET http://a.test?q HTTP/1.0\r\n\r\n", "ok" },
		{ POST "Content-Length: 35\r\n\r\n" EVIL GOOD, "ok" },
		{ CHUNKED "23;x\r\n" EVIL "\r\n0\r\nA: b\r\n\r\n" GOOD, "ok" },
		{ "\r\n" EVIL, "other-name evil.test" },
		{ GOOD EVIL, "other-name evil.test" },
		{ CHUNKED "0\r\n\r\n" EVIL, "other-name evil.test" },
		{ POST "Upgrade: websocket\r\n\r\n" EVIL,
		    "other-name evil.test" },
		{ POST "Host: c.test\r\n\r\n", "other-name c.test" },
		{ "GET ftp://c.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
		    "other-name c.test" },
		{ "CONNECT c.test:1 HTTP/1.1\r\nHost: a.test\r\n\r\n",
		    "other-name c.test" },
		{ "GET / HTTP/1.0\r\n\r\n", "no-name" },
		{ "GET / HTTP/1.1\r\nHost: [::1]:80\r\n\r\n", "no-name [::1]" },
		{ "GET http://c.test#.b.test/ HTTP/1.0\r\n\r\n",
		    "unreadable c.test#.b.test" },
		{ "GET http://a.test:1@c/ HTTP/1.0\r\n\r\n",
		    "unreadable a.test:1@c" },
		{ POST "Host: a.test\r\n\r\n", "unreadable" },
		{ POST "Host : c.test\r\n\r\n", "unreadable" },
		{ POST " c.test\r\n\r\n", "unreadable" },
		{ POST "A: b\nContent-Length: 35\r\n\r\n" EVIL, "unreadable" },
		{ POST "Content-Length: 0\r\nContent-Length: 35\r\n\r\n" EVIL,
		    "unreadable" },
		{ CHUNKED "1;\nx\r\n0\r\n\r\n", "unreadable" },
		{ GOOD "\x81", "unreadable" },
		{ " GET\tx  http/1.1\r\nHost: c.test\r\n\r\n", "unreadable" },
		{ "GET \t HTTP/1.1\r\nHost: c.test\r\n\r\n", "unreadable" },
		{ "GET x://c.test/\r\n", "unreadable" },
		{ "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "unreadable" },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		expect(span_of(cases[i][0]), cases[i][1]);
	expect_output(BYTES(POST "upgrade: h2c\r\nA: b\r\n\r\n"), "ok",
	    BYTES(POST "A: b\r\n\r\n"));
}

TEST(other_protocols_pass_at_once)
{
	const struct span starts[] = { BYTES("SSH-2.0-OpenSSH_9.2 Debian\r\n"),
		BYTES("EHLO box\r\n"), BYTES("*1\r\n"), BYTES("{\"a\""),
		BYTES("\0\0\0\x08\x04\xd2\x16\x2f"),
		BYTES("\x16\1\0\0\1\0\0\0"),

		BYTES("OPTIONS rtsp://a.test/ RTSP/1.0\r\n") };

	for (size_t i = 0; i < nitems(starts); i++) {
		struct name_check check = { &listed };
		autobuf struct buf out = { 0 };

		assert_int_equal(
		    names_take(&check, starts[i], &out), DENY_NONE);
		assert_true(span_equal(buf_span(&out), starts[i]));
		assert_int_equal(check.stage, NAMES_DONE);
		names_free(&check);
	}
}

TEST(a_start_with_no_line_end_passes_after_a_silence)
{
	expect(BYTES("0023git-upload-pack /a\0host=a.test\0"), "ok");
	expect(BYTES("ping"), "ok");
	expect(BYTES("GET /"), "unreadable");
}

TEST(what_is_held_is_limited)
{
	static const char *const starts[] = { "", POST "A: ", CHUNKED "1;" };

	for (size_t i = 0; i < nitems(starts); i++) {
		struct name_check check = { &listed };
		autobuf struct buf input = { 0 };
		autobuf struct buf out = { 0 };

		buf_printf(&input, "%s%0*d", starts[i], (int)HTTP_MAX_HEAD, 0);
		assert_int_equal(names_take(&check, buf_span(&input), &out),
		    DENY_UNREADABLE);
		names_free(&check);
	}
}

TEST(the_summary_is_bounded_and_warns_of_metadata)
{
	static const char *const addresses[] = { "169.254.169.254",
		"168.63.129.16", "100.100.100.200", "fd00:ec2::254",
		"64:ff9b::100.100.100.200", "10.0.0.1" };
	struct refusals refusals = { 0 };

	for (size_t i = 0; i < nitems(addresses); i++) {
		const struct ip ip = ip_of(addresses[i]);

		refusals_note(&refusals,
		    &(struct net_attempt){ false,
			ip_classify(&ip, &(struct prefixes){ 0 }), "",
			.to = { ip, 80 } });
		assert_int_equal(strstr(refusals.lines[i], "metadata") != NULL,
		    i < nitems(addresses) - 1);
	}
	for (char name[] = "a"; name[0] <= 'z'; name[0]++)
		refusals_note(&refusals,
		    &(struct net_attempt){ true, DENY_UNLISTED, name });
	assert_int_equal(refusals.count, REFUSALS_MAX);
	assert_true(refusals.more);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hello_needs_one_listed_name),
		cmocka_unit_test(a_second_hello_is_checked_too),
		cmocka_unit_test(every_name_in_every_request_must_be_listed),
		cmocka_unit_test(other_protocols_pass_at_once),
		cmocka_unit_test(
		    a_start_with_no_line_end_passes_after_a_silence),
		cmocka_unit_test(what_is_held_is_limited),
		cmocka_unit_test(the_summary_is_bounded_and_warns_of_metadata),
	};

	strlist_add(&listed.hosts, "a.test");
	strlist_add(&listed.hosts, "*.b.test");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
