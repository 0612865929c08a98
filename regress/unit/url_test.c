#include "regress/unit/unit.h"

#include <string.h>

#include "common/wire/address.h"
#include "jbx-relayc/net/proxy.h"

static struct url
url_of(const char *text)
{
	struct error error;
	struct url url;

	if (!url_parse(&url, text, &error))
		fail_msg("%s: %s", text, error.text);
	return url;
}

TEST(urls_are_taken_apart)
{
	static const char *const cases[][2] = {
		{ "https://Relay.Example",
		    "tls relay.example 443 relay.example " },
		{ "HTTPS://a.example:443/", "tls a.example 443 a.example " },
		{ "http://127.0.0.1:8080/A/b//",
		    "plain 127.0.0.1 8080 127.0.0.1:8080 /A/b" },
		{ "https://[::1]:80/a@b", "tls ::1 80 [::1]:80 /a@b" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		const struct url url = url_of(cases[i][0]);
		autofree char *parts =
		    xasprintf("%s %s %u %s %s", url.tls ? "tls" : "plain",
			url.host, url.port, url.authority, url.prefix);

		assert_string_equal(parts, cases[i][1]);
	}
}

TEST(a_bad_url_is_refused_with_the_cause)
{
	autofree char *long_host = xasprintf("https://%0254d", 1);
	autofree char *long_path = xasprintf("https://a/%01024d", 1);
	autofree char *long_port = xasprintf("https://a:%02048d", 1);
	const char *const cases[][2] = {
		{ long_port, "above 2047" },
		{ "https://[v1.a]", "host" },
		{ "https://a%41", "host" },
		{ "https:///a", "host" },
		{ "relay.example", "https://" },
		{ "https://", "host" },
		{ long_host, "host" },
		{ "https://a\\b", "host" },
		{ long_path, "path" },
		{ "https://a/\r\nB: c", "printable" },
		{ "https://café.example", "ASCII" },
		{ "https://me:pw@a", "password" },
		{ "https://a/?b", "query" },
		{ "https://a:", "port" },
		{ "https://a:0", "port" },
		{ "https://a:65536", "port" },
		{ "https://a:1x", "port" },
		{ "https://[::1]x", "port" },
		{ "https://fd00::1", "brackets" },
		{ "https://[::1", "brackets" },
		{ "https://[a]", "brackets" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct error error;
		struct url url;

		assert_false(url_parse(&url, cases[i][0], &error));
		if (strstr(error.text, cases[i][1]) == NULL)
			fail_msg("%s: %s", cases[i][0], error.text);
	}
}

TEST(only_loopback_is_loopback)
{
	static const struct {
		const char *text;
		bool loopback;
	} cases[] = {
		{ "127.0.0.1", true },
		{ "127.255.0.9", true },
		{ "::1", true },
		{ "::ffff:127.0.0.1", true },
		{ "0.0.0.0", false },
		{ "::", false },
		{ "128.0.0.1", false },
		{ "1.0.0.127", false },
		{ "::ffff:192.0.2.1", false },
		{ "7f00::1", false },
		{ "2001:db8::7f00:1", false },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		union address address;

		assert_true(address_parse(&address, cases[i].text));
		assert_int_equal(
		    address_is_loopback(&address), cases[i].loopback);
	}
}

TEST(no_proxy_lists_domains_addresses_and_prefixes)
{
	static const struct {
		const char *url, *no_proxy;
		bool direct;
	} cases[] = {
		{ "https://a.example", "", false },
		{ "https://a.example", ",, .", false },
		{ "https://a.example", "*", true },
		{ "https://a.example", "b.example, A.example", true },
		{ "https://a.example", ".example", true },
		{ "https://a.example", "*.example", true },
		{ "https://aa.example", "a.example", false },
		{ "https://a.example", "a.example:443", true },
		{ "https://a.example", "a.example:8443", false },
		{ "https://192.0.2.130", "192.0.2.128/25", true },
		{ "https://192.0.2.127", "192.0.2.128/25", false },
		{ "https://192.0.2.1", "2.1 192.0.2.9/ ::/0", false },
		{ "https://[2001:db8::1]", "2001:db8:0::1", true },
		{ "https://[2001:db8::1]", "[2001:db8::1]:443", true },
		{ "https://[2001:db8::1]", "2001:db8::/32", true },
		{ "https://localhost", "", true },
		{ "https://[::1]", "", true },
		{ "https://localhost.example", "", false },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		const struct url url = url_of(cases[i].url);

		if (proxy_bypassed(&url, cases[i].no_proxy) != cases[i].direct)
			fail_msg("%s with %s", cases[i].url, cases[i].no_proxy);
	}
}

TEST(a_proxy_gets_its_credentials_encoded)
{
	const struct url target = url_of("https://[2001:db8::1]");
	autobuf struct buf request = { 0 };
	struct error error;
	struct proxy proxy;

	assert_false(proxy_parse(&proxy, "socks5://a.example", &error));
	assert_true(proxy_parse(&proxy, "me:%0d%0a@%@a.example:3128/", &error));
	assert_string_equal(proxy.url.authority, "a.example:3128");
	proxy_put_connect(&request, &proxy, &target);
	assert_string_equal(buf_cstr(&request),
	    "CONNECT [2001:db8::1]:443 HTTP/1.1\r\nHost: [2001:db8::1]:443\r\n"
	    "Proxy-Authorization: Basic bWU6DQpAJQ==\r\n\r\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(urls_are_taken_apart),
		cmocka_unit_test(a_bad_url_is_refused_with_the_cause),
		cmocka_unit_test(only_loopback_is_loopback),
		cmocka_unit_test(no_proxy_lists_domains_addresses_and_prefixes),
		cmocka_unit_test(a_proxy_gets_its_credentials_encoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
