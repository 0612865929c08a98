/* Opening and closing the console, and the order in which output is shown. */
#include <sys/stat.h>

#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "jbx-monitor/console/internal.h"

/* How long an exit waits for a stalled terminal or pipe. */
#define DRAIN_MS 2000

/* The console to restore at an exit() that skips console_close(). */
static struct console *open_console;

static void
paint_prompt(const struct console *console, struct buf *out, size_t width)
{
	if (console->phase == PHASE_PRESCAN) {
		paint(out, STYLE_QUESTION, "Proceed?");
		paint(out, STYLE_PLAIN, " [Y/n] ");
	} else if (console->question.state == QUESTION_SHOWN)
		question_paint_prompt(console, out, width);
	else
		paint(out, STYLE_ACCENT, "jailbox> ");
}

static bool
draw_live_line(struct console *console)
{
	/* A character in the last column would make some terminals wrap. */
	const size_t width = console->screen.window.columns - 1;
	const bool asking =
	    console->phase == PHASE_PRESCAN || console->phase == PHASE_SESSION;
	autobuf struct buf line = { 0 };
	size_t cursor = SIZE_MAX;

	if (!console->screen.capable)
		return false;
	if (dialog_is_open(console))
		cursor = dialog_paint_prompt(console, &line, width);
	else if (console->input.editing && pager_is_open(console))
		cursor = pager_paint_prompt(console, &line, width);
	else if (console->input.editing && asking) {
		paint_prompt(console, &line, width * 2 / 3);
		if (painted_width(buf_span(&line)) >= width)
			line.len = 0;
		cursor = editor_paint(&console->input.editor, &line,
		    width - painted_width(buf_span(&line)));
	} else
		buf_add_span(&line, buf_span(&console->progress));
	line.len = painted_fit(buf_span(&line), width);
	return screen_live(console, buf_span(&line), cursor);
}

/*
 * Write what is queued. If that completes a prompt, only later input answers
 * it. The input is measured first, since a quick answer may follow the write
 * before we run again.
 */
static void
flush(struct console *console)
{
	struct question *question = &console->question;
	const bool prompting = question->state == QUESTION_QUEUED;
	const uint64_t horizon = prompting ? input_horizon(console) : 0;

	if (console->screen.separate_errors)
		output_flush(&console->screen.err);
	output_flush(&console->screen.out);
	if (prompting && console->screen.out.written >= question->prompt_end) {
		question->state = QUESTION_SHOWN;
		console->input.answers_from = horizon;
		console->input.said_discarded = false;
	} else if (prompting && console->screen.out.broken)
		input_wake(console);
}

static void
present_dialog(struct console *console)
{
	const struct output *out = &console->screen.out;

	draw_live_line(console);
	console->question.prompt_end = out->written + out->queue.len;
	console->question.state = QUESTION_QUEUED;
}

void
console_update(struct console *console)
{
	static const struct timeval at_once = { 0 };
	bool paged = false;

	away_title(console,
	    console->question.waiting.count +
		(console->question.review != NULL));
	for (;;) {
		question_watch(console);
		flush(console);
		if (console->screen.out.queue.len > 0)
			return;
		if (pager_is_open(console) && !paged) {
			/* One batch a turn, so that calls go on meanwhile. */
			if (pager_advance(console))
				evtimer_add(console->next_turn, &at_once);
			paged = true;
		} else if (!pager_is_open(console) && screen_catch_up(console))
			continue;
		else if (question_is_ready(console))
			question_present(console);
		else if (dialog_is_open(console) &&
		    console->question.state == QUESTION_DUE &&
		    !pager_is_busy(console))
			present_dialog(console);
		else if (!draw_live_line(console))
			return;
	}
}

static void
on_turn(maybe_unused int fd, maybe_unused short what, void *console)
{
	console_update(console);
}

/* After a resize or a stop, the terminal's size and modes are unknown. */
static void
on_terminal_change(evutil_socket_t number, maybe_unused short what, void *arg)
{
	struct console *console = arg;
	const struct window old = console->screen.window;

	if (number == SIGCONT && console->input.editing) {
		input_claim(console);
		input_wake(console);
	}
	console->screen.window = terminal_window(console->screen.out.stream.fd);
	screen_erase_live(console);
	if (console->screen.window.columns != old.columns ||
	    console->screen.window.rows != old.rows)
		pager_resize(console);
	console_update(console);
}

