/* Where text that was not found would be, but for what a reader cannot see. */
#ifndef JBX_SANDBOX_DIFFER_NEAR_MISS_H
#define JBX_SANDBOX_DIFFER_NEAR_MISS_H

#include "common/base/buf.h"

/*
 * If `wanted` is in `text` but for white space, invisible characters and
 * look-alikes, append a clause that names the line and the first difference.
 * Both are UTF-8.
 */
void near_miss_describe(struct buf *out, struct span text, struct span wanted);

#endif
