/*
 * Calling back a buyer who has stepped away, and saying what they missed. The
 * title and the notification hold only our own words and a number.
 */
#include <stdlib.h>
#include <string.h>

#include "jbx-monitor/console/internal.h"

#define RING_INTERVAL_MS 10000
#define MISSED_NAMED 10

#define OSC "\033]"
#define NEWS "a write waits for your approval"

/* Terminals differ in the sequence that they take, and ignore the others. */
static const char *
notification(void)
{
	const char *term = getenv("TERM");

	if (term == NULL)
		term = "";
	if (strstr(term, "kitty") != NULL || getenv("KITTY_WINDOW_ID") != NULL)
		return OSC "99;;Jailbox: " NEWS "\a";
	if (strstr(term, "rxvt") != NULL || strstr(term, "foot") != NULL ||
	    getenv("VTE_VERSION") != NULL || getenv("KONSOLE_VERSION") != NULL)
		return OSC "777;notify;Jailbox;" NEWS "\a";
	return OSC "9;Jailbox: " NEWS "\a";
}

static void
on_ring(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct console *console = arg;
	struct output *out = &console->screen.out;

	if (console->question.review == NULL)
		return;
	console->away.rang = true;
	console->away.quiet_until = now_ms() + RING_INTERVAL_MS;
	buf_add_str(&out->queue, "\a");

	/* tmux hands on only what is wrapped for it, with each ESC doubled. */
	if (out->colour && is_given(getenv("TMUX")))
		buf_printf(
		    &out->queue, "\033Ptmux;\033%s\033\\", notification());
	else if (out->colour)
		buf_add_str(&out->queue, notification());
	console_update(console);
}

void
away_open(struct console *console, struct event_base *base)
{
	console->away.ring = xcheck(evtimer_new(base, on_ring, console));
}

void
away_close(struct away *away)
{
	event_free(away->ring);
	strlist_free(&away->missed);
}

void
console_notify(struct console *console)
{
	console->away.notifies = console->screen.capable;
}

void
away_call(struct console *console)
{
	const struct away *away = &console->away;
	const uint64_t now = now_ms();
	const struct timeval wait =
	    interval_ms(away->quiet_until > now ? away->quiet_until - now : 0);

	if (away->notifies && !away->rang)
		evtimer_add(away->ring, &wait);
}

void
away_end(struct console *console)
{
	console->away.rang = false;
	evtimer_del(console->away.ring);
	away_print_missed(console);
}

void
away_title(struct console *console, size_t count)
{
	struct output *out = &console->screen.out;
	struct away *away = &console->away;

	/* A title can wait, so it adds nothing to output that has stalled. */
	if (!away->notifies || !out->colour || count == away->titled ||
	    (count > 0 && out->queue.len > KIB(64)))
		return;
	if (away->titled == 0)
		buf_add_str(&out->queue, "\033[22;2t");

	/* A terminal that keeps no earlier title at least loses ours. */
	if (count == 0)
		buf_add_str(&out->queue, OSC "2;\a\033[23;2t");
	else
		buf_printf(&out->queue, OSC "2;Jailbox: %zu %s\a", count,
		    count == 1 ? "write waits" : "writes wait");
	away->titled = count;
}

void
console_missed(struct console *console, const char *path)
{
	if (console->away.missed_count++ < MISSED_NAMED)
		strlist_add(&console->away.missed, path);
}

void
away_print_missed(struct console *console)
{
	struct away *away = &console->away;
	autobuf struct buf line = { 0 };

	if (away->missed_count == 0)
		return;
	paint(&line, STYLE_WARNING, "The client gave up waiting for ");
	paint_count(&line, STYLE_WARNING, away->missed_count, "write");
	paint(&line, STYLE_WARNING, ", so nothing was written to:");
	screen_print(console, PRIORITY_NORMAL, &line, 2);
	for (size_t i = 0; i < away->missed.count; i++) {
		paint(&line, STYLE_PLAIN, "  - ");
		paint_tail(&line, STYLE_PLAIN, away->missed.items[i],
		    console->screen.window.columns * 7 / 8);
		screen_print(console, PRIORITY_NORMAL, &line, 4);
	}
	if (away->missed_count > MISSED_NAMED)
		screen_say(console, STYLE_DIM,
		    "  ... and %zu more: see the log",
		    away->missed_count - MISSED_NAMED);
	strlist_free(&away->missed);
	away->missed_count = 0;
}
