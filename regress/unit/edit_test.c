#include "regress/unit/unit.h"

#include <string.h>

#include "common/base/limits.h"
#include "jbx-sandbox/differ/edit.h"

static void
expect(const char *before, struct edit edit, const char *after)
{
	autobuf struct buf edits = { 0 }, out = { 0 };
	struct error error;

	edit_put(&edits, &edit);
	assert_int_equal(
	    edits_apply(&out, span_of(before), buf_span(&edits), &error),
	    ST_OK);
	assert_string_equal(buf_cstr(&out), after);
}

TEST(an_edit_keeps_line_endings_and_encodings)
{
	static const struct {
		const char *before, *old, *new, *after;
	} cases[] = {
		{ "a\r\nb\r\n", "a\nb", "z\nb", "z\r\nb\r\n" },
		{ "a\nb\n", "a\r\nb", "z\r\ny\r\nb", "z\ny\nb\n" },
		{ "a\r\nb", "b", "b\nc", "a\r\nb\r\nc" },
		{ "a\r\nb\r\n", "a\r", "z\r", "z\r\nb\r\n" },
		{ "a\r\nb\r\n", "\nb", "", "a\r\n" },
		{ "a\r\nb\r\n", "a\n", "", "b\r\n" },
		{ "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD",
		    "A\r\nb\nc\r\nD\n" },
		{ "a\r\nb\nc\r\n", "b", "b\nx", "a\r\nb\nx\nc\r\n" },
		{ "a\rb\r\nc", "b\nc", "b\nz", "a\rb\r\nz" },
		{ "a", "a", "b\r\n", "b\r\n" },
		{ "a\ncaf\xe9", "a\n", "\xc3\xa8\n", "\xe8\ncaf\xe9" },
		{ "\xef\xbb\xbfx\n", "x", "$$1 \\1 &",
		    "\xef\xbb\xbf$$1 \\1 &\n" },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		expect(cases[i].before,
		    (struct edit){
			span_of(cases[i].old), span_of(cases[i].new) },
		    cases[i].after);
	expect("x\r\nx\nx",
	    (struct edit){ span_of("x"), span_of("1\n2"), true },
	    "1\r\n2\r\n1\n2\n1\n2");
}

TEST(the_work_of_one_call_is_bounded)
{
	autobuf struct buf file = { 0 }, edits = { 0 }, out = { 0 };
	struct error error;

	memset(buf_reserve(&file, MIB(8)), ' ', MIB(8));
	file.len = MIB(8);
	file.data[0] = 'a';
	for (size_t i = 0; i < LIMIT_EDITS; i++)
		edit_put(&edits, &(struct edit){ span_of("a"), span_of("a") });
	assert_int_equal(
	    edits_apply(&out, buf_span(&file), buf_span(&edits), &error),
	    ST_TOO_LARGE);
	assert_non_null(strstr(error.text, "32 edits"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_edit_keeps_line_endings_and_encodings),
		cmocka_unit_test(the_work_of_one_call_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
