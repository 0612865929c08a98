#include "regress/unit/unit.h"

#include <jansson.h>

#include "common/base/jsonw.h"

TEST(special_characters_are_escaped)
{
	static const char *const cases[][2] = {
		{ "", "\"\"" },
		{ "a\"b\\c/", "\"a\\\"b\\\\c/\"" },
		{ "\b\f\n\r\t\033", "\"\\b\\f\\n\\r\\t\\u001b\"" },
		{ "café 漢 😀", "\"café 漢 😀\"" },
		{ "\xc2\x9b\xe2\x80\xa8", "\"\\u009b\\u2028\"" },
		{ "caf\xe9", "\"caf\xef\xbf\xbd\"" },
		{ "\xc0\xa2", "\"\xef\xbf\xbd\xef\xbf\xbd\"" },
		{ "\xed\xa0\x80", "\"\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd\"" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autobuf struct buf out = { 0 };

		jsonw_string(&out, span_of(cases[i][0]));
		assert_string_equal(buf_cstr(&out), cases[i][1]);
	}
}

/* Mostly letters, in runs of every length, so that each offset is met. */
static void
random_text(struct buf *text, uint64_t *seed, bool valid)
{
	static const char *const wide[] = { "é", "漢", "😀", "\xc2\x85" };
	const size_t len = random_below(seed, 10000);
	const size_t rarity = 2 + random_below(seed, 60);

	while (text->len < len) {
		const size_t choice = random_below(seed, rarity);

		if (choice == 0)
			buf_put_u8(text,
			    (uint8_t)random_below(seed, valid ? 0x80 : 0x100));
		else if (choice == 1)
			buf_add_str(text, wide[random_below(seed, 4)]);
		else
			buf_add_str(text, "x");
	}
}

TEST(both_ways_agree_and_jansson_reads_the_text_back)
{
	uint64_t seed = 1;

	for (int round = 0; round < 400; round++) {
		const bool valid = round % 2 == 0;
		autobuf struct buf text = { 0 };
		autobuf struct buf fast = { 0 };
		autobuf struct buf portable = { 0 };
		json_t *back;

		random_text(&text, &seed, valid);
		jsonw_string(&fast, buf_span(&text));
		jsonw_string_portable(&portable, buf_span(&text));
		assert_true(span_equal(buf_span(&fast), buf_span(&portable)));
		back = json_loadb((const char *)fast.data, fast.len,
		    JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		assert_non_null(back);
		if (valid)
			assert_true(span_equal(buf_span(&text),
			    SPAN(json_string_value(back),
				json_string_length(back))));
		json_decref(back);
	}
}

static void
assert_both_ways_agree(const uint8_t *text, size_t len)
{
	autobuf struct buf fast = { 0 };
	autobuf struct buf portable = { 0 };

	jsonw_string(&fast, SPAN(text, len));
	jsonw_string_portable(&portable, SPAN(text, len));
	assert_true(span_equal(buf_span(&fast), buf_span(&portable)));
}

TEST(both_ways_agree_on_every_byte_in_every_lane)
{
	uint8_t text[200];

	for (unsigned int byte = 0; byte < 256; byte++) {
		for (size_t at = 0; at < 32; at++) {
			for (size_t i = 0; i < sizeof(text); i++)
				text[i] = (uint8_t) "ab\"c\\\nd"[i % 7];
			text[at] = (uint8_t)byte;
			assert_both_ways_agree(text, sizeof(text));
		}
	}
}

TEST(both_ways_agree_on_every_pattern_of_escapes)
{
	uint8_t text[160];

	for (unsigned int chosen = 0; chosen < 1 << 16; chosen++) {
		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = chosen >> i % 16 & 1 ?
			    (uint8_t) "\"\\\b\f\n\r\t"[i % 7] :
			    (uint8_t)('A' + i % 26);
		assert_both_ways_agree(text, sizeof(text));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(special_characters_are_escaped),
		cmocka_unit_test(both_ways_agree_on_every_byte_in_every_lane),
		cmocka_unit_test(both_ways_agree_on_every_pattern_of_escapes),
		cmocka_unit_test(
		    both_ways_agree_and_jansson_reads_the_text_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
