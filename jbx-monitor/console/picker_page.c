/* What the review screen shows of an item, and its prompt and help. */
#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "jbx-monitor/console/diffview.h"
#include "jbx-monitor/console/picker_internal.h"

#define RULE_WIDTH_MAX 100
#define DIRECTORY_WIDTH 24 /* in a list of keys */
#define PATH_WIDTH_MIN 12  /* in the prompt */
#define HELP_INDENT 14

static const struct {
	const char *keys;
	const char *meaning;
} help[] = {
	{ "y, n", "take this change, or leave it" },
	{ "s", "split the file, and answer for each hunk" },
	{ "a, d",
	    "take, or leave, this and the rest of its directory; among hunks, the rest of the file" },
	{ "A",
	    "take this and all the rest. Neither a nor A takes what runs unasked, is blocked or links out of the project" },
	{ "p, Left", "go back to the previous answer, to see or change it" },
	{ "Right", "go on, and keep the answer as it is" },
	{ "l", "list all the changes" },
	{ "v", "show this one again, with the bytes of binary data" },
	{ "Space, b",
	    "scroll by a screen; Down and Up by a row; g and G to the ends" },
	{ "/TEXT",
	    "search this change; / alone finds the next, N the previous" },
	{ "f", "finish: leave the rest, see what was taken, and confirm it" },
	{ "q, ^C", "quit, and apply nothing" },
};

/* The lines above an item's diff, the diff, and the lines below it. */
struct page {
	const struct picker *picker;
	struct buf above;
	struct diffview *view; /* or NULL */
	struct buf below;
};

static const struct pick *
pick_of(const struct picker *picker)
{
	return &picker->picks->items[picker->at];
}

static void
paint_rule(struct buf *out, const struct picker *picker, const char *title)
{
	const size_t width =
	    MIN(picker->console->screen.window.columns - 1, RULE_WIDTH_MAX);
	autobuf struct buf dashes = { 0 };
	size_t taken = 0, left = 0;

	for (size_t i = 0; i < picker->asked; i++) {
		taken += pick_is_taken(&picker->picks->items[i]);
		left += picker->picks->items[i].answer == ANSWER_LEAVE;
	}
	paint(out, STYLE_DIM, "-- ");
	paint(out, STYLE_BOLD, "%s", title);
	if (taken + left > 0)
		paint(out, STYLE_DIM, " -- %zu taken, %zu not", taken, left);
	for (size_t i = painted_width(buf_span(out)); i < width; i++)
		buf_put_u8(&dashes, dashes.len == 0 ? ' ' : '-');
	paint_span(out, STYLE_DIM, buf_span(&dashes));
}

void
picker_print_rule(const struct picker *picker, const char *title)
{
	autobuf struct buf line = { 0 };

	screen_gap(picker->console, PRIORITY_ALWAYS);
	paint_rule(&line, picker, title);
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 3);
}

static void
paint_remark(
    struct buf *out, enum style style, const char *lead, const char *text)
{
	if (text == NULL)
		return;
	paint(out, style, "  %s%s.", lead, text);
	buf_add_str(out, "\n");
}

static void
paint_remarks(struct buf *out, const struct picker *picker)
{
	const struct pick *pick = pick_of(picker);
	const struct review review = pick_review(pick, false);

	paint_warnings(out, &review);
	paint_remark(out, STYLE_ALARM, "! Careful: ", pick->danger);
	paint_remark(out, STYLE_WARNING, "! Note: ", pick->note);
	if (picker->comparisons == NULL)
		paint_remark(
		    out, STYLE_WARNING, "! Not shown: ", picker->failure.text);
}

/* Add a key to the last line of `out`, or to a new one if it does not fit. */
static void
add_key(struct buf *out, const struct picker *picker, const char *key,
    const char *meaning)
{
	const struct span all = buf_span(out);
	const uint8_t *newline = memrchr(all.data, '\n', all.len);
	const size_t start =
	    newline != NULL ? (size_t)(newline - all.data) + 1 : 0;
	autobuf struct buf choice = { 0 };

	paint(&choice, STYLE_BOLD, "  %s", key);
	paint(&choice, STYLE_DIM, ": %s", meaning);
	if (start < all.len &&
	    painted_width(SPAN(all.data + start, all.len - start)) +
		    painted_width(buf_span(&choice)) >=
		picker->console->screen.window.columns)
		buf_add_str(out, "\n");
	buf_add_span(out, buf_span(&choice));
}

/* Offer to take the rest of `prefix` bytes of the path, if there is a rest. */
static void
add_rest_key(struct buf *out, const struct picker *picker, const char *key,
    size_t prefix)
{
	autofree char *directory = xstrndup(pick_of(picker)->path, prefix);
	autobuf struct buf name = { 0 }, meaning = { 0 };
	size_t count = 1;

	for (size_t i = picker->at + 1; i < picker->asked; i++)
		count +=
		    picker_covers(picker, prefix, &picker->picks->items[i]) &&
		    !pick_needs_own_answer(&picker->picks->items[i]);
	buf_printf(&meaning, "take all %zu%s", count,
	    prefix > 0 ? " in " : " remaining");
	paint_tail(&name, STYLE_PLAIN, directory, DIRECTORY_WIDTH);
	painted_wrap(&meaning, buf_span(&name), (struct layout){ 0 });
	if (count > 1)
		add_key(out, picker, key, buf_cstr(&meaning));
}

