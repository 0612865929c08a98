/* SHA-256, and its "sha256:HEX" spelling. */
#ifndef COMMON_BASE_DIGEST_H
#define COMMON_BASE_DIGEST_H

/*
 * Nettle uses the processor's SHA instructions, which libsodium does not, and
 * loads in a sixth of the time that OpenSSL takes.
 */
#include <nettle/sha2.h>

#include "common/base/buf.h"

#define DIGEST_PREFIX "sha256:"

struct digest {
	uint8_t bytes[SHA256_DIGEST_SIZE];
};

struct digest_text {
	char text[sizeof(DIGEST_PREFIX) + 2 * SHA256_DIGEST_SIZE];
};

struct hasher {
	struct sha256_ctx state;
};

struct digest digest_of(struct span data);
bool digest_equal(const struct digest *a, const struct digest *b);
struct span digest_span(const struct digest *digest);

void hasher_init(struct hasher *hasher);
void hasher_add(struct hasher *hasher, struct span data);
struct digest hasher_finish(struct hasher *hasher);

struct digest_text digest_format(const struct digest *digest);
must_check bool digest_parse(struct digest *digest, const char *text);

/* Read the 32 bytes that buf_add_span(digest_span()) wrote. */
struct digest cursor_digest(struct cursor *cursor);

#endif
