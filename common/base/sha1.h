/* Nettle's SHA-1, for formats that prescribe it. Nothing is secured by it. */
#ifndef COMMON_BASE_SHA1_H
#define COMMON_BASE_SHA1_H

#include "common/base/buf.h"

struct sha1 {
	uint8_t bytes[20];
};

/* The hash of `head` followed by `tail`. */
struct sha1 sha1_of(struct span head, struct span tail);

#endif
