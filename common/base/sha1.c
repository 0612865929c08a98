#include "common/base/sha1.h"

#include <nettle/sha1.h>
#include <nettle/version.h>

struct sha1
sha1_of(struct span head, struct span tail)
{
	struct sha1_ctx state;
	struct sha1 hash;

	sha1_init(&state);
	if (head.len > 0)
		sha1_update(&state, head.len, head.data);
	if (tail.len > 0)
		sha1_update(&state, tail.len, tail.data);
#if NETTLE_VERSION_MAJOR >= 4
	sha1_digest(&state, hash.bytes);
#else
	sha1_digest(&state, sizeof(hash.bytes), hash.bytes);
#endif
	return hash;
}
