/*
 * Long output, a screen at a time in the manner of more(1), so that what has
 * passed stays in the terminal's scrollback. With nobody to press a key, it
 * flows as fast as it is read.
 *
 * The pager keeps no rows. To go back or to search it has its source start
 * again, and prints the screen that it finds below the present one.
 */
#include <sys/param.h>

#include <string.h>

#include "jbx-monitor/console/diffview.h"
#include "jbx-monitor/console/internal.h"

/* Painted in one turn of the event loop. */
#define BATCH_BYTES KIB(128)

#define WRAP_INDENT 6
#define ALL_ROWS (SIZE_MAX / 2)
#define NO_ROW SIZE_MAX

bool
pager_is_open(const struct console *console)
{
	return console->pager.pages.source != NULL;
}

bool
pager_is_busy(const struct console *console)
{
	const struct pager *pager = &console->pager;

	return pager_is_open(console) &&
	    (pager->seek != SEEK_NONE ||
		(!pager->at_end &&
		    (pager->number < pager->end || !console->input.editing)));
}

void
pager_release(struct console *console)
{
	struct pager *pager = &console->pager;

	if (!pager_is_open(console))
		return;
	pager->pages.release(pager->pages.source);
	buf_free(&pager->wrapped);
	buf_free(&pager->row);
	buf_free(&pager->pattern);
	buf_free(&pager->searched);
	editor_free(&pager->editor);
	*pager = (struct pager){ 0 };
}

void
pager_close(struct console *console)
{
	const bool unfinished = pager_is_open(console) && !console->pager.ended;

	pager_release(console);
	if (!unfinished)
		return;
	screen_catch_up(console);
	screen_say(console, STYLE_WARNING, "(the rest was not shown)");
}

/* Read a row ahead, so as never to ask for a key with nothing left. */
static void
fetch(struct console *console)
{
	const struct screen *screen = &console->screen;
	struct pager *pager = &console->pager;
	const struct pages *pages = &pager->pages;

	pager->row.len = 0;
	pager->gutter = WRAP_INDENT;
	if (pager->wrapped.len == 0) {
		pager->gutter =
		    pages->gutter != NULL ? pages->gutter(pages->source) : 0;
		pager->at_end = !pages->next(
		    pages->source, &pager->row, screen->window.columns);
		pager->line += pager->gutter == 0;
		painted_wrap(&pager->wrapped, buf_span(&pager->row),
		    (struct layout){
			screen->out.terminal ? screen->window.columns : 0,
			WRAP_INDENT, true });
		buf_add_str(&pager->wrapped, "\n");
		pager->row.len = 0;
	}
	painted_take_line(&pager->wrapped, &pager->row);
}

static void
restart(struct console *console)
{
	struct pager *pager = &console->pager;

	pager->pages.rewind(pager->pages.source);
	pager->wrapped.len = pager->number = pager->line = 0;
	fetch(console);
}

/* The rows of a screen, less the prompt and one row of overlap. */
static size_t
page_rows(const struct console *console)
{
	const size_t rows = console->screen.window.rows;

	return rows > 2 ? rows - 2 : 1;
}

