/* How changes, and the text around them, are laid out for the buyer. */
#include "regress/unit/unit.h"

#include <string.h>

#include "common/text/encoding.h"
#include "jbx-monitor/console/diffview.h"
#include "jbx-monitor/console/paint.h"
#include "regress/lib/compare.h"

#define BYTES(literal) \
	{ \
		(const uint8_t *)(literal), sizeof(literal) - 1 \
	}

static char path[] = "f";

static struct change
rewrite(struct span old, struct span new)
{
	return (struct change){ .path = path,
		.before = { .type = FT_FILE, .mode = 0644, .content = old },
		.after = { .type = FT_FILE, .mode = 0644, .content = new } };
}

static struct omissions
show(struct buf *out, struct change change, unsigned int flags,
    struct layout layout)
{
	struct diffview *view =
	    diffview_open(compare_one(change), flags | DIFFVIEW_OWN);
	autobuf struct buf row = { 0 };
	struct omissions omitted;

	out->len = 0;
	for (; diffview_row(view, &row, layout.width); row.len = 0) {
		painted_wrap(out, buf_span(&row),
		    (struct layout){ .colour = layout.colour });
		buf_add_str(out, "\n");
	}
	omitted = diffview_omissions(view);
	diffview_free(view);
	return omitted;
}

static const struct layout plain = { .width = 80 };

static void
assert_has(struct buf *out, const char *part)
{
	if (strstr(buf_cstr(out), part) == NULL)
		fail_msg("no \"%s\" in:\n%.2000s", part, buf_cstr(out));
}

TEST(a_diff_is_unified_and_numbered)
{
	autobuf struct buf out = { 0 };

	show(&out,
	    rewrite(
		span_of("a\r\nb\r\n1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\nz\r\n"),
		span_of(
		    "a\r\n\tB\033\r\nc\r\n1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n")),
	    0, plain);
	assert_string_equal(buf_cstr(&out),
	    "  change f +2 -2\n"
	    "      | @@ -1,5 +1,6 @@\n"
	    "    1 |  a\n"
	    "    2 | -b\n"
	    "    2 | +    B\\x1b\n"
	    "    3 | +c\n"
	    "    4 |  1\n"
	    "    5 |  2\n"
	    "    6 |  3\n"
	    "      | @@ -7,4 +8,3 @@\n"
	    "    8 |  5\n"
	    "    9 |  6\n"
	    "   10 |  7\n"
	    "   10 | -z\n");
}

TEST(what_a_diff_would_not_show_is_said_in_words)
{
	static const struct {
		struct span old, new;
		const char *said;
	} cases[] = {
		{ BYTES("a\nb\n"), BYTES("a\r\nb\r\n"),
		    "only the line endings change, from LF to CRLF" },
		{ BYTES("a\nb\n"), BYTES("a\r\nb\n"), "+a\\x0d\n" },
		{ BYTES("a\nb\n"), BYTES("a\r\nc\r\n"),
		    "change f +1 -1\n"
		    "    the line endings change too, from LF to CRLF" },
		{ BYTES("a\n"), BYTES("a"), "the final newline is removed" },
		{ BYTES("a\n"),
		    BYTES("\xef\xbb\xbf"
			  "a\n"),
		    "(BOM) is added" },
		{ BYTES("caf\xe9\n"), BYTES("café\n"), "the encoding changes" },
		{ BYTES("caf\xe9\n"), BYTES("th\xe9\n"), "+thé\n" },
		{ BYTES("\xff\xfex\0\n\0"), BYTES("\xff\xfey\0\n\0"), "+y\n" },
		{ BYTES("\ta\n"), BYTES("    a\n"), "only spaces and tabs" },
		{ BYTES("a\n"), BYTES("\0\1\2"),
		    "2 B of text becomes 3 B of binary data" },
		{ BYTES("a\n"), BYTES("a\n"), "the content stays the same" },
	};
	struct change chmod = rewrite(span_of("a"), span_of("b"));
	autobuf struct buf out = { 0 };

	for (size_t i = 0; i < nitems(cases); i++) {
		show(&out, rewrite(cases[i].old, cases[i].new), 0, plain);
		assert_has(&out, cases[i].said);
	}
	chmod.after.mode = 0755;
	show(&out, chmod, 0, plain);
	assert_has(
	    &out, "the mode changes from 0644 to 0755: it becomes executable");
}

