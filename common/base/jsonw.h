/* Writing JSON strings, fast enough for file bodies. */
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
