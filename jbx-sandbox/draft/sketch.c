#include "jbx-sandbox/draft/sketch.h"

#define FNV_START UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

static void
add_line(struct sketch *sketch, uint64_t hash)
{
	for (size_t i = 0; i < SKETCH_SIZE; i++) {
		uint32_t value;

		hash = (hash ^ hash >> 32) * MIXER;
		value = (uint32_t)(hash >> 32) | 1;
		if (sketch->least[i] == 0 || value < sketch->least[i])
			sketch->least[i] = value;
	}
}

struct sketch
sketch_of(struct span text)
{
	struct sketch sketch = { { 0 } };
	uint64_t hash = FNV_START;

	for (size_t i = 0; i <= text.len; i++) {
		const uint8_t byte = i < text.len ? text.data[i] : '\n';

		if (byte > ' ') {
			hash = (hash ^ byte) * FNV_PRIME;
		} else if (byte == '\n' && hash != FNV_START) {
			add_line(&sketch, hash);
			hash = FNV_START;
		}
	}
	return sketch;
}
