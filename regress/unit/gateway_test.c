/* What the box's gateway decides and parses. No address here is dialled. */
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jbx-box/gateway/gateway.h"
#include "regress/unit/unit.h"

#define BYTES(literal) SPAN(literal, sizeof(literal) - 1)
#define QUERY_HEAD "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define WWW_A "\3www\4Test\0\0\1\0\1"

static const struct prefixes no_links;

static void
expect_class(const struct prefixes *host, const char *address, const char *want)
{
	const struct ip ip = ip_of(address);
	const char *got = denial_name(ip_classify(&ip, host));

	if (strcmp(got, want) != 0)
		fail_msg("%s: got %s, want %s", address, got, want);
}

/* And its mapped, NAT64 and 6to4 forms. */
static void
expect_every_form(
    const struct prefixes *host, const char *ipv4, const char *want)
{
	const struct ip ip = ip_of(ipv4);
	autofree char *mapped = xasprintf("::ffff:%s", ipv4);
	autofree char *nat64 = xasprintf("64:ff9b::%s", ipv4);
	autofree char *six_to_four = xasprintf("2002:%02x%02x:%02x%02x:5::1",
	    ip.bytes[12], ip.bytes[13], ip.bytes[14], ip.bytes[15]);

	expect_class(host, ipv4, want);
	expect_class(host, mapped, want);
	expect_class(host, nat64, want);
	expect_class(host, six_to_four, want);
}

static void
expect_each(const char *const (*rows)[2], size_t count,
    void (*expect)(const struct prefixes *, const char *, const char *))
{
	for (size_t i = 0; i < count; i++) {
		autofree char *addresses = xstrdup(rows[i][1]);

		for (char *rest = addresses; rest != NULL;)
			expect(&no_links, strsep(&rest, " "), rows[i][0]);
	}
}

TEST(ipv4_ranges_end_where_they_should_in_every_form)
{
	static const char *const rows[][2] = {
		{ "loopback", "127.0.0.0 127.0.0.53 127.255.255.255" },
		{ "private",
		    "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255" },
		{ "private", "192.168.0.0 192.168.255.255" },
		{ "link-local", "169.254.0.0 169.254.169.254 169.254.255.255" },
		{ "link-local", "168.63.129.16" },
		{ "carrier-nat", "100.64.0.0 100.100.100.200 100.127.255.255" },
		{ "multicast", "224.0.0.0 239.255.255.255" },
		{ "reserved", "0.0.0.0 0.255.255.255 192.0.0.0 192.0.0.192" },
		{ "reserved", "192.88.99.1 198.18.0.0 198.19.255.255" },
		{ "reserved", "240.0.0.0 255.255.255.255" },
		{ "ok",
		    "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0" },
		{ "ok",
		    "126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0" },
		{ "ok", "172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255" },
		{ "ok",
		    "192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255" },
		{ "ok", "192.0.2.1 198.51.100.1 203.0.113.1" },
	};

	expect_each(rows, nitems(rows), expect_every_form);
}

TEST(ipv6_is_public_only_where_it_is_global)
{
	static const char *const rows[][2] = {
		{ "loopback", "::1" },
		{ "unique-local", "fc00:: fd00:ec2::254 fdff:ffff::1" },
		{ "link-local", "fe80::1 febf::1" },
		{ "private", "fec0::2" },
		{ "multicast", "ff02::1 ff0e::1" },
		{ "reserved",
		    ":: ::203.0.113.1 ::ffff:0:a00:1 100::1 1fff::1 4000::1" },
		{ "reserved",
		    "64:ff9b:1::a00:1 64:ff9b::1:0:0 2001::1 2001:1ff::1" },
		{ "ok",
		    "2000::1 2001:200::1 2001:db8::1 3fff::1 2606:4700::1" },
	};

	expect_each(rows, nitems(rows), expect_class);
}

static void
put_attribute(struct buf *body, unsigned short type, const char *address)
{
	const struct ip ip = ip_of(address);
	const size_t len = ip_is_v4(&ip) ? 4 : 16;
	const struct rtattr header = { (unsigned short)RTA_LENGTH(len), type };

	buf_add(body, &header, sizeof(header));
	buf_add(body, ip.bytes + sizeof(ip.bytes) - len, len);
}

static void
take_address(struct prefixes *host, const char *address, uint8_t bits)
{
	autobuf struct buf body = { 0 };

	buf_add(&body, &(struct ifaddrmsg){ .ifa_prefixlen = bits },
	    sizeof(struct ifaddrmsg));
	put_attribute(&body, IFA_ADDRESS, address);
	neighbours_take(host, RTM_NEWADDR, buf_span(&body));
}