/* The keys that apply here, but for those in the prompt. */
static void
paint_keys(struct buf *out, const struct picker *picker)
{
	if (picker->hunk > 0) {
		if (picker->hunk < picker->hunk_count) {
			add_key(out, picker, "a", "take the rest");
			add_key(out, picker, "d", "leave the rest");
		}
	} else {
		if (picker->hunk_count > 1)
			add_key(out, picker, "s", "by hunk");
		if (!picker->bytes && picker->comparisons != NULL &&
		    picker->comparisons->items->remark == REMARK_ILLEGIBLE)
			add_key(out, picker, "v", "see the bytes");
		if (!pick_needs_own_answer(pick_of(picker)))
			add_rest_key(out, picker,
			    picker_directory(picker) > 0 ? "a" : "A",
			    picker_directory(picker));
	}
	if (picker->at > 0 || picker->hunk > 0)
		add_key(out, picker, "p", "previous");
	add_key(out, picker, "f", "finish");
	add_key(out, picker, "q", "quit");
	buf_add_str(out, "\n");
}

static void
rewind_page(void *source)
{
	struct page *page = source;
	const struct picker *picker = page->picker;
	autobuf struct buf title = { 0 };

	buf_printf(&title, "%zu of %zu", picker->at + 1, picker->asked);
	if (picker->hunk > 0)
		buf_printf(&title, ", hunk %zu of %zu", picker->hunk,
		    picker->hunk_count);
	page->above.len = page->below.len = 0;
	paint_rule(&page->above, picker, buf_cstr(&title));
	buf_add_str(&page->above, "\n");

	/* The warnings come after the name, before a long diff can hide them.
	 */
	if (page->view != NULL) {
		diffview_rewind(page->view);
		diffview_row(page->view, &page->above, SIZE_MAX);
	} else
		paint_pick_name(&page->above, pick_of(picker));
	buf_add_str(&page->above, "\n");
	paint_remarks(&page->above, picker);
	paint_keys(&page->below, picker);
}

static bool
next_row(void *source, struct buf *out, size_t width)
{
	struct page *page = source;

	return painted_take_line(&page->above, out) ||
	    (page->view != NULL && diffview_row(page->view, out, width)) ||
	    painted_take_line(&page->below, out);
}

static size_t
page_gutter(const void *source)
{
	const struct page *page = source;

	return page->view != NULL ? diffview_gutter(page->view) : 0;
}

static void
release_page(void *source)
{
	struct page *page = source;

	if (page->view != NULL)
		diffview_free(page->view);
	buf_free(&page->above);
	buf_free(&page->below);
	free(page);
}

void
picker_open_page(struct picker *picker)
{
	struct page *page = xcalloc(1, sizeof(*page));

	page->picker = picker;
	if (picker->comparisons != NULL) {
		page->view = diffview_open(picker->comparisons,
		    DIFFVIEW_RENAMES | (picker->bytes ? DIFFVIEW_BINARY : 0));
		diffview_select(page->view, picker->hunk);
	}
	rewind_page(page);
	screen_gap(picker->console, PRIORITY_ALWAYS);
	pager_open(picker->console,
	    (struct pages){
		page, next_row, rewind_page, release_page, page_gutter });
	picker->console->pager.stays = true;
}

static void
paint_prompt_end(struct buf *out, const struct picker *picker)
{
	static const char *const answers[] = { [ANSWER_NONE] = "",
		[ANSWER_LEAVE] = "(now: no) ",
		[ANSWER_TAKE] = "(now: yes) ",
		[ANSWER_SOME_HUNKS] = "(now: some hunks) " };
	const struct pager *pager = &picker->console->pager;
	enum pick_answer answer = pick_of(picker)->answer;

	if (picker->hunk > 0 && answer != ANSWER_NONE)
		answer = picker->chosen[picker->hunk - 1] ? ANSWER_TAKE :
							    ANSWER_LEAVE;
	paint(out, STYLE_BOLD, "? ");
	paint(out, STYLE_DIM, "%s", answers[answer]);
	paint(out, STYLE_PLAIN, "[y/n, ?: help] ");
	if (pager->not_found)
		paint(out, STYLE_BOLD, "-- Not found -- ");
	else if (!pager->at_end)
		paint(out, STYLE_BOLD, "-- Space: more -- ");
}

/* The prompt repeats the path and the warning, which may scroll away. */
size_t
picker_paint_prompt(const void *arg, struct buf *out, size_t width)
{
	const struct picker *picker = arg;
	const struct pick *pick = pick_of(picker);
	const struct review review = pick_review(pick, false);
	autobuf struct buf end = { 0 };
	enum style style;
	const char *mark = review_mark(&review, &style);
	size_t used;

	if (mark != NULL)
		paint(out, style, "! %s: ", mark);
	else if (pick->danger != NULL)
		paint(out, STYLE_ALARM, "! careful: ");
	if (picker->hunk > 0)
		paint(out, STYLE_BOLD, "Take hunk %zu of ", picker->hunk);
	else
		paint(out, STYLE_BOLD,
		    pick->kind == PICK_DELETE ? "Take the deletion of " :
						"Take ");
	paint_prompt_end(&end, picker);
	used = painted_width(buf_span(out)) + painted_width(buf_span(&end));
	paint_tail(out, STYLE_BOLD, pick->path,
	    MAX(width, used + PATH_WIDTH_MIN) - used);
	buf_add_span(out, buf_span(&end));
	return out->len;
}

void
picker_print_help(const struct picker *picker)
{
	autobuf struct buf line = { 0 };

	screen_gap(picker->console, PRIORITY_ALWAYS);
	for (size_t i = 0; i < nitems(help); i++) {
		paint(
		    &line, STYLE_BOLD, "  %-*s", HELP_INDENT - 2, help[i].keys);
		paint(&line, STYLE_PLAIN, "%s", help[i].meaning);
		screen_print(
		    picker->console, PRIORITY_ALWAYS, &line, HELP_INDENT);
	}
	paint(&line, STYLE_PLAIN,
	    "  Nothing is applied until you confirm it at the end.");
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 2);
}
