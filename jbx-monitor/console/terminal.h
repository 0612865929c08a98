/*
 * The modes of the terminal on standard input. A process has one, and a dying
 * process must be able to restore it, so this state is global.
 */
#ifndef JBX_MONITOR_CONSOLE_TERMINAL_H
#define JBX_MONITOR_CONSOLE_TERMINAL_H

#include "common/base/util.h"

struct window {
	size_t columns;
	size_t rows;
};

/* Written to a terminal, this restores the modes in which text can be read. */
extern const char terminal_reset[];

/* Is `fd` a terminal that can do more than print lines? */
bool terminal_is_capable(int fd);

/* The terminal's size, or 80 by 24 if that is unknown. */
struct window terminal_window(int fd);

/*
 * See to it that job control never stops the process for using the terminal
 * and, if it is `editing`, that neither a stop nor a crash leaves it raw.
 */
void terminal_prepare(bool editing);

/* Is `fd` our terminal, with another job in its foreground? */
bool terminal_in_background(int fd);

/* A terminal that is closed may signal first, so `wait` gives it a moment. */
bool terminal_has_hung_up(int fd, bool wait);

/* Take keys one by one, with no echo. ^C is a key, or else still a signal. */
must_check bool terminal_raw(bool interrupt_is_key);
void terminal_restore(void);

/* The bytes that wait on standard input, a half-typed line included. */
size_t terminal_unread(void);

#endif