static size_t
minus(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

/* The first row on the screen. */
static size_t
top(const struct console *console)
{
	const struct pager *pager = &console->pager;

	return MAX(pager->first, minus(pager->number, page_rows(console)));
}

/* Have the screen that starts at row `first` printed. */
static void
jump(struct console *console, size_t first)
{
	struct pager *pager = &console->pager;
	autobuf struct buf rule = { 0 };

	paint(&rule, STYLE_DIM, first == 0 ? "(from the top)" : "...");
	screen_print(console, PRIORITY_ALWAYS, &rule, 0);
	pager->first = first;
	pager->end = first + page_rows(console);
	if (first < pager->number)
		restart(console);
}

void
pager_open(struct console *console, struct pages pages)
{
	struct pager *pager = &console->pager;

	pager_close(console);
	screen_catch_up(console);
	pager->pages = pages;
	pager->end = page_rows(console);
	pager->match = NO_ROW;
	fetch(console);
	if (pager->at_end)
		pager_release(console);
}

static bool
next_diff_row(void *view, struct buf *out, size_t width)
{
	return diffview_row(view, out, width);
}

static void
rewind_diff(void *view)
{
	diffview_rewind(view);
}

static void
release_diff(void *view)
{
	diffview_free(view);
}

static size_t
diff_gutter(const void *view)
{
	return diffview_gutter(view);
}

void
pager_open_diff(
    struct console *console, struct comparisons *list, unsigned int flags)
{
	pager_open(console,
	    (struct pages){ diffview_open(list, flags), next_diff_row,
		rewind_diff, release_diff, diff_gutter });
	console->pager.borrows_review =
	    pager_is_open(console) && (flags & DIFFVIEW_OWN) == 0;
}

/* Is the pattern in this row, or does it end there after a wrap? */
static bool
row_matches(struct pager *pager)
{
	struct buf *text = &pager->searched;
	autobuf struct buf plain = { 0 };

	painted_wrap(&plain, buf_span(&pager->row), (struct layout){ 0 });
	buf_consume(&plain, MIN(pager->gutter, plain.len));
	buf_consume(text,
	    minus(text->len, pager->gutter > 0 ? pager->pattern.len - 1 : 0));
	buf_add_span(text, buf_span(&plain));
	return strcasestr(buf_cstr(text), buf_cstr(&pager->pattern)) != NULL;
}

static void
begin_seek(struct console *console, enum seek seek, size_t origin)
{
	struct pager *pager = &console->pager;

	pager->seek = seek;
	pager->origin = origin;
	pager->found = NO_ROW;
	pager->end = pager->number;
	restart(console);
}

static void
end_search(struct console *console)
{
	struct pager *pager = &console->pager;

	pager->seek = SEEK_NONE;
	if (pager->found != NO_ROW) {
		pager->match = pager->found;
		jump(console, minus(pager->match, page_rows(console) / 4));
		return;
	}
	/* Return to the same place, and print nothing on the way. */
	pager->not_found = true;
	pager->seek = SEEK_ROW;
	restart(console);
}

/* A search that meets an end of the text goes on from the other. */
static bool
search_is_done(struct pager *pager)
{
	const bool beyond = pager->number >= pager->origin;

	if (pager->at_end ||
	    (pager->seek == SEEK_BACK && beyond &&
		pager->found < pager->origin))
		return true;
	if (!row_matches(pager))
		return false;
	if (pager->seek == SEEK_BACK || beyond || pager->found == NO_ROW)
		pager->found = pager->number;
	return pager->seek == SEEK_FORWARD && beyond;
}

/* Act on the row at hand if it is the one that was sought. */
static bool
seek_is_done(struct console *console)
{
	struct pager *pager = &console->pager;

	if (pager->seek == SEEK_ROW) {
		if (!pager->at_end && pager->number < pager->end)
			return false;
		pager->seek = SEEK_NONE;
	} else if (pager->seek == SEEK_LINE) {
		if (!pager->at_end && pager->line < pager->origin)
			return false;
		pager->seek = SEEK_NONE;
		jump(console, minus(pager->number, page_rows(console)));
	} else if (search_is_done(pager))
		end_search(console);
	else
		return false;
	return true;
}

bool
pager_advance(struct console *console)
{
	struct pager *pager = &console->pager;
	size_t painted = 0;

	while (pager_is_busy(console) && painted < BATCH_BYTES) {
		painted += pager->row.len + 1;
		if (pager->seek != SEEK_NONE && seek_is_done(console))
			continue;
		if (pager->seek == SEEK_NONE && pager->number >= pager->first) {
			painted_underline(
			    &pager->row, buf_cstr(&pager->pattern));
			screen_print(
			    console, PRIORITY_ALWAYS, &pager->row, UNWRAPPED);
		}
		pager->number++;
		fetch(console);
	}
	if (pager->at_end && pager->seek == SEEK_NONE) {
		pager->ended = true;
		if (!pager->stays || !console->input.editing)
			pager_release(console);
	}
	return painted > 0;
}

void
pager_resize(struct console *console)
{
	struct pager *pager = &console->pager;

	if (!pager_is_open(console) || !console->input.editing)
		return;
	/* Rows have new numbers at another width, but lines do not. */
	pager->match = NO_ROW;
	begin_seek(console, SEEK_LINE,
	    pager->seek == SEEK_LINE ? pager->origin : pager->line);
}

static void
search(struct console *console, enum seek seek)
{
	struct pager *pager = &console->pager;
	const bool at_match =
	    pager->match >= top(console) && pager->match < pager->number;

	if (pager->pattern.len == 0)
		return;
	pager->stays = true;
	begin_seek(console, seek,
	    at_match ? pager->match + (seek == SEEK_FORWARD) : top(console));
}

static void
edit_pattern(struct console *console, int32_t key)
{
	struct pager *pager = &console->pager;
	const struct span typed = buf_span(&pager->editor.line);

	if (key == KEY_ENTER) {
		/* An empty pattern repeats the last. */
		if (typed.len > 0) {
			pager->match = NO_ROW;
			pager->pattern.len = 0;
			paint_span(&pager->pattern, STYLE_PLAIN, typed);
		}
		editor_clear(&pager->editor);
		pager->typing = false;
		search(console, SEEK_FORWARD);
	} else if (typed.len == 0 &&
	    (key == KEY_BACKSPACE || key == CONTROL('D')))
		pager->typing = false;
	else
		editor_press(&pager->editor, key);
}

static void
go_back(struct console *console, size_t rows)
{
	console->pager.stays = true;
	if (top(console) > 0)
		jump(console, minus(top(console), rows));
}

static void
go_on(struct pager *pager, size_t rows)
{
	pager->end = MIN(pager->end + rows, ALL_ROWS);
}

void
pager_press(struct console *console, int32_t key)
{
	struct pager *pager = &console->pager;

	if (key == KEY_NONE)
		return;
	pager->not_found = false;
	if (pager->typing)
		edit_pattern(console, key);
	else if (key == 'q' || key == 'Q' || key == CONTROL('D'))
		pager_close(console);
	else if (pager->seek != SEEK_NONE)
		return;
	else if (key == ' ' || key == 'f' || key == KEY_PAGE_DOWN)
		go_on(pager, page_rows(console));
	else if (key == 'j' || key == KEY_DOWN || key == KEY_ENTER)
		go_on(pager, 1);
	else if (key == 'G' || key == KEY_END)
		go_on(pager, ALL_ROWS);
	else if (key == 'b' || key == KEY_PAGE_UP)
		go_back(console, page_rows(console));
	else if (key == 'k' || key == KEY_UP)
		go_back(console, 1);
	else if (key == 'g' || key == KEY_HOME)
		go_back(console, ALL_ROWS);
	else if (key == '/')
		pager->typing = true;
	else if (key == 'n' || key == 'N')
		search(console, key == 'n' ? SEEK_FORWARD : SEEK_BACK);
}

size_t
pager_paint_prompt(const struct console *console, struct buf *out, size_t width)
{
	const struct pager *pager = &console->pager;

	if (pager->typing) {
		paint(out, STYLE_QUESTION, "/");
		return editor_paint(&pager->editor, out, minus(width, 1));
	}
	if (pager->seek != SEEK_NONE)
		paint(out, STYLE_QUESTION, "-- Searching --");
	else if (pager->not_found)
		paint(out, STYLE_QUESTION, "-- Not found --");
	else
		paint(out, STYLE_QUESTION,
		    pager->at_end ? "-- End --" : "-- More --");
	if (console->question.state == QUESTION_DUE && !dialog_is_open(console))
		paint(out, STYLE_WARNING, "  (a write waits)");
	paint(out, STYLE_DIM, "%s  b: back  /: search%s  q: quit",
	    pager->at_end ? "" : "  Space: page  G: all",
	    pager->pattern.len > 0 ? "  n: next" : "");
	return out->len;
}