TEST(a_moved_file_shows_its_text_as_added)
{
	char from[] = "notes";
	struct change move = rewrite(span_of(""), span_of("run\n"));
	autobuf struct buf out = { 0 };

	move.from = from;
	move.before = (struct file_state){ 0 };
	show(&out, move, 0, plain);
	assert_has(&out, "  move notes to f +1\n");
	assert_has(&out, "| +run\n");
}

TEST(changed_words_are_marked)
{
	autobuf struct buf out = { 0 };

	show(&out,
	    rewrite(span_of("send(café, port, one);\n"),
		span_of("send(cafés, port, two);\n")),
	    0, (struct layout){ .width = 80, .colour = true });
	assert_has(
	    &out, "\033[7;31mcafé\033[0m\033[31m, port, \033[0m\033[7;31mone");
	assert_has(
	    &out, "\033[7;32mcafés\033[0m\033[32m, port, \033[0m\033[7;32mtwo");
}

TEST(a_preview_goes_to_the_change_and_counts_the_rest)
{
	autobuf struct buf old = { 0 }, new = { 0 }, out = { 0 };
	struct omissions omitted;

	buf_printf(&old, "x%5000s\n", "good");
	buf_printf(&new, "x%5000s\n", "evil");
	omitted = show(&out, rewrite(buf_span(&old), buf_span(&new)),
	    DIFFVIEW_PREVIEW, plain);
	assert_has(&out, " evil\n");
	assert_in_range(omitted.bytes, 9900, 10000);

	omitted = show(&out, rewrite(span_of(""), buf_span(&new)),
	    DIFFVIEW_PREVIEW, plain);
	assert_has(&out, "...\n");
	assert_in_range(omitted.bytes, 4700, 5000);

	omitted = show(&out,
	    rewrite(span_of("1\n2\n3\n4\n5\n6\n7\n8\n9\n"), span_of("new\n")),
	    DIFFVIEW_PREVIEW, plain);
	assert_has(&out, "3 more removed lines\n    1 | +new\n");
	assert_int_equal(omitted.lines, 3);
}

static void
add_random_text(struct buf *text, uint64_t *seed)
{
	static const char *const pieces[] = { "a", "word", " ", "\t", "\n",
		"\r\n", "\r", "漢", "\xcc\x81", "\xe2\x80\x8b", "\033[2J",
		"😀😀😀😀😀😀" };

	for (size_t n = random_below(seed, 60); n > 0; n--)
		buf_add_str(text, pieces[random_below(seed, nitems(pieces))]);
}

TEST(every_row_of_text_fits_and_has_the_gutter)
{
	uint64_t seed = 1;

	for (unsigned int i = 0; i < 2000; i++) {
		autobuf struct buf old = { 0 }, new = { 0 }, out = { 0 };
		const size_t width = 24 + random_below(&seed, 60);
		const unsigned int flags = i % 2 ? DIFFVIEW_PREVIEW : 0;
		struct omissions omitted;
		const char *row;

		add_random_text(&old, &seed);
		buf_add(&new, old.data, i % 3 ? old.len : 0);
		add_random_text(&new, &seed);
		omitted = show(&out, rewrite(buf_span(&old), buf_span(&new)),
		    flags, (struct layout){ .width = width });
		assert_true(flags != 0 || omitted.lines + omitted.bytes == 0);
		assert_null(strpbrk(buf_cstr(&out), "\033\r\t"));
		row = strstr(buf_cstr(&out), "@@\n");
		while (row != NULL && *(row = strchr(row, '\n') + 1) != '\0') {
			assert_non_null(strchr("|:.", row[6]));
			assert_true(row[8] == '@' || row[6] == '.' ||
			    painted_width(SPAN(row, strcspn(row, "\n"))) <=
				width);
		}
	}
}

