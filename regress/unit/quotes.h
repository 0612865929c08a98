/* JSON in tests is written with ' for ", so that it can be read. */
#ifndef REGRESS_UNIT_QUOTES_H
#define REGRESS_UNIT_QUOTES_H

#include "common/base/buf.h"

/* Replace what `out` holds with the real JSON. */
static inline const char *
requote(struct buf *out, const char *text)
{
	out->len = 0;
	for (; *text != '\0'; text++)
		buf_put_u8(out, *text == '\'' ? '"' : (uint8_t)*text);
	return buf_cstr(out);
}

#endif
