#include "regress/unit/unit.h"

#include <string.h>

#include "common/base/buf.h"

static void
put_fields(struct buf *out)
{
	buf_put_u8(out, 7);
	buf_put_u32(out, 0xdeadbeef);
	buf_put_u64(out, UINT64_MAX - 1);
	buf_put_bytes(out, SPAN("a\0b", 3));
	buf_put_string(out, "text");
}

static bool
get_fields(struct span data)
{
	struct cursor in = cursor_over(data);
	bool same = cursor_u8(&in) == 7;

	same &= cursor_u32(&in) == 0xdeadbeef;
	same &= cursor_u64(&in) == UINT64_MAX - 1;
	same &= span_equal(cursor_bytes(&in, 3), SPAN("a\0b", 3));
	same &= strcmp(cursor_string(&in, 4), "text") == 0;
	assert_true(same || !cursor_end(&in));
	return cursor_end(&in);
}

TEST(only_the_whole_message_parses)
{
	autobuf struct buf out = { 0 };

	put_fields(&out);
	assert_true(get_fields(buf_span(&out)));
	for (size_t len = 0; len < out.len; len++)
		assert_false(get_fields(SPAN(out.data, len)));
	buf_put_u8(&out, 0);
	assert_false(get_fields(buf_span(&out)));
}

TEST(a_string_has_one_nul_and_a_cap)
{
	const struct span bad[] = { SPAN("", 0), SPAN("ab", 2),
		SPAN("a\0b\0", 4), SPAN("abcde\0", 6) };

	for (size_t i = 0; i < nitems(bad); i++) {
		autobuf struct buf out = { 0 };
		struct cursor in;

		buf_put_bytes(&out, bad[i]);
		in = cursor_over(buf_span(&out));
		assert_string_equal(cursor_string(&in, 4), "");
		assert_false(cursor_end(&in));
	}
}

TEST(an_enum_is_range_checked)
{
	struct cursor in = cursor_over(SPAN("\2\3", 2));

	assert_int_equal(cursor_enum(&in, 3), 2);
	assert_int_equal(cursor_enum(&in, 3), 0);
	assert_false(cursor_end(&in));
}

TEST(printf_grows_the_buffer)
{
	autobuf struct buf out = { 0 };

	buf_printf(&out, "%5000d", 1);
	buf_printf(&out, "%s", "x");
	assert_int_equal(out.len, 5001);
	buf_consume(&out, 4999);
	assert_string_equal(buf_cstr(&out), "1x");
}

TEST(decimals_have_every_digit)
{
	autobuf struct buf out = { 0 };

	buf_add_decimal(&out, 0);
	buf_add_decimal(&out, 100);
	buf_add_decimal(&out, UINT64_MAX);
	assert_string_equal(buf_cstr(&out), "010018446744073709551615");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decimals_have_every_digit),
		cmocka_unit_test(only_the_whole_message_parses),
		cmocka_unit_test(a_string_has_one_nul_and_a_cap),
		cmocka_unit_test(an_enum_is_range_checked),
		cmocka_unit_test(printf_grows_the_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