TEST(past_the_limit_on_differences_no_line_is_lost)
{
	autobuf struct buf old = { 0 }, new = { 0 };
	const size_t count = LIMIT_DIFFERENCES + 10;
	struct comparisons *list;

	for (size_t i = 0; i < count; i++) {
		buf_printf(&old, "%zu\nold\n", i);
		buf_printf(&new, "%zu\nnew\n", i);
	}
	list = compare_one(rewrite(buf_span(&old), buf_span(&new)));
	assert_int_equal(list->items[0].new.changed_lines, count + 9);
	comparisons_free(list);
}

/* What a differ says of one pair of files must not pass for another pair. */
TEST(a_comparison_of_other_bytes_is_refused)
{
	static const struct {
		struct span old, claimed, real;
	} cases[] = {
		{ BYTES("a\nb\n"), BYTES("a\nb\n"), BYTES("a\nX\n") },
		{ BYTES("a\n"), BYTES("a\nb\n"), BYTES("a\nb\nX\n") },
		{ BYTES("b\n"), BYTES("a\nb\n"), BYTES("# b\n") },
		{ BYTES("a\nb\n"), BYTES("a\nb\n"), BYTES("a\r\nb") },
		{ BYTES(""), BYTES("\0\1\2"), BYTES("rm\n") },
		{ BYTES(""), BYTES("ls \xe9\n"), BYTES("rm \xe9\n") },
		{ BYTES(""), BYTES("\xe9\n"), BYTES("\xe9\nrm\n") },
		{ BYTES(""), BYTES("\xe9\xe9\n"), BYTES("é\n") },
		{ BYTES(""), BYTES("\xff\xfe\xe9\0"), BYTES("rm \xe9\n") },
		{ BYTES(""), BYTES("\xfe\xff\0\xe9"), BYTES("rm \xe9\n") },
		{ BYTES(""), BYTES("\xff\xfex\0"), BYTES("\xff\xfey\0") },
		{ BYTES(""), BYTES("\xfe\xff\0x"), BYTES("\xfe\xff\0y") },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct comparisons *list =
		    compare_one(rewrite(cases[i].old, cases[i].claimed));
		const struct change real = rewrite(cases[i].old, cases[i].real);
		struct comparison other = { 0 };

		if (comparison_take(&other, &real, &list->items[0].reply))
			fail_msg("case %zu passed", i);
		buf_free(&other.reply);
		comparisons_free(list);
	}
}

TEST(a_lie_at_the_end_of_a_large_decoded_text_is_found)
{
	autofree char *claimed = xasprintf("caf\xe9%*sa\n", (int)MIB(5), "");
	autofree char *real = xasprintf("caf\xe9%*sb\n", (int)MIB(5), "");
	struct comparisons *list =
	    compare_one(rewrite(span_of("old\n"), span_of(claimed)));
	const struct change change = rewrite(span_of("old\n"), span_of(real));
	struct comparison other = { 0 };
	bool sound = comparison_take(&other, &change, &list->items[0].reply);

	assert_true(sound && !comparison_is_checked(&other));
	while (sound && !comparison_is_checked(&other))
		sound = comparison_check_more(&other);
	assert_false(sound);
	buf_free(&other.reply);
	comparisons_free(list);
}

