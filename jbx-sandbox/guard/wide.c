#include "jbx-sandbox/guard/wide.h"

#include <endian.h>
#include <string.h>

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Where the ASCII falls in eight bytes; the others are zero. */
static const struct {
	uint64_t occupied;
	size_t width;
	size_t phase;
} layouts[] = {
	{ UINT64_C(0x0080008000800080), 2, 0 },
	{ UINT64_C(0x8000800080008000), 2, 1 },
	{ UINT64_C(0x0000008000000080), 4, 0 },
	{ UINT64_C(0x0000800000008000), 4, 1 },
	{ UINT64_C(0x0080000000800000), 4, 2 },
	{ UINT64_C(0x8000000080000000), 4, 3 },
};

/* The top bit of each byte that is not zero, if all of those are printable. */
static uint64_t
occupied(const uint8_t *p)
{
	uint64_t word, printable;

	memcpy(&word, p, sizeof(word));
	word = le64toh(word);
	printable = (word + EACH_BYTE(0x80 - ' ')) & EACH_BYTE(0x80);
	return (word & ~((printable >> 7) * 0x7f)) == 0 ? printable : 0;
}

size_t
wide_detect(struct span bytes, struct wide_form forms[WIDE_FORMS_MAX])
{
	bool seen[nitems(layouts)] = { 0 };
	uint64_t previous = 0;
	size_t count = 0;

	if (memchr(bytes.data, '\0', bytes.len) == NULL)
		return 0;

	/* Any secret is long enough to cover two of these steps. */
	for (size_t at = 0; at + 8 <= bytes.len; at += 8) {
		const uint64_t here = occupied(bytes.data + at);

		if (here == previous && here != 0)
			for (size_t i = 0; i < nitems(layouts); i++)
				seen[i] |= here == layouts[i].occupied;
		previous = here;
	}

	/* Shifted by a few bytes, one byte order looks like the other. */
	for (size_t i = 0; i < nitems(layouts); i++) {
		const size_t width = layouts[i].width, phase = layouts[i].phase;

		if (!seen[i])
			continue;
		forms[count++] = (struct wide_form){ width, phase, false };
		forms[count++] =
		    (struct wide_form){ width, (phase + 1) % width, true };
	}
	return count;
}

void
wide_narrow(struct buf *out, struct span bytes, struct wide_form form)
{
	const size_t count = (bytes.len - form.skip) / form.width;
	const size_t low = form.big_endian ? form.width - 1 : 0;
	const size_t high = form.big_endian ? 0 : 1;
	const uint8_t *in = bytes.data + form.skip;
	uint8_t *narrow = buf_reserve(out, count);

	for (size_t i = 0; i < count; i++, in += form.width) {
		unsigned int beyond = (in[low] & 0x80U) | in[high];

		if (form.width == 4)
			beyond |= in[high + 1] | in[high + 2];
		narrow[i] = beyond != 0 ? 0xff : in[low];
	}
	out->len += count;
}
