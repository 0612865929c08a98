/*
 * Base64, for file bodies. Nettle encodes. Its decoder takes three times as
 * long as this one, and wants the padding, which agents may leave out.
 */
#ifndef COMMON_WIRE_BASE64_H
#define COMMON_WIRE_BASE64_H

#include "common/base/buf.h"

void base64_encode(struct buf *out, struct span bytes);

/* Append the bytes. White space is skipped, and the padding may be left out. */
must_check bool base64_decode(struct buf *out, struct span text);

#endif
