#include "common/base/digest.h"

#include <nettle/version.h>
#include <string.h>

#define PREFIX_LEN (sizeof(DIGEST_PREFIX) - 1)

static const char hex[] = "0123456789abcdef";

void
hasher_init(struct hasher *hasher)
{
	sha256_init(&hasher->state);
}

void
hasher_add(struct hasher *hasher, struct span data)
{
	if (data.len > 0)
		sha256_update(&hasher->state, data.len, data.data);
}

struct digest
hasher_finish(struct hasher *hasher)
{
	struct digest digest;

#if NETTLE_VERSION_MAJOR >= 4
	sha256_digest(&hasher->state, digest.bytes);
#else
	sha256_digest(&hasher->state, sizeof(digest.bytes), digest.bytes);
#endif
	return digest;
}

struct digest
digest_of(struct span data)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_add(&hasher, data);
	return hasher_finish(&hasher);
}

bool
digest_equal(const struct digest *a, const struct digest *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct span
digest_span(const struct digest *digest)
{
	return SPAN(digest->bytes, sizeof(digest->bytes));
}

struct digest_text
digest_format(const struct digest *digest)
{
	struct digest_text out = { DIGEST_PREFIX };

	for (size_t i = 0; i < sizeof(digest->bytes); i++) {
		out.text[PREFIX_LEN + 2 * i] = hex[digest->bytes[i] >> 4];
		out.text[PREFIX_LEN + 2 * i + 1] = hex[digest->bytes[i] & 15];
	}
	return out;
}

bool
digest_parse(struct digest *digest, const char *text)
{
	const size_t digits = 2 * sizeof(digest->bytes);

	if (strncmp(text, DIGEST_PREFIX, PREFIX_LEN) != 0)
		return false;
	text += PREFIX_LEN;
	if (strspn(text, hex) != digits || text[digits] != '\0')
		return false;
	for (size_t i = 0; i < sizeof(digest->bytes); i++, text += 2)
		digest->bytes[i] = (uint8_t)((strchr(hex, text[0]) - hex) << 4 |
		    (strchr(hex, text[1]) - hex));
	return true;
}

struct digest
cursor_digest(struct cursor *cursor)
{
	struct digest digest = { 0 };
	const struct span raw = cursor_raw(cursor, sizeof(digest.bytes));

	memcpy(digest.bytes, raw.data, raw.len);
	return digest;
}