static struct event *
watch_signal(struct console *console, struct event_base *base, int number)
{
	struct event *event =
	    xcheck(evsignal_new(base, number, on_terminal_change, console));

	if (console->screen.out.terminal)
		evsignal_add(event, NULL);
	return event;
}

/* Leave the terminal as it was found. The event loop may be gone. */
static void
leave(void)
{
	struct console *console = open_console;
	const uint64_t deadline = now_ms() + DRAIN_MS;

	if (console == NULL)
		return;
	open_console = NULL;
	away_title(console, 0);
	screen_erase_live(console);
	terminal_restore();
	if (console->screen.separate_errors)
		output_drain(&console->screen.err, deadline);
	output_drain(&console->screen.out, deadline);
}

static bool
same_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 &&
	    first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool
has_input(const struct console *console)
{
	return console->kind == CONSOLE_FULL || console->kind == CONSOLE_DIALOG;
}

struct console *
console_open(struct event_base *base, enum console_kind kind, bool verbose,
    command_handler handler, void *arg)
{
	const int fd = kind == CONSOLE_FULL ? STDOUT_FILENO : STDERR_FILENO;
	struct console *console = xcalloc(1, sizeof(*console));
	struct screen *screen = &console->screen;

	console->kind = kind;
	console->verbose = verbose;
	console->handler = handler;
	console->arg = arg;

	/* The feed's clock needs a file that confinement puts out of reach. */
	tzset();
	output_open(&screen->out, base, fd, on_turn, console);
	screen->separate_errors =
	    fd != STDERR_FILENO && !same_file(fd, STDERR_FILENO);
	if (screen->separate_errors)
		output_open(
		    &screen->err, base, STDERR_FILENO, on_turn, console);
	/* A dialog's prompt needs no more of a terminal than a carriage return.
	 */
	screen->capable = kind == CONSOLE_DIALOG ?
	    screen->out.terminal :
	    kind == CONSOLE_FULL && terminal_is_capable(fd);
	screen->window = terminal_window(fd);
	if (has_input(console))
		input_open(console, base);
	terminal_prepare(console->input.editable);

	console->next_turn = xcheck(evtimer_new(base, on_turn, console));
	console->question.delay = xcheck(evtimer_new(base, on_turn, console));
	console->question.refresh =
	    xcheck(evtimer_new(base, question_on_refresh, console));
	away_open(console, base);
	console->resized = watch_signal(console, base, SIGWINCH);
	console->continued = watch_signal(console, base, SIGCONT);
	open_console = console;
	atexit(leave);
	return console;
}

bool
console_can_ask(const struct console *console)
{
	return console->input.editable && !terminal_in_background(STDIN_FILENO);
}

bool
console_is_lost(const struct console *console, bool expected)
{
	const struct output *out = &console->screen.out;

	if (!expected && !console->input.editing)
		return false;
	if (console->input.terminal)
		return terminal_has_hung_up(STDIN_FILENO, expected);
	return out->terminal && terminal_has_hung_up(out->stream.fd, expected);
}

void
console_reset_terminal(struct console *console)
{
	struct output *out = &console->screen.out;

	if (terminal_is_capable(out->stream.fd) &&
	    !terminal_in_background(out->stream.fd))
		buf_add_str(&out->queue, terminal_reset);
	console_update(console);
}

void
console_print(struct console *console, struct buf *line, size_t indent)
{
	screen_print(console, PRIORITY_ALWAYS, line, indent);
	console_update(console);
}

void
console_close(struct console *console)
{
	struct screen *screen = &console->screen;

	split_close(console);
	picker_close(console);
	dialog_close(console);
	pager_close(console);
	screen_catch_up(console);
	leave();
	if (has_input(console))
		input_close(console);
	event_free(console->next_turn);
	event_free(console->question.delay);
	event_free(console->question.refresh);
	away_close(&console->away);
	event_free(console->resized);
	event_free(console->continued);
	output_close(&screen->out);
	if (screen->separate_errors)
		output_close(&screen->err);
	buf_free(&screen->held);
	buf_free(&screen->live);
	buf_free(&console->progress);
	strlist_free(&console->question.waiting);
	hidden_free(&console->hidden);
	free(console->project);
	free(console);
}