static void
take_route(struct prefixes *host, const char *to, uint8_t bits, const char *via)
{
	autobuf struct buf body = { 0 };

	buf_add(&body,
	    &(struct rtmsg){ .rtm_dst_len = bits, .rtm_type = RTN_UNICAST },
	    sizeof(struct rtmsg));
	put_attribute(&body, RTA_DST, to);
	if (via != NULL)
		put_attribute(&body, RTA_GATEWAY, via);
	neighbours_take(host, RTM_NEWROUTE, buf_span(&body));
}

TEST(the_hosts_links_are_denied_though_public)
{
	struct prefixes host = { 0 };

	take_address(&host, "198.51.100.70", 26);
	take_address(&host, "2001:db8:1::2", 128);
	take_route(&host, "2001:db8:1::", 64, NULL);
	take_route(&host, "203.0.113.0", 24, "192.0.2.1");
	take_route(&host, "128.0.0.0", 1, NULL); /* a VPN's */

	expect_every_form(&host, "198.51.100.64", "on-link");
	expect_every_form(&host, "198.51.100.127", "on-link");
	expect_every_form(&host, "192.0.2.1", "on-link");
	expect_class(&host, "2001:db8:1:0:ffff::", "on-link");
	expect_every_form(&host, "198.51.100.128", "ok");
	expect_every_form(&host, "203.0.113.1", "ok");
	expect_class(&host, "2001:db8:1:1::", "ok");
	free(host.items);
}

TEST(endpoints_are_literal)
{
	static const char *const bad[] = { "", ":", "[", "[:1", "[]:1",
		"1.2.3.4", "1.2.3.4:", "1.2.3.4:0", "1.2.3.4:65536",
		"1.2.3.4:+1", "1.2.3:1", "::1:80", "[1.2.3.4]:1", "[::1]",
		"a.test:1", "1.2.3.4:1 accept", "1.2.3.4:4294967297" };
	struct endpoint endpoint;

	for (size_t i = 0; i < nitems(bad); i++)
		if (endpoint_parse(&endpoint, bad[i]))
			fail_msg("took \"%s\"", bad[i]);
	assert_true(endpoint_parse(&endpoint, "[::ffff:192.0.2.1]:65535"));
	assert_string_equal(ip_format(&endpoint.ip).text, "192.0.2.1");
	assert_int_equal(endpoint.port, 65535);
}

static enum denial
judge(const struct access *access, const char *text)
{
	struct endpoint to;

	assert_true(endpoint_parse(&to, text));
	return access_judge(access, &to, &no_links);
}

static void
learn(struct access *access, const char *address)
{
	const struct ip ip = ip_of(address);

	access_learn(access, "a.test", &ip);
}

TEST(a_name_narrows_and_never_widens)
{
	struct access access = { 0 };

	strlist_add(&access.hosts, "a.test");
	strlist_add(&access.hosts, "*.b.test");
	strlist_add(&access.exceptions, "10.0.0.1:80");
	assert_true(access_may_resolve(&access, "A.Test"));
	assert_true(access_may_resolve(&access, "x.y.b.test"));
	assert_false(access_may_resolve(&access, "x.a.test"));
	assert_false(access_may_resolve(&access, "b.test"));
	assert_false(access_may_resolve(&access, "xb.test"));
	assert_false(access_may_resolve(&access, "a.test.evil"));
	assert_false(access_may_resolve(&access, ""));

	assert_int_equal(judge(&access, "192.0.2.1:443"), DENY_UNLISTED);
	learn(&access, "192.0.2.1");
	learn(&access, "10.0.0.1");
	assert_int_equal(judge(&access, "192.0.2.1:443"), DENY_NONE);
	assert_int_equal(judge(&access, "10.0.0.1:443"), DENY_PRIVATE);
	assert_int_equal(judge(&access, "10.0.0.1:80"), DENY_NONE);

	for (unsigned int i = 0; i < 2 * ACCESS_MEMORY; i++) {
		autofree char *address = xasprintf("2001:db8::%x", i);

		learn(&access, address);
		if (i == ACCESS_MEMORY)
			assert_int_equal(
			    judge(&access, "192.0.2.1:443"), DENY_NONE);
	}
	assert_int_equal(judge(&access, "192.0.2.1:443"), DENY_UNLISTED);
	access_free(&access);
}

TEST(only_the_question_of_a_query_is_passed_on)
{
	autobuf struct buf out = { 0 };
	struct question question;

	assert_true(dns_get_query(BYTES("\x12\x34\1\x30\0\1\0\0\0\0\0\1" WWW_A
					"\0\0\x29\x10\0\0\0\x80\0\0\6secret"),
	    &question));
	assert_string_equal(question.name, "www.Test");
	dns_put_query(&out, &question);
	assert_true(span_equal(buf_span(&out),
	    BYTES("\x12\x34\1\0\0\1\0\0\0\0\0\1" WWW_A
		  "\0\0\x29\4\xd0\0\0\0\0\0\0")));

	out.len = 0;
	dns_put_error(&out, &question, DNS_NO_SUCH_NAME);
	assert_true(span_equal(
	    buf_span(&out), BYTES("\x12\x34\x81\x83\0\1\0\0\0\0\0\0" WWW_A)));
}

