/* One file's change as a patch in git's format, which patch(1) reads too. */
#ifndef COMMON_TXN_PATCH_H
#define COMMON_TXN_PATCH_H

#include "common/protocol/change.h"

/*
 * Append the patch for a change to a file or link. Its contents are at hand,
 * unless they are the same or it is a mere move. A move with an edit has the
 * old file's state as its `before`. A file with a NUL gets a git binary patch,
 * unless `as_text`.
 */
void patch_add(struct buf *out, const struct change *change, bool as_text);

#endif