TEST(lines_wrap_under_their_indent)
{
	static const char *const cases[][2] = {
		{ "one two three", "one two\n  three" },
		{ "a 漢字漢字漢字", "a 漢字漢字\n  漢字" },
		{ "abc 漢字漢字漢字", "abc 漢字漢\n  字漢字" },
		{ "a\nforged", "a\\x0aforge\n  d" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autobuf struct buf line = { 0 }, out = { 0 };

		paint(&line, STYLE_BAD, "%s", cases[i][0]);
		painted_wrap(
		    &out, buf_span(&line), (struct layout){ 10, 2, false });
		assert_string_equal(buf_cstr(&out), cases[i][1]);
	}
}

TEST(counts_have_their_plurals)
{
	autobuf struct buf out = { 0 };

	paint_count(&out, STYLE_PLAIN, 1, "path");
	paint_count(&out, STYLE_PLAIN, 2, "path");
	paint_count(&out, STYLE_PLAIN, 0, "search");
	assert_string_equal(buf_cstr(&out), "1 path2 paths0 searches");
}

TEST(paths_are_quoted_for_a_shell)
{
	static const char *const cases[][2] = {
		{ "/home/you/app", "/home/you/app" },
		{ "/my café/$HOME", "'/my café/$HOME'" },
		{ "/it's", "'/it'\\''s'" },
		{ "/a'\n\xff", "$'/a\\047\\012\\377'" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autobuf struct buf out = { 0 };

		paint_quoted(&out, STYLE_PLAIN, cases[i][0]);
		assert_string_equal(buf_cstr(&out), cases[i][1]);
	}
}

TEST(a_nul_hides_nothing)
{
	const struct span script = BYTES("ls\nrm x\n# \0\n"),
			  noise = BYTES("\0\1\2");
	struct change create = rewrite(span_of(""), script);
	autobuf struct buf out = { 0 };

	show(&out, rewrite(span_of("ls\n"), script), DIFFVIEW_PREVIEW, plain);
	assert_has(&out, "change f +2\n    ! Careful: 3 B of text becomes");
	assert_has(&out, "1 |  ls\n    2 | +rm x\n    3 | +# \\x00\n");
	show(&out, rewrite(noise, span_of("ls\n")), DIFFVIEW_PREVIEW, plain);
	assert_has(&out, "-\\x00\\x01\\x02\n    1 | +ls\n");

	create.before = (struct file_state){ 0 };
	show(&out, create, DIFFVIEW_PREVIEW, plain);
	assert_has(&out, "+rm x\n");
	create.after.content = noise;
	assert_int_equal(show(&out, create, DIFFVIEW_PREVIEW, plain).binary, 3);
	assert_int_equal(show(&out, create, DIFFVIEW_BINARY, plain).binary, 0);
	assert_has(&out, "+\\x00\\x01\\x02\n");
}

TEST(ascii_marked_as_utf16_is_shown_as_bytes)
{
	static const char prose[] =
	    "これはただのふつうのぶんしょうです。\n"
	    "════════════════\n我们在这里写了一段普通的中文。\n";
	autobuf struct buf file = { 0 }, out = { 0 };
	struct error error;

	show(&out, rewrite(span_of(""), span_of("\xff\xfe\nrm x\n")), 0, plain);
	assert_has(&out, "marked as UTF-16");
	assert_has(&out, "+\\xff\\xfe\n    2 | +rm x\n");

	for (enum encoding e = ENC_UTF16LE; e <= ENC_UTF16BE; e++) {
		file.len = 0;
		assert_true(text_encode(&file, span_of(prose), e, &error));
		show(&out, rewrite(span_of(""), buf_span(&file)), 0, plain);
		assert_has(&out, "+我们在这里");

		/* Real text around it does not hide it. */
		buf_add_str(&file, "\nrm -r some/other/directory\n");
		show(&out, rewrite(span_of(""), buf_span(&file)), 0, plain);
		assert_has(&out, "+rm -r some/other/directory\n");
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_diff_is_unified_and_numbered),
		cmocka_unit_test(what_a_diff_would_not_show_is_said_in_words),
		cmocka_unit_test(a_moved_file_shows_its_text_as_added),
		cmocka_unit_test(changed_words_are_marked),
		cmocka_unit_test(
		    a_preview_goes_to_the_change_and_counts_the_rest),
		cmocka_unit_test(every_row_of_text_fits_and_has_the_gutter),
		cmocka_unit_test(past_the_limit_on_differences_no_line_is_lost),
		cmocka_unit_test(a_comparison_of_other_bytes_is_refused),
		cmocka_unit_test(
		    a_lie_at_the_end_of_a_large_decoded_text_is_found),
		cmocka_unit_test(lines_wrap_under_their_indent),
		cmocka_unit_test(counts_have_their_plurals),
		cmocka_unit_test(paths_are_quoted_for_a_shell),
		cmocka_unit_test(a_nul_hides_nothing),
		cmocka_unit_test(ascii_marked_as_utf16_is_shown_as_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