TEST(odd_queries_are_refused)
{
	const struct span whole = BYTES(QUERY_HEAD WWW_A);
	const struct span bad[] = {
		BYTES("\x12\x34\x81\0\0\1\0\0\0\0\0\0" WWW_A), /* a reply */
		BYTES("\x12\x34\x28\0\0\1\0\0\0\0\0\0" WWW_A), /* an update */
		BYTES("\x12\x34\1\0\0\2\0\0\0\0\0\0" WWW_A WWW_A),
		BYTES(QUERY_HEAD "\xc0\x0c\0\1\0\1"),
		BYTES(QUERY_HEAD "\6a.test\0\0\1\0\1"), /* one label, not two */
		BYTES(QUERY_HEAD "\3a\0b\0\0\1\0\1"),
		BYTES(QUERY_HEAD "\1a\0\0\xfc\0\1"), /* a zone transfer */
		BYTES(QUERY_HEAD "\1a\0\0\x10\0\3"), /* of the server itself */
	};
	autobuf struct buf longest = { 0 };
	struct question question;

	for (size_t i = 0; i < nitems(bad); i++) {
		assert_false(dns_get_query(bad[i], &question));
		assert_true(question.id == 0x1234 && question.name[0] == '\0');
	}
	for (size_t len = 0; len < whole.len; len++)
		assert_false(dns_get_query(SPAN(whole.data, len), &question));
	for (int last = 61; last <= 62; last++, longest.len = 0) {
		buf_add_span(&longest, BYTES(QUERY_HEAD));
		buf_printf(&longest, "?%063d?%063d?%063d%c%0*d", 0, 0, 0, last,
		    last, 0);
		buf_add_span(&longest, BYTES("\0\0\1\0\1"));
		assert_int_equal(
		    dns_get_query(buf_span(&longest), &question), last == 61);
	}
}

TEST(a_reply_gives_the_addresses_of_its_answers_alone)
{
	const struct span reply =
	    BYTES("\x12\x34\x81\x80\0\1\0\2\0\0\0\1" WWW_A
		  "\xc0\x0c\0\5\0\1\0\0\0\1\0\4\1x\xc0\x10"
		  "\1x\xc0\x10\0\1\0\1\0\0\0\1\0\4\xc0\0\2\1"
		  "\1y\xc0\x10\0\1\0\1\0\0\0\1\0\4\xc0\0\2\2");
	struct question question = { 0x1234, 1, .name = "WWW.test" };
	struct prefixes found = { 0 };

	assert_true(dns_get_reply(reply, &question, &found));
	assert_int_equal(found.count, 1);
	assert_string_equal(ip_format(&found.items[0].ip).text, "192.0.2.1");
	assert_false(dns_get_reply(BYTES(QUERY_HEAD WWW_A), &question, &found));
	assert_false(dns_get_reply(reply,
	    &(struct question){ 0x1235, 1, .name = "www.test" }, &found));
	assert_false(dns_get_reply(
	    reply, &(struct question){ 0x1234, 1, .name = "ww.test" }, &found));
	free(found.items);
}

TEST(name_servers_are_read_as_libc_does)
{
	struct ip servers[DNS_SERVERS_MAX];

	assert_int_equal(
	    dns_servers(span_of("#nameserver 192.0.2.9\nnameserver\n"
				"nameserver\t192.0.2.1\r\nnameserver x\n"
				"nameserver 2001:db8::1 # two\n"
				"nameserver 192.0.2.3\nnameserver 192.0.2.4"),
		servers),
	    3);
	assert_string_equal(ip_format(&servers[0]).text, "192.0.2.1");
	assert_string_equal(ip_format(&servers[1]).text, "2001:db8::1");
	assert_int_equal(dns_servers(span_of(""), servers), 1);
	assert_string_equal(ip_format(&servers[0]).text, "127.0.0.1");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    ipv4_ranges_end_where_they_should_in_every_form),
		cmocka_unit_test(ipv6_is_public_only_where_it_is_global),
		cmocka_unit_test(the_hosts_links_are_denied_though_public),
		cmocka_unit_test(endpoints_are_literal),
		cmocka_unit_test(a_name_narrows_and_never_widens),
		cmocka_unit_test(only_the_question_of_a_query_is_passed_on),
		cmocka_unit_test(odd_queries_are_refused),
		cmocka_unit_test(
		    a_reply_gives_the_addresses_of_its_answers_alone),
		cmocka_unit_test(name_servers_are_read_as_libc_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
