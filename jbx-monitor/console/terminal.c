#include "jbx-monitor/console/terminal.h"

#include <sys/ioctl.h>

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "jbx-monitor/console/keys.h"

#define HANG_UP_MS 80

/* Unlike a full reset, this keeps the screen and the scrollback. */
const char terminal_reset[] =
    /* End an unfinished sequence, VT52 mode, printing and held updates. */
    "\030\033\\\033<\033[4i\033[?2026l"
    /* Leaving the alternate screen restores the cursor, so first save it. */
    "\033[?1049h\033[?1049l"
    /* The scroll region, the margins and kitty's keys; each may move it. */
    "\0337\033[r\033[?69l\033[<99u\033[=0u\0338"
    /* A soft reset. Not every terminal has one, so its parts follow. */
    "\033[!p\033[4l\033[20l\033[?5l\033[?7h\033[?25h"
    /* ASCII in UTF-8. */
    "\033%G\033(B\017"
    /* The cursor keys, the keypad and xterm's modified keys. */
    "\033[?1l\033>\033[>4m"
    /* Reports of the mouse, the focus, pastes, the theme and the size. */
    "\033[?9;1000;1001;1002;1003;1004;1005;1006;1015;1016l"
    "\033[?2004;2031;2048l"
    /* An open hyperlink; the palette, also Linux's; the default colours. */
    "\033]8;;\033\\\033]104\033\\\033]R\033\\\033]110\033\\\033]111\033\\"
    /* Plain text, on a new row with nothing below it. */
    "\033[0m\r\n\033[J";

static struct termios original;
static volatile sig_atomic_t is_raw;
static bool input_is_terminal;
static pid_t our_group;

bool
terminal_is_capable(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && (term == NULL || strcmp(term, "dumb") != 0);
}

struct window
terminal_window(int fd)
{
	struct winsize size = { 0 };

	if (ioctl(fd, TIOCGWINSZ, &size) == -1 || size.ws_col == 0 ||
	    size.ws_row == 0)
		return (struct window){ 80, 24 };
	return (struct window){ size.ws_col, size.ws_row };
}

bool
terminal_in_background(int fd)
{
	const pid_t foreground = tcgetpgrp(fd);

	return foreground > 0 && foreground != our_group;
}

bool
terminal_has_hung_up(int fd, bool wait)
{
	struct pollfd terminal = { .fd = fd };

	return poll(&terminal, 1, wait ? HANG_UP_MS : 0) == 1 &&
	    (terminal.revents & POLLHUP) != 0;
}

void
terminal_restore(void)
{
	/* In the background the modes are another job's. */
	if (is_raw && !terminal_in_background(STDIN_FILENO))
		tcsetattr(STDIN_FILENO, TCSANOW, &original);
	is_raw = false;
}

static void
on_crash(int number)
{
	terminal_restore();
	raise(number);
}

void
terminal_prepare(bool editing)
{
	static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV,
		SIGSYS };
	const struct sigaction once = { .sa_handler = on_crash,
		.sa_flags = (int)SA_RESETHAND };

	input_is_terminal = isatty(STDIN_FILENO);
	our_group = getpgrp();
	signal(SIGTTIN, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	if (!editing)
		return;
	/* A stopped monitor would miss the relay's heartbeats as well. */
	signal(SIGTSTP, SIG_IGN);
	for (size_t i = 0; i < nitems(crashes); i++)
		sigaction(crashes[i], &once, NULL);
}

bool
terminal_raw(bool interrupt_is_key)
{
	struct termios raw;

	if (!is_raw && tcgetattr(STDIN_FILENO, &original) == -1)
		return false;
	raw = original;
	raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | IEXTEN);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	raw.c_cc[VSUSP] = _POSIX_VDISABLE;
	if (interrupt_is_key && raw.c_cc[VINTR] == CONTROL('C'))
		raw.c_cc[VINTR] = _POSIX_VDISABLE;
	is_raw = true;
	return tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

static size_t
readable_bytes(void)
{
	int count = 0;

	if (ioctl(STDIN_FILENO, FIONREAD, &count) == -1 || count < 0)
		return 0;
	return (size_t)count;
}

size_t
terminal_unread(void)
{
	struct termios lines, keys;
	size_t count;

	if (!input_is_terminal || is_raw)
		return readable_bytes();
	if (terminal_in_background(STDIN_FILENO) ||
	    tcgetattr(STDIN_FILENO, &lines) == -1)
		return 0;

	/* The kernel counts an unfinished line only outside canonical mode. */
	keys = lines;
	keys.c_lflag &= ~(tcflag_t)ICANON;
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	count = readable_bytes();
	tcsetattr(STDIN_FILENO, TCSANOW, &lines);
	return count;
}
