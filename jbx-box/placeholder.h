/*
 * What a box holds in place of a key. Programs check a key's shape before they
 * send it, so the placeholder has its length, its kinds of characters and its
 * prefix, if that is a well-known one; a UUID or a JWT stays one. It depends on
 * nothing else but the variable's name, so a kept home can remember it. Pure.
 */
#ifndef JBX_BOX_PLACEHOLDER_H
#define JBX_BOX_PLACEHOLDER_H

#include "common/base/buf.h"

/* White space around `value` is ignored. The caller frees the result. */
char *placeholder_make(const char *name, struct span value);

/* `value` without the white space that pasting may have put around it. */
struct span secret_trim(struct span value);

#endif
