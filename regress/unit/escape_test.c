#include "regress/unit/unit.h"

#include "common/base/escape.h"

TEST(controls_and_invisible_characters_are_spelled_out)
{
	static const char *const cases[][2] = {
		{ "café 漢 😀", "café 漢 😀" },
		{ "\033[2J\r\b\n\t\177", "\\x1b[2J\\x0d\\x08\\x0a\\x09\\x7f" },
		{ "\xc2\x9b", "\\u{009b}" },
		{ "\x9b\xff", "\\x9b\\xff" },
		{ "\xe2\x80\xae\xe2\x80\xac", "\\u{202e}\\u{202c}" },
		{ "\xe2\x80\x8b\xef\xbb\xbf", "\\u{200b}\\u{feff}" },
		{ "\xe3\x85\xa4\xe2\x80\xa8", "\\u{3164}\\u{2028}" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autobuf struct buf out = { 0 };

		escape_line(&out, span_of(cases[i][0]));
		assert_string_equal(buf_cstr(&out), cases[i][1]);
	}
}

TEST(a_block_keeps_its_layout)
{
	autobuf struct buf out = { 0 };

	escape_block(&out, span_of("a\tb\r\n"));
	assert_string_equal(buf_cstr(&out), "a\tb\\x0d\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    controls_and_invisible_characters_are_spelled_out),
		cmocka_unit_test(a_block_keeps_its_layout),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
