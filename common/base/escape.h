/*
 * Making untrusted text safe for a terminal. Control characters and bytes
 * that are not UTF-8 become \xNN; characters that are invisible or that move
 * other text become \u{NNNN}. glibc has no vis(3), and iswprint(3) needs a
 * locale.
 */
#ifndef COMMON_BASE_ESCAPE_H
#define COMMON_BASE_ESCAPE_H

#include "common/base/buf.h"

/* Append `text` so that it stays on one line. */
void escape_line(struct buf *out, struct span text);

/* The same, but let newlines and tabs through. */
void escape_block(struct buf *out, struct span text);

#endif
