/*
 * Paths as models and JSON configurations write them: in quotes, with "~" or
 * backslashes, as URLs. Any of those could be a file's real name, so a path is
 * always tried as it stands, and this only says what was probably meant. Pure.
 */
#ifndef COMMON_POLICY_SPELLING_H
#define COMMON_POLICY_SPELLING_H

#include "common/base/buf.h"

/*
 * What is odd about `path`, as a constant phrase, or NULL. `meant`, which
 * starts empty, then gets the plain spelling unless there is no telling. `home`
 * may be NULL.
 */
const char *spelling_fault(
    const char *path, const char *home, struct buf *meant);

#endif
