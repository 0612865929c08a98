/* From the bytes that a terminal sends to the keys that were pressed. */
#ifndef JBX_MONITOR_CONSOLE_KEYS_H
#define JBX_MONITOR_CONSOLE_KEYS_H

#include "common/base/util.h"

/*
 * A key is a Unicode character. Arrows and the like come as the control
 * characters that do the same; the rest have numbers beyond Unicode.
 */
#define CONTROL(letter) ((letter) - '@')

enum {
	KEY_NONE = 0,
	KEY_HOME = CONTROL('A'),
	KEY_LEFT = CONTROL('B'),
	KEY_END = CONTROL('E'),
	KEY_RIGHT = CONTROL('F'),
	KEY_BACKSPACE = CONTROL('H'),
	KEY_ENTER = '\n',
	KEY_DOWN = CONTROL('N'),
	KEY_UP = CONTROL('P'),
	KEY_DELETE = 0x110000,
	KEY_PAGE_DOWN,
	KEY_PAGE_UP
};

/* All zeros is the state between two keys. */
struct keys {
	uint8_t bytes[16];
	size_t len;
	size_t ignored; /* bytes of a report that may be still to come */
};

/*
 * KEY_NONE until a key is complete, for one that means nothing here, and for
 * what the terminal reports by itself or when it is asked.
 */
int32_t keys_take(struct keys *keys, uint8_t byte);

#endif
