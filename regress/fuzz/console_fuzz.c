/* What the buyer types and saves, and what the console makes of a change. */

#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/state/allowed.h"
#include "jbx-monitor/configfile.h"
#include "jbx-monitor/console/command.h"
#include "jbx-monitor/console/diffview.h"
#include "jbx-monitor/console/editor.h"
#include "jbx-monitor/console/keys.h"
#include "jbx-monitor/console/paint.h"
#include "jbx-monitor/console/picker_internal.h"
#include "jbx-monitor/judge/hunks.h"
#include "regress/fuzz/fuzz.h"
#include "regress/lib/compare.h"

#define autoconfig __attribute__((cleanup(config_free)))

static bool
same_value(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Setting or clearing one value of a good file leaves the others alone. */
static void
fuzz_config(struct cursor *in)
{
	const enum config_name name =
	    cursor_u8(in) == 'u' ? CONFIG_URL : CONFIG_KEY;
	const struct span file = fuzz_field(in);
	const char *value = fuzz_string(in);
	autoconfig struct config before = { xstrdup("config") };
	autoconfig struct config after = { xstrdup("config") };
	struct error error;

	if (!config_decode(&before, file, &error) ||
	    !config_parse(&before, &error))
		return;
	if (!config_check(name, value, &error))
		value = NULL;
	config_set(&before, name, value);
	buf_add_span(&after.text, buf_span(&before.text));
	check(config_parse(&after, &error));
	for (enum config_name i = 0; i < CONFIG_COUNT; i++)
		check(same_value(
		    after.values[i], i == name ? value : before.values[i]));
}

static void
fuzz_answers(struct cursor *in)
{
	autoconfig struct config config = { xstrdup("input") };
	struct error error;

	if (!config_decode(&config, in->rest, &error) ||
	    !config_parse_answers(&config, &error))
		return;
	for (enum config_name i = 0; i < CONFIG_COUNT; i++)
		check(config.values[i] == NULL ||
		    config_check(i, config.values[i], &error));
}

static void
fuzz_allowed(struct span file)
{
	struct allowed allowed = { 0 };

	check(allowed_parse(&allowed, file) || allowed.paths.count == 0);
	check(allowed.paths.count <= LIMIT_ALLOWED);
	allowed_free(&allowed);
}

/* Nothing is an answer to a write unless one waits. */
static void
fuzz_command(struct cursor *in)
{
	const unsigned int contexts = cursor_u8(in) % 8U;
	struct order order;
	struct error error;

	fuzz_allowed(in->rest);
	if (!order_parse(&order, fuzz_string(in), contexts, &error))
		return;
	check(order.action != ACTION_ANSWER || (contexts & CONTEXT_WRITE));
	if (order.command.kind == CMD_REJECT)
		check(strlen(order.command.text) < LIMIT_NOTE);
	if (order.command.kind == CMD_APPROVE_UNDER)
		check(order.command.text[0] != '\0');
	if (order.command.kind == CMD_EXTEND)
		check(quota_format(order.command.quota, order.command.amount)
			  .text[0] != '\0');
}

/* Without its colours, painted text has no control but our own newlines. */
static void
check_painted(struct span painted, size_t width)
{
	const struct layout layout = { width, width / 4, false };
	autobuf struct buf rows = { 0 };
	size_t start = 0;

	painted_wrap(&rows, painted, layout);
	check(utf8_valid(buf_span(&rows)));
	buf_add_str(&rows, "\n");
	for (size_t i = 0; i < rows.len; i++) {
		if (rows.data[i] >= ' ')
			continue;
		check(rows.data[i] == '\n');
		check(
		    painted_width(SPAN(rows.data + start, i - start)) <= width);
		start = i + 1;
	}
}

/* Whatever keys are pressed, the line is text and fits its window. */
static void
fuzz_typing(struct cursor *in)
{
	const size_t width = cursor_u8(in) % 80U + 1;
	struct cursor typed = cursor_over(fuzz_piece(in, 256));
	autobuf struct buf out = { 0 };
	struct editor editor = { 0 };
	struct keys keys = { 0 };

	while (cursor_more(&typed)) {
		const int32_t key = keys_take(&keys, cursor_u8(&typed));

		if (key == KEY_ENTER) {
			editor_remember(&editor, buf_cstr(&editor.line));
			editor_clear(&editor);
		} else {
			editor_press(&editor, key);
		}
		check(editor.cursor <= editor.line.len);
	}
	check(utf8_valid(buf_span(&editor.line)));
	check(editor_paint(&editor, &out, width) <= out.len);
	check(painted_width(buf_span(&out)) <= width);
	check_painted(buf_span(&out), 80);
	editor_free(&editor);
}

static struct file_state
take_file(struct cursor *in)
{
	const struct span content = fuzz_field(in);

	return (
	    struct file_state){ FT_FILE, 0644, digest_of(content), content };
}

/* A change is shown safely, and a whole view of it leaves nothing out. */
static void
fuzz_review(struct cursor *in)
{
	const size_t width = cursor_u8(in) % 80U + 20;
	const unsigned int flags = cursor_u8(in) % 4U;
	struct change change = { .path = fuzz_string(in) };
	autobuf struct buf row = { 0 };
	struct omissions omitted;
	struct diffview *view;

	change.after = take_file(in);
	if (cursor_more(in))
		change.before = take_file(in);
	view = diffview_open(compare_one(change), flags | DIFFVIEW_OWN);
	for (; diffview_row(view, &row, width); row.len = 0)
		check_painted(buf_span(&row), width);
	omitted = diffview_omissions(view);
	check((flags & DIFFVIEW_PREVIEW) ||
	    omitted.lines + omitted.bytes + omitted.changes == 0);
	diffview_free(view);
}

/* All of a file's hunks give the new file, and none the old. */
static void
fuzz_hunks(struct cursor *in)
{
	struct change change = { .path = fuzz_string(in) };
	struct comparisons *list;
	size_t count;

	change.after = take_file(in);
	change.before = take_file(in);
	list = compare_one(change);
	count = hunks_count(list->items);
	for (int all = 0; all < 2 && count > 0; all++) {
		autofree bool *taken = memset(xmalloc(count), all, count);
		autobuf struct buf merged = { 0 };

		hunks_merge(&merged, list->items, taken);
		check(span_equal(buf_span(&merged),
		    all ? change.after.content : change.before.content));
	}
	comparisons_free(list);
}

static struct comparisons *
compare_pick(void *change, const struct pick *pick, struct error *error)
{
	if (pick->id % 4 != 3)
		return compare_one(*(struct change *)change);
	fail(error, "%s", pick->path);
	return NULL;
}

static bool
score_pick(maybe_unused void *arg, struct pick *pick, struct error *error)
{
	pick->content_guard.score = pick->id % 2 * SCORE_BLOCK;
	return pick->id != 2 || fail(error, "%s", pick->path);
}

static void
on_picked(maybe_unused void *arg, maybe_unused bool confirmed)
{
}

/* Do what console_update() would, and check the output in place of writing it.
 */
static void
check_screen(struct console *console)
{
	struct buf *queue = &console->screen.out.queue;
	const size_t width = console->screen.window.columns;
	autobuf struct buf line = { 0 };

	while (pager_is_busy(console))
		pager_advance(console);
	check(memchr(buf_cstr(queue), '\033', queue->len) == NULL);
	for (; painted_take_line(queue, &line); line.len = 0) {
		check(painted_width(buf_span(&line)) <= width);
		check_painted(buf_span(&line), width);
	}
	if (dialog_is_open(console))
		dialog_paint_prompt(console, &line, width - 1);
	check_painted(buf_span(&line), width);
}

/*
 * Whatever keys are pressed on the review screen, it shows only text, and takes
 * nothing grave with the rest.
 */
static void
fuzz_picker(struct cursor *in)
{
	struct console console = { .screen = { .out.terminal = true,
				       .window = { 80, 8 } },
		.input = { .editing = true, .ended = true } };
	const struct span typed = fuzz_field(in);
	struct change change = { .path = fuzz_string(in) };
	struct picks picks = { 0 };

	change.after = take_file(in);
	change.before = take_file(in);
	for (size_t id = 0; id < 12 && cursor_more(in); id++) {
		const uint8_t bits = cursor_u8(in);
		const char *path = fuzz_string(in);

		picks_add(&picks,
		    &(struct pick){ .id = id,
			.kind = bits % PICK_KIND_COUNT,
			.path = path,
			.hazard = (bits & 8) != 0 ? HAZARD_HOST : HAZARD_NONE,
			.guard = { (bits & 16) != 0 ? SCORE_BLOCK : 0, path },
			.obstacle = bits >= 128 ? path : NULL });
	}
	picks_sort(&picks);
	picker_open(&console, &picks,
	    (struct picker_client){
		&change, NULL, compare_pick, score_pick, on_picked });
	for (size_t i = 0; i < typed.len && i < 64 && console.picker != NULL;
	     i++) {
		const int32_t key =
		    keys_take(&console.input.keys, typed.data[i]);

		check_screen(&console);
		if (key == '%') {
			console.screen.window.columns = 20 + i;
			pager_resize(&console);
		} else if (key != KEY_NONE)
			dialog_press(&console, key);
	}
	check_screen(&console);
	for (const struct pick *pick = picks.items;
	     pick != NULL && pick < picks.items + picks.count; pick++)
		check(!pick_is_taken(pick) ||
		    (pick->obstacle == NULL &&
			(pick->answered_with == NULL ||
			    !pick_needs_own_answer(pick))));
	picker_close(&console);
	picks_free(&picks);
	editor_free(&console.input.editor);
	buf_free(&console.screen.out.queue);
	buf_free(&console.screen.held);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'a', fuzz_answers },
	{ 'c', fuzz_command },
	{ 'f', fuzz_config },
	{ 'h', fuzz_hunks },
	{ 'p', fuzz_picker },
	{ 'r', fuzz_review },
	{ 't', fuzz_typing },
	{ 0 },
};
