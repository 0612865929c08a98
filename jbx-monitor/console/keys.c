#include "jbx-monitor/console/keys.h"

#include <utf8proc.h>

#include "common/text/utf8.h"

#define ESC '\033'
#define DEL 0x7f

/* After an ESC, each starts a report whose text runs to a control character. */
#define STRING_STARTS "]P^_"

/* "ESC [ M" has the mouse's button, column and row after it, a byte each. */
#define MOUSE_BYTES 3

/* What follows "ESC [" or "ESC O". */
static const struct {
	const char *tail;
	int32_t key;
} sequences[] = {
	{ "A", KEY_UP },
	{ "B", KEY_DOWN },
	{ "C", KEY_RIGHT },
	{ "D", KEY_LEFT },
	{ "F", KEY_END },
	{ "H", KEY_HOME },
	{ "1~", KEY_HOME },
	{ "3~", KEY_DELETE },
	{ "4~", KEY_END },
	{ "5~", KEY_PAGE_UP },
	{ "6~", KEY_PAGE_DOWN },
	{ "7~", KEY_HOME },
	{ "8~", KEY_END },
};

static int32_t
take_sequence(struct keys *keys, uint8_t byte)
{
	struct span tail;

	if (keys->len < sizeof(keys->bytes))
		keys->bytes[keys->len++] = byte;
	if (keys->len == 2 || byte < '@')
		return KEY_NONE;
	tail = SPAN(keys->bytes + 2, keys->len - 2);
	keys->len = 0;
	if (keys->bytes[1] == '[' && span_equal(tail, span_of("M")))
		keys->ignored = MOUSE_BYTES;
	for (size_t i = 0; i < nitems(sequences); i++)
		if (span_equal(tail, span_of(sequences[i].tail)))
			return sequences[i].key;
	return KEY_NONE;
}

static int32_t
take_continuation(struct keys *keys, uint8_t byte)
{
	utf8proc_int32_t c;

	keys->bytes[keys->len++] = byte;
	if (utf8proc_iterate(keys->bytes, (utf8proc_ssize_t)keys->len, &c) < 0)
		c = KEY_NONE;
	if (c != KEY_NONE || keys->len == 4)
		keys->len = 0;
	return c;
}

int32_t
keys_take(struct keys *keys, uint8_t byte)
{
	const bool escaped = keys->len > 0 && keys->bytes[0] == ESC;

	if (keys->ignored > 0 && byte >= ' ') {
		keys->ignored--;
		return KEY_NONE;
	}
	keys->ignored = 0;
	if (escaped && byte >= ' ' && byte < DEL &&
	    (keys->len > 1 || byte == '[' || byte == 'O'))
		return take_sequence(keys, byte);
	if (!escaped && keys->len > 0 && continues_character(byte))
		return take_continuation(keys, byte);

	/* Whatever was begun is abandoned. */
	keys->len = 0;
	if (escaped && byte != 0 && strchr(STRING_STARTS "\\", byte) != NULL) {
		/* A backslash is the end of such a report. */
		keys->ignored = byte == '\\' ? 0 : SIZE_MAX;
		return KEY_NONE;
	}
	if (byte == ESC || byte > DEL) {
		keys->bytes[keys->len++] = byte;
		return KEY_NONE;
	}
	if (byte == '\r')
		return KEY_ENTER;
	return byte == DEL ? KEY_BACKSPACE : byte;
}
