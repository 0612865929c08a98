/* Lines of output, kept within bounds and above the live line. */
#include <errno.h>

#include "jbx-monitor/console/internal.h"

/* A line of each priority is dropped once this much output waits. */
static const size_t backlog_max[] = {
	[PRIORITY_FEED] = KIB(256),
	[PRIORITY_NORMAL] = MIB(1),
	[PRIORITY_ALWAYS] = SIZE_MAX,
};

static bool
in_background(const struct screen *screen)
{
	return terminal_in_background(screen->out.stream.fd);
}

void
screen_erase_live(struct console *console)
{
	struct screen *screen = &console->screen;
	const size_t room = screen->window.columns - 1;

	if (screen->live.len == 0)
		return;
	screen->live.len = 0;
	if (in_background(screen))
		return;
	if (screen->out.colour)
		buf_add_str(&screen->out.queue, "\r\033[0m\033[J");
	else
		buf_printf(&screen->out.queue, "\r%*s\r",
		    (int)(screen->live_width < room ? screen->live_width :
						      room),
		    "");
}

bool
screen_live(struct console *console, struct span line, size_t cursor)
{
	struct screen *screen = &console->screen;
	const struct layout layout = { .colour = screen->out.colour };
	autobuf struct buf row = { 0 };

	if (line.len > 0 && !in_background(screen)) {
		painted_wrap(&row, line, layout);
		/* Reprinting its start places the cursor on any terminal. */
		if (cursor < line.len) {
			buf_add_str(&row, "\r");
			painted_wrap(&row, SPAN(line.data, cursor), layout);
		}
	}
	if (span_equal(buf_span(&row), buf_span(&screen->live)))
		return false;
	screen_erase_live(console);
	buf_add_span(&screen->out.queue, buf_span(&row));
	buf_add_span(&screen->live, buf_span(&row));
	screen->live_width = painted_width(line);
	return true;
}

size_t
screen_print(struct console *console, enum priority priority, struct buf *line,
    size_t indent)
{
	struct screen *screen = &console->screen;
	const bool wrap = screen->out.terminal && indent != UNWRAPPED;
	const struct layout layout = { wrap ? screen->window.columns : 0,
		indent, screen->out.colour };
	struct buf *to = &screen->out.queue;
	size_t rows = 0;

	if (to->len + screen->held.len >= backlog_max[priority])
		screen->dropped++;
	else {
		if (priority != PRIORITY_ALWAYS &&
		    (pager_is_open(console) || screen->held.len > 0))
			to = &screen->held;
		else
			screen_erase_live(console);
		rows = painted_wrap(to, buf_span(line), layout);
		buf_add_str(to, "\n");
	}
	line->len = 0;
	return rows;
}

void
screen_say(struct console *console, enum style style, const char *fmt, ...)
{
	autobuf struct buf line = { 0 };
	va_list ap;

	va_start(ap, fmt);
	paint_va(&line, style, fmt, ap);
	va_end(ap);
	screen_print(console, PRIORITY_NORMAL, &line, 2);
}

void
screen_gap(struct console *console, enum priority priority)
{
	struct buf nothing = { 0 };

	screen_print(console, priority, &nothing, 0);
}

void
screen_error(struct console *console, struct buf *line)
{
	struct screen *screen = &console->screen;
	struct output *to =
	    screen->separate_errors ? &screen->err : &screen->out;
	autobuf struct buf whole = { 0 };

	if (to->queue.len >= 2 * backlog_max[PRIORITY_NORMAL]) {
		screen->dropped++;
		return;
	}
	screen_erase_live(console);
	paint(&whole, STYLE_ALARM, "%s: ", program_invocation_short_name);
	buf_add_span(&whole, buf_span(line));
	painted_wrap(&to->queue, buf_span(&whole),
	    (struct layout){ .colour = to->colour });
	buf_add_str(&to->queue, "\n");
}

bool
screen_catch_up(struct console *console)
{
	struct screen *screen = &console->screen;
	autobuf struct buf line = { 0 };

	if (screen->held.len == 0 && screen->dropped == 0)
		return false;
	screen_erase_live(console);
	buf_add_span(&screen->out.queue, buf_span(&screen->held));
	buf_free(&screen->held);
	if (screen->dropped > 0) {
		paint_count(&line, STYLE_WARNING, screen->dropped, "line");
		paint(&line, STYLE_WARNING,
		    " dropped while the output waited; the log has every "
		    "operation.");
		screen_print(console, PRIORITY_ALWAYS, &line, 2);
		screen->dropped = 0;
	}
	return true;
}
