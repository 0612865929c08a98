#include "regress/unit/unit.h"

#include <string.h>

#include "common/text/json.h"
#include "common/wire/base64.h"

static void
repeat(struct buf *out, const char *s, size_t times)
{
	while (times-- > 0)
		buf_add_str(out, s);
}

static void
assert_refused(struct span text, const char *reason)
{
	struct error error;

	assert_null(json_parse(text, &error));
	if (strstr(error.text, reason) == NULL)
		fail_msg("\"%s\" does not say \"%s\"", error.text, reason);
}

/* jansson alone is the reference, on a sample damaged in random places. */
TEST(it_agrees_with_jansson)
{
	static const char sample[] =
	    "{\"a\" :[1,-2.5e3,true,null,\"x\",\"\\u0000\",{\"k\\n\":\"\"}],"
	    "\"b\":\"a long string, so that it is taken out: é \\\\\","
	    "\"c\":\"\\\"\\/\\b\\f\\n\\r\\t\\u00e9\\u6F22\",\"d\":[[],{}]}";
	static const char damage[] = "\"\\,:[]{} u0a-\n\xff";
	size_t accepted = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char text[sizeof(sample)];
		struct error error;
		json_t *ours, *theirs;

		memcpy(text, sample, sizeof(sample));
		for (size_t n = random_below(&seed, 4); n > 0; n--)
			text[random_below(&seed, sizeof(text) - 1)] =
			    damage[random_below(&seed, sizeof(damage) - 1)];
		ours = json_parse(span_of(text), &error);
		theirs =
		    json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		if (theirs != NULL ? !json_equal(ours, theirs) : ours != NULL)
			fail_msg("they differ on %s", text);
		json_auto_t *strict = json_parse_strict(span_of(text));
		json_auto_t *reference = json_loads(
		    text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, NULL);
		if (reference != NULL ? !json_equal(strict, reference) :
					strict != NULL)
			fail_msg("the strict ones differ on %s", text);
		accepted += ours != NULL;
		json_decref(ours);
		json_decref(theirs);
	}
	assert_in_range(accepted, 5000, 15000);
}

TEST(what_javascript_can_send_is_read)
{
	struct error error;
	json_auto_t *values = json_parse(
	    span_of(
		"\xef\xbb\xbf[\"\\ud83d\\ude00\",\"\\ud83d!\",\"\\u00000 1\","
		"100000000000000000000,9223372036854775807]"),
	    &error);

	assert_string_equal(json_cstring(json_array_get(values, 0)), "😀");
	assert_string_equal(
	    json_cstring(json_array_get(values, 1)), "\xed\xa0\xbd!");
	assert_null(json_cstring(json_array_get(values, 2)));
	assert_true(span_equal(json_span(json_array_get(values, 2)),
	    SPAN("\0"
		 "0 1",
		4)));
	assert_true(json_real_value(json_array_get(values, 3)) == 1e20);
	assert_true(json_integer_value(json_array_get(values, 4)) == INT64_MAX);
}

TEST(signed_text_has_nothing_that_parsers_read_differently)
{
	static const char *const odd[] = { "\xef\xbb\xbf{}", "[\"\\u0000\"]",
		"[\"\\ud83d\"]", "[9223372036854775808]",
		"{\"a\":1,\"\\u0061\":2}" };
	json_auto_t *plain =
	    json_parse_strict(span_of("{\"a\":[\"\\ud83d\\ude00\",-1,0.5]}"));
	struct error error;

	assert_non_null(plain);
	for (size_t i = 0; i < nitems(odd); i++) {
		json_auto_t *lenient = json_parse(span_of(odd[i]), &error);

		assert_non_null(lenient);
		assert_null(json_parse_strict(span_of(odd[i])));
		if (json_object_size(lenient) > 0)
			assert_int_equal(
			    json_integer_value(json_object_get(lenient, "a")),
			    2);
	}
	assert_refused(span_of("{\"a\\u0000\":1}"), "NUL");
	assert_refused(span_of("{\"\\ud83d\":1}"), "not UTF-8");
	assert_refused(span_of("1e999"), "overflows");
}

TEST(limits_are_exact)
{
	autobuf struct buf text = { 0 };
	struct error error;

	repeat(&text, "[", JSON_LIMIT_DEPTH + 1);
	repeat(&text, "]", JSON_LIMIT_DEPTH + 1);
	assert_refused(buf_span(&text), "nested more than 64");
	json_auto_t *deep =
	    json_parse(SPAN(text.data + 1, text.len - 2), &error);
	assert_non_null(deep);

	text.len = 0;
	buf_add_str(&text, "[");
	repeat(&text, "[],", JSON_LIMIT_VALUES - 2);
	buf_add_str(&text, "0]");
	json_auto_t *wide = json_parse(buf_span(&text), &error);
	assert_int_equal(json_array_size(wide), JSON_LIMIT_VALUES - 1);
	text.len--;
	buf_add_str(&text, ",0]");
	assert_refused(buf_span(&text), "more than 50000 values");

	text.len = 0;
	repeat(&text, "1", 2000);
	assert_refused(buf_span(&text), "longer than 1024");
	text.len = 0;
	buf_add_str(&text, "[");
	repeat(&text, "0.00000000000000000000000000000000000000000000000001,",
	    45000);
	assert_refused(buf_span(&text), "besides its strings");
	assert_refused(SPAN("1\0", 2), "unexpected character after 1 bytes");
	assert_refused(span_of("\"\\"), "no closing quote");
	assert_refused(SPAN("", 0), "unexpected end");
}

TEST(an_outline_survives_what_is_below_it)
{
	autobuf struct buf text = { 0 };

	buf_add_str(&text, "{\"params\":{\"name\":\"n\",\"arguments\":");
	repeat(&text, "[\"]\",", 100000);
	repeat(&text, "]", 100000);
	buf_add_str(&text, "},\"id\":7}");
	json_auto_t *outline = json_outline(buf_span(&text));
	json_auto_t *expected = json_pack(
	    "{s{sssn}si}", "params", "name", "n", "arguments", "id", 7);
	assert_true(json_equal(outline, expected));
	assert_null(json_outline(span_of("[[[\"")));
}

TEST(base64_follows_rfc_4648)
{
	static const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v",
		"Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy" };
	static const char *const bad[] = { "Z",
		"Zg=", "Zg===", "Zm9v=", "Zg==Zg==", "Zm-_", "Zm9\xff" };
	autobuf struct buf out = { 0 };

	for (size_t len = 0; len < nitems(encoded); len++) {
		out.len = 0;
		base64_encode(&out, SPAN("foobar", len));
		assert_string_equal(buf_cstr(&out), encoded[len]);
		out.len = 0;
		assert_true(base64_decode(&out, span_of(encoded[len])));
		assert_true(span_equal(buf_span(&out), SPAN("foobar", len)));
	}
	out.len = 0;
	assert_true(base64_decode(&out, span_of("+/8\r\nA /w\n")));
	assert_true(span_equal(buf_span(&out), SPAN("\xfb\xff\x00\xff", 4)));
	for (size_t i = 0; i < nitems(bad); i++)
		assert_false(base64_decode(&out, span_of(bad[i])));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_jansson),
		cmocka_unit_test(what_javascript_can_send_is_read),
		cmocka_unit_test(
		    signed_text_has_nothing_that_parsers_read_differently),
		cmocka_unit_test(limits_are_exact),
		cmocka_unit_test(an_outline_survives_what_is_below_it),
		cmocka_unit_test(base64_follows_rfc_4648),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
