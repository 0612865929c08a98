#include "regress/unit/unit.h"

#include <sodium.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/text/json.h"
#include "jbx-relayc/sovguard/api.h"
#include "jbx-relayc/sovguard/breaker.h"
#include "jbx-relayc/sovguard/client.h"
#include "jbx-relayc/sovguard/envelope.h"

static const struct envelope_key key = { { 1, 2, 3 } };

TEST(three_failures_in_a_minute_open_the_breaker_for_half_a_minute)
{
	struct breaker breaker = { 0 };

	breaker_fail(&breaker, 0);
	breaker_fail(&breaker, 40000);
	breaker_fail(&breaker, 60000);
	assert_false(breaker_is_open(&breaker, 60000));
	breaker_fail(&breaker, 70000);
	assert_true(breaker_is_open(&breaker, 99999));
	assert_false(breaker_is_open(&breaker, 100000));

	/* It has not recovered: two of its failures are still recent. */
	breaker_fail(&breaker, 100000);
	assert_true(breaker_is_open(&breaker, 100000));
}

TEST(plain_http_is_for_loopback_alone)
{
	struct error error;
	struct url url;

	assert_true(sovguard_parse_url(&url, "https://h.invalid", &error));
	assert_true(sovguard_parse_url(&url, "http://localhost:3100/", &error));
	assert_true(sovguard_parse_url(&url, "http://[::1]:3100", &error));
	assert_false(sovguard_parse_url(&url, "http://192.0.2.1", &error));
	assert_false(
	    sovguard_parse_url(&url, "http://127.0.0.1.invalid", &error));
}

TEST(an_envelope_opens_only_unaltered_and_with_its_key)
{
	const struct envelope_key other = { { 4 } };
	autobuf struct buf sealed = { 0 };
	autobuf struct buf again = { 0 };
	autobuf struct buf opened = { 0 };

	envelope_seal(&sealed, &key, span_of("some text"));
	envelope_seal(&again, &key, span_of("some text"));
	assert_false(span_equal(buf_span(&sealed), buf_span(&again)));
	assert_false(envelope_open(&opened, &other, buf_span(&sealed)));
	for (size_t i = 0; i < sealed.len; i++) {
		sealed.data[i] ^= 1;
		assert_false(envelope_open(&opened, &key, buf_span(&sealed)));
		sealed.data[i] ^= 1;
	}
	assert_true(envelope_open(&opened, &key, buf_span(&sealed)));
	assert_string_equal(buf_cstr(&opened), "some text");
}

/* Check that a request carries the start of `content`, and say how much. */
static size_t
carried(struct span body, struct span content)
{
	static uint8_t bytes[API_MAX_BODY];
	struct error error;
	json_auto_t *request = json_parse(body, &error);
	const struct span base64 =
	    json_span(json_object_get(request, "content"));
	size_t len = 0;

	assert_int_equal(
	    sodium_base642bin(bytes, sizeof(bytes), (const char *)base64.data,
		base64.len, NULL, &len, NULL, sodium_base64_VARIANT_ORIGINAL),
	    0);
	assert_in_range(len, 1, content.len);
	assert_memory_equal(bytes, content.data, len);
	return len;
}

TEST(chunks_fit_overlap_and_cover_the_file)
{
	static uint8_t file[KIB(300)];
	char path[LIMIT_PATH] = { 0 };
	uint64_t seed = 1;

	for (size_t i = 0; i < sizeof(file); i++)
		file[i] = (uint8_t)random_below(&seed, 256);
	for (size_t round = 0; round < 8; round++) {
		struct span rest = SPAN(file, sizeof(file) - round * 40001);

		/* Each of these takes six bytes in JSON. */
		memset(path, '\1', round * 581);
		while (rest.len > 0) {
			autobuf struct buf body = { 0 };
			autobuf struct buf sealed = { 0 };
			const struct span next = api_put_scan(&body, path,
			    false, rest, envelope_capacity(API_MAX_BODY));

			envelope_seal(&sealed, &key, buf_span(&body));
			assert_in_range(sealed.len,
			    next.len > 0 ? API_MAX_BODY - 16 : 1, API_MAX_BODY);
			assert_int_equal(carried(buf_span(&body), rest),
			    rest.len - next.len +
				(next.len > 0 ? API_OVERLAP : 0));
			rest = next;
		}
	}
}

TEST(the_stricter_of_score_and_action_stands)
{
	static const struct {
		const char *body;
		int score; /* -1 if it is no verdict */
	} cases[] = {
		{ "{\"score\":0,\"action\":\"allow\"}", 0 },
		{ "{\"score\":0.29}", 29 },
		{ "{\"score\":0.699}", 69 },
		{ "{\"score\":0.7,\"action\":\"allow\"}", 70 },
		{ "{\"score\":1}", 100 },
		{ "{\"score\":0.15,\"action\":\"warn\"}", 30 },
		{ "{\"score\":0.6,\"action\":\"block\"}", 70 },
		{ "{\"score\":0,\"safe\":false}", 30 },
		{ "{\"score\":0,\"action\":\"quarantine\"}", -1 },
		{ "{\"score\":\"0\"}", -1 },
		{ "{\"score\":1.5}", -1 },
		{ "{\"score\":-1}", -1 },
		{ "{\"safe\":true}", -1 },
		{ "[]", -1 },
		{ "<html>", -1 },
		{ "", -1 },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct api_verdict verdict = { .of_write = true };
		const bool ok =
		    api_add_verdict(&verdict, span_of(cases[i].body));

		assert_int_equal(ok ? verdict.score : -1, cases[i].score);
	}
}

TEST(chunks_add_up_to_the_worst_score_and_the_names_of_their_flags)
{
	struct api_verdict verdict = { 0 };

	assert_true(api_add_verdict(&verdict,
	    span_of(
		"{\"score\":0.8,\"flags\":[\"a:b (quoted text)\",7,\"\\u001b\"]}")));
	assert_true(api_add_verdict(&verdict,
	    span_of(
		"{\"score\":0.1,\"flags\":[\"a:b\"],\"warnings\":[\"c\"]}")));
	assert_int_equal(verdict.score, 80);
	assert_int_equal(verdict.flags.count, 2);
	assert_string_equal(verdict.flags.items[0], "a:b");
	assert_string_equal(verdict.flags.items[1], "c");
	strlist_free(&verdict.flags);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_http_is_for_loopback_alone),
		cmocka_unit_test(
		    three_failures_in_a_minute_open_the_breaker_for_half_a_minute),
		cmocka_unit_test(
		    an_envelope_opens_only_unaltered_and_with_its_key),
		cmocka_unit_test(chunks_fit_overlap_and_cover_the_file),
		cmocka_unit_test(the_stricter_of_score_and_action_stands),
		cmocka_unit_test(
		    chunks_add_up_to_the_worst_score_and_the_names_of_their_flags),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
