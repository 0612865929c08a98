#include "regress/unit/unit.h"

#include <string.h>

#include "common/text/diff.h"

#define SHORT 24 /* lines */

static void
expect_hunks(const char *old, const char *new, size_t max, const char *hunks)
{
	autobuf struct buf out = { 0 };
	struct diff diff;

	diff_compute(&diff, span_of(old), span_of(new));
	assert_int_equal(diff_unified(&out, &diff, max), max == SIZE_MAX);
	assert_string_equal(buf_cstr(&out), hunks);
	diff_free(&diff);
}

/* Each is what `git diff` gives, less the heading after the second "@@". */
TEST(hunks_are_those_of_git)
{
	static const char *const cases[][3] = {
		{ "a\n", "a\n", "" },
		{ "", "a\n", "@@ -0,0 +1 @@\n+a\n" },
		{ "a\nb\n", "", "@@ -1,2 +0,0 @@\n-a\n-b\n" },
		{ "a\r\n", "a\n", "@@ -1 +1 @@\n-a\r\n+a\n" },
		{ "a", "a\n",
		    "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n" },
		{ "a\nz", "b\nz",
		    "@@ -1,2 +1,2 @@\n-a\n+b\n z\n\\ No newline at end of file\n" },
		{ "a\n1\n2\n3\n4\n5\n6\nb\n", "1\n2\n3\n4\n5\n6\n",
		    "@@ -1,8 +1,6 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n" },
		{ "a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\n",
		    "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n" },
		{ "x\n\n/*\n * b\n */\n",
		    "x\n\n/*\n * a\n */\n\n/*\n * b\n */\n",
		    "@@ -1,5 +1,9 @@\n x\n \n+/*\n+ * a\n+ */\n+\n /*\n  * b\n  */\n" },
		{ "[\n {\n  b\n }\n]\n", "[\n {\n  a\n }\n {\n  b\n }\n]\n",
		    "@@ -1,4 +1,7 @@\n [\n+ {\n+  a\n+ }\n  {\n   b\n  }\n" },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		expect_hunks(cases[i][0], cases[i][1], SIZE_MAX, cases[i][2]);
}

TEST(a_long_diff_stops_at_the_end_of_a_line)
{
	expect_hunks("a\n", "bbb\n", 18, "@@ -1 +1 @@\n-a\n");
	expect_hunks("a\n", "bbb\n", 5, "");
}

/* Check that the edits turn `old` into `new`, and return the lines changed. */
static size_t
changed_lines(const struct buf *old, const struct buf *new)
{
	autobuf struct buf result = { 0 };
	size_t x = 0, y = 0, changed = 0;
	struct diff diff;

	diff_compute(&diff, buf_span(old), buf_span(new));
	for (size_t i = 0; i < diff.count; i++) {
		const struct diff_edit *edit = &diff.edits[i];

		assert_true(i == 0 || edit->old_start > x);
		for (; x < edit->old_start; x++, y++)
			buf_add_span(&result, diff_line(&diff.old, x));
		assert_int_equal(y, edit->new_start);
		for (size_t n = 0; n < edit->new_count; n++)
			buf_add_span(&result, diff_line(&diff.new, y++));
		x += edit->old_count;
		changed += edit->old_count + edit->new_count;
	}
	while (x < diff.old.lines)
		buf_add_span(&result, diff_line(&diff.old, x++));
	assert_true(span_equal(buf_span(&result), buf_span(new)));
	diff_free(&diff);
	return changed;
}

/* The textbook edit distance, for texts whose lines have one letter each. */
static size_t
distance(const struct buf *old, const struct buf *new)
{
	size_t d[SHORT + 1][SHORT + 1] = { { 0 } };

	for (size_t x = 0; x <= old->len / 2; x++)
		for (size_t y = 0; y <= new->len / 2; y++)
			if (x == 0 || y == 0)
				d[x][y] = x + y;
			else if (old->data[2 * x - 2] == new->data[2 * y - 2])
				d[x][y] = d[x - 1][y - 1];
			else
				d[x][y] = 1 +
				    (d[x - 1][y] < d[x][y - 1] ? d[x - 1][y] :
								 d[x][y - 1]);
	return d[old->len / 2][new->len / 2];
}

static void
add_random_lines(struct buf *text, uint64_t *seed, size_t count, size_t kinds)
{
	while (count-- > 0) {
		buf_put_u8(text, (uint8_t) " abcde"[random_below(seed, kinds)]);
		buf_put_u8(text, '\n');
	}
}

TEST(a_small_diff_is_right_and_shortest)
{
	uint64_t seed = 7;

	for (int round = 0; round < 20000; round++) {
		const size_t kinds = 1 + random_below(&seed, 6);
		autobuf struct buf old = { 0 };
		autobuf struct buf new = { 0 };

		add_random_lines(
		    &old, &seed, random_below(&seed, SHORT), kinds);
		add_random_lines(
		    &new, &seed, random_below(&seed, SHORT), kinds);
		assert_int_equal(
		    changed_lines(&old, &new), distance(&old, &new));
	}
}

TEST(a_diff_that_uses_up_its_budget_is_still_right)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };
	uint64_t seed = 8;

	for (int part = 0; part < 4; part++) {
		add_random_lines(&old, &seed, 50000, 3);
		add_random_lines(&new, &seed, part == 0 ? 10 : 40000, 3);
		buf_printf(&old, "part %d\n", part);
		buf_printf(&new, "part %d\n", part);
	}
	assert_in_range(changed_lines(&old, &new), 1, 320010);
}

TEST(a_large_block_that_moves_is_all_that_changes)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };

	for (int i = 0; i < 20000; i++) {
		buf_printf(&old, "%d\n\n", i);
		buf_printf(&new, "%d\n\n", (i + 3000) % 20000);
	}
	assert_int_equal(changed_lines(&old, &new), 4 * 3000);
}

/* Anything quadratic would never finish these. */
TEST(huge_inputs_are_no_trouble)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };
	const size_t lines = 300000;

	for (size_t i = 0; i < lines; i++) {
		buf_printf(&old, "%zu\n", i);
		buf_printf(&new, "%zu\n", lines - 1 - i);
	}
	assert_int_equal(changed_lines(&old, &new), 2 * (lines - 1));

	memset(old.data, '\n', old.len);
	memset(new.data, '\n', new.len);
	old.data[0] = new.data[new.len - 2] = 'x';
	assert_int_equal(changed_lines(&old, &new), 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hunks_are_those_of_git),
		cmocka_unit_test(a_long_diff_stops_at_the_end_of_a_line),
		cmocka_unit_test(a_small_diff_is_right_and_shortest),
		cmocka_unit_test(a_diff_that_uses_up_its_budget_is_still_right),
		cmocka_unit_test(a_large_block_that_moves_is_all_that_changes),
		cmocka_unit_test(huge_inputs_are_no_trouble),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
