/* One file's change as a patch in git's format, which patch(1) reads too. */
#ifndef COMMON_TXN_PATCH_H
#define COMMON_TXN_PATCH_H

#include "common/protocol/change.h"

/*
 * Append the patch for a change to a file or link. Its contents are at hand,
 * unless it is a move or they are the same. A file with a NUL gets a git binary
 * patch, unless `as_text`.
 */
void patch_add(struct buf *out, const struct change *change, bool as_text);

#endif
