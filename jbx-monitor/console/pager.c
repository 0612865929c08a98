/*
 * Long output, a screen at a time in the manner of more(1), so that what has
 * passed stays in the terminal's scrollback. With nobody to press a key, it
 * flows as fast as it is read.
 */
#include "jbx-monitor/console/diffview.h"
#include "jbx-monitor/console/internal.h"

/* Queued in one turn of the event loop. */
#define BATCH_BYTES KIB(128)

bool
pager_is_open(const struct console *console)
{
	return console->pager.pages.source != NULL;
}

static void
release(struct pager *pager)
{
	pager->pages.release(pager->pages.source);
	buf_free(&pager->line);
	*pager = (struct pager){ 0 };
}

void
pager_close(struct console *console)
{
	if (!pager_is_open(console))
		return;
	release(&console->pager);
	screen_catch_up(console);
	screen_say(console, STYLE_WARNING, "(the rest was not shown)");
}

/* Read a line ahead, so as never to ask for a key with nothing left. */
static void
fetch(struct console *console)
{
	struct pager *pager = &console->pager;

	if (!pager->pages.next(pager->pages.source, &pager->line,
		console->screen.window.columns))
		release(pager);
}

/* The rows of a screen, less the prompt and one row of overlap. */
static size_t
page_rows(const struct console *console)
{
	const size_t rows = console->screen.window.rows;

	return rows > 2 ? rows - 2 : 1;
}

void
pager_open(struct console *console, struct pages pages)
{
	pager_close(console);
	screen_catch_up(console);
	console->pager.pages = pages;
	console->pager.allowance = page_rows(console);
	fetch(console);
}

static bool
next_diff_row(void *view, struct buf *out, size_t width)
{
	return diffview_row(view, out, width);
}

static void
release_diff(void *view)
{
	diffview_free(view);
}

void
pager_open_diff(
    struct console *console, struct comparisons *list, unsigned int flags)
{
	pager_open(console,
	    (struct pages){
		next_diff_row, release_diff, diffview_open(list, flags) });
	console->pager.borrows_review =
	    pager_is_open(console) && (flags & DIFFVIEW_OWN) == 0;
}

bool
pager_advance(struct console *console)
{
	struct pager *pager = &console->pager;
	bool printed = false;

	while (pager_is_open(console) &&
	    (pager->allowance > 0 || !console->input.editing) &&
	    console->screen.out.queue.len < BATCH_BYTES) {
		const size_t rows =
		    screen_print(console, PRIORITY_ALWAYS, &pager->line, 6);

		pager->allowance -=
		    rows < pager->allowance ? rows : pager->allowance;
		printed = true;
		fetch(console);
	}
	return printed;
}

void
pager_press(struct console *console, int32_t key)
{
	struct pager *pager = &console->pager;

	switch (key) {
	case ' ':
	case 'f':
	case KEY_PAGE_DOWN:
		pager->allowance += page_rows(console);
		break;
	case 'j':
	case KEY_DOWN:
	case KEY_ENTER:
		pager->allowance++;
		break;
	case 'G':
	case KEY_END:
		pager->allowance = SIZE_MAX / 2;
		break;
	case 'q':
	case 'Q':
	case CONTROL('D'):
		pager_close(console);
		break;
	default:
		break;
	}
}

void
pager_paint_prompt(const struct console *console, struct buf *out)
{
	paint(out, STYLE_QUESTION, "-- More --");
	paint(out, STYLE_DIM, "  Space: page  Enter: line  G: all  q: quit");
	if (console->question.state == QUESTION_DUE)
		paint(out, STYLE_WARNING, "  (a write waits)");
}
