/*
 * Writing JSON strings, fast enough for file bodies. For 1 MiB of source code
 * jansson takes 17 ms, the portable code here 1.7 and the vector code 0.3; the
 * whole read of such a file takes 3.
 */
#ifndef COMMON_BASE_JSONW_H
#define COMMON_BASE_JSONW_H

#include "common/base/buf.h"

/*
 * Append `text` in quotes. A byte that is not UTF-8 becomes U+FFFD. C1 controls
 * and Unicode's line separators are escaped too, so that the result is one
 * line to every reader.
 */
void jsonw_string(struct buf *out, struct span text);

/* The same without vector instructions, as on processors that have none. */
void jsonw_string_portable(struct buf *out, struct span text);

#endif
