/* From the bytes that the buyer types to a command. */
#include "regress/unit/unit.h"

#include <string.h>

#include "common/text/encoding.h"
#include "jbx-monitor/console/command.h"
#include "jbx-monitor/console/editor.h"
#include "jbx-monitor/console/keys.h"
#include "jbx-monitor/console/paint.h"

#define UP "\033[A"
#define DOWN "\033OB"
#define RIGHT "\033[C"
#define LEFT "\033[D"
#define IN_SESSION (CONTEXT_SESSION | CONTEXT_WRITE)

static void
type(struct editor *editor, const char *bytes)
{
	struct keys keys = { 0 };

	for (; *bytes != '\0'; bytes++)
		editor_press(editor, keys_take(&keys, (uint8_t)*bytes));
}

TEST(keys_edit_the_line)
{
	static const char *const cases[][2] = {
		{ "a漢😀\177\b", "a" },
		{ "xe\xcc\x81\177", "x" },
		{ "e\xcc\x81x\001" RIGHT "!", "e\xcc\x81!x" },
		{ "tatus\001s\005!", "status!" },
		{ "a漢c" LEFT LEFT "b" RIGHT RIGHT RIGHT "d", "ab漢cd" },
		{ "allow my file  \027x", "allow my x" },
		{ "one two" LEFT LEFT LEFT "\025", "two" },
		{ "one two" LEFT LEFT LEFT "\013", "one " },
		{ "abc\033[H\004\033[3~\033[4~d", "cd" },
		{ "a\033[1;5Pb\033[200~c\033d", "abcd" },
		{ "a\033]l y\033\\b\033]11;rgb:d/d/d\ac\033P>|xterm\033\\d",
		    "abcd" },
		{ "a\033[M yyb\033[<0;1;1Mc\033[?62;4cd", "abcd" },
		{ "a\xff\xe6\xbcz\x80", "az" },
		{ "\177" LEFT RIGHT UP DOWN "\004\027", "" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct editor editor = { 0 };

		type(&editor, cases[i][0]);
		assert_string_equal(buf_cstr(&editor.line), cases[i][1]);
		editor_free(&editor);
	}
}

TEST(history_keeps_the_line_being_typed)
{
	struct editor editor = { 0 };

	editor_remember(&editor, "status");
	editor_remember(&editor, "diff");
	editor_remember(&editor, "diff");
	type(&editor, "pau" UP UP UP);
	assert_string_equal(buf_cstr(&editor.line), "status");
	type(&editor, DOWN DOWN DOWN "se");
	assert_string_equal(buf_cstr(&editor.line), "pause");
	editor_free(&editor);
}

TEST(any_typing_gives_valid_text_that_fits)
{
	static const char *const pieces[] = { "a", " ", "漢", "\xcc\x81",
		"\xe2\x80\x8b", "\xe6", "\033", "\177", "\001", "\005", "\027",
		LEFT, RIGHT, UP, DOWN };
	struct editor editor = { 0 };
	uint64_t seed = 1;

	editor_remember(&editor, "allow 漢字");
	for (int i = 0; i < 5000; i++) {
		const size_t width = 1 + random_below(&seed, 30);
		autobuf struct buf shown = { 0 };

		type(&editor, pieces[random_below(&seed, nitems(pieces))]);
		assert_true(utf8_valid(buf_span(&editor.line)));
		editor_paint(&editor, &shown, width);
		assert_true(painted_width(buf_span(&shown)) <= width);
	}
	editor_free(&editor);
}

TEST(lines_become_commands)
{
	static const struct {
		unsigned int contexts;
		const char *line;
		enum action action;
		enum command_kind kind;
		const char *text;
	} cases[] = {
		{ IN_SESSION, " Accept \r", ACTION_COMMAND, CMD_ACCEPT, "" },
		{ IN_SESSION, "\xef\xbb\xbfpause", ACTION_COMMAND, CMD_PAUSE,
		    "" },
		{ IN_SESSION, "a ", ACTION_ANSWER, CMD_APPROVE, "" },
		{ IN_SESSION, "Y", ACTION_ANSWER, CMD_APPROVE, "" },
		{ IN_SESSION, "a my dir", ACTION_ANSWER, CMD_APPROVE_UNDER,
		    "my dir" },
		{ IN_SESSION, "n", ACTION_ANSWER, CMD_REJECT, "" },
		{ IN_SESSION, "r too  long", ACTION_ANSWER, CMD_REJECT,
		    "too  long" },
		{ IN_SESSION, "no, wrong name", ACTION_ANSWER, CMD_REJECT,
		    "wrong name" },
		{ IN_SESSION, "n:why", ACTION_ANSWER, CMD_REJECT, "why" },
		{ IN_SESSION, "No - why", ACTION_ANSWER, CMD_REJECT, "why" },
		{ IN_SESSION, "no .env is mine", ACTION_ANSWER, CMD_REJECT,
		    ".env is mine" },
		{ IN_SESSION, "reject all of it", ACTION_ANSWER, CMD_REJECT,
		    "all of it" },
		{ IN_SESSION, "reject all: why", ACTION_ANSWER, CMD_REJECT_ALL,
		    "why" },
		{ IN_SESSION, "diff --stat a b", ACTION_COMMAND, CMD_DIFF_STAT,
		    "a b" },
		{ IN_SESSION, "hide\u00a0\u201ca b\u201d\u00a0", ACTION_COMMAND,
		    CMD_HIDE, "a b" },
		{ IN_SESSION, "allow ' a'", ACTION_COMMAND, CMD_ALLOW, " a" },
		{ CONTEXT_PRESCAN, "", ACTION_COMMAND, CMD_PROCEED, "" },
		{ CONTEXT_PRESCAN, "y", ACTION_COMMAND, CMD_PROCEED, "" },
		{ CONTEXT_PRESCAN, "n", ACTION_COMMAND, CMD_ABORT, "" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autofree char *line = xstrdup(cases[i].line);
		struct error error;
		struct order order;

		assert_true(
		    order_parse(&order, line, cases[i].contexts, &error));
		assert_int_equal(order.action, cases[i].action);
		assert_int_equal(order.command.kind, cases[i].kind);
		assert_string_equal(order.command.text, cases[i].text);
	}
}

TEST(near_misses_do_nothing)
{
	static const char *const lines[] = { "y es", "yes please", "accep",
		"accept it", "override now", "allow", "a ''", "extend", "3",
		"extend reads", "extend reads -1", "extend speed 5" };

	for (size_t i = 0; i < nitems(lines); i++) {
		autofree char *line = xstrdup(lines[i]);
		struct error error;
		struct order order;

		if (order_parse(&order, line, IN_SESSION, &error))
			fail_msg("\"%s\" was taken", lines[i]);
	}
}

TEST(operands_are_parsed_and_bounded)
{
	char extend[] = "extend duration 1h 30m";
	autobuf struct buf reject = { 0 };
	struct error error;
	struct order order;

	assert_true(order_parse(&order, extend, IN_SESSION, &error));
	assert_int_equal(order.command.quota, QUOTA_DURATION);
	assert_int_equal(order.command.amount, 5400);

	buf_add_str(&reject, "r x");
	while (reject.len < 2 * LIMIT_NOTE)
		buf_add_str(&reject, "漢");
	buf_cstr(&reject);
	assert_true(
	    order_parse(&order, (char *)reject.data, IN_SESSION, &error));
	assert_in_range(strlen(order.command.text), LIMIT_NOTE - 4, LIMIT_NOTE);
	assert_true(utf8_valid(span_of(order.command.text)));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_edit_the_line),
		cmocka_unit_test(history_keeps_the_line_being_typed),
		cmocka_unit_test(any_typing_gives_valid_text_that_fits),
		cmocka_unit_test(lines_become_commands),
		cmocka_unit_test(near_misses_do_nothing),
		cmocka_unit_test(operands_are_parsed_and_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
