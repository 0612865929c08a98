/* Base64, for file bodies: libsodium's takes constant time, and so too long. */
#ifndef COMMON_WIRE_BASE64_H
#define COMMON_WIRE_BASE64_H

#include "common/base/buf.h"

void base64_encode(struct buf *out, struct span bytes);

/* Append the bytes. White space is skipped, and the padding may be left out. */
must_check bool base64_decode(struct buf *out, struct span text);

#endif
