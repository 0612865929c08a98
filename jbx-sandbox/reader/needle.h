/*
 * Finding a short ASCII string in bytes, in either case if asked.
 *
 * This is written by hand for speed. On the Linux tree, memmem(3) scans 1.5 to
 * 3 times slower and cannot ignore case. With PCRE2's JIT, a whole search that
 * ignores case takes a quarter more CPU time.
 */
#ifndef JBX_SANDBOX_READER_NEEDLE_H
#define JBX_SANDBOX_READER_NEEDLE_H

#include "common/base/buf.h"

#define NEEDLE_MAX 32

struct needle {
	uint8_t text[NEEDLE_MAX]; /* lower case, if any_case */
	size_t len;
	bool any_case;
	size_t rare[2]; /* where its two least common bytes are */
};

/* `text` has from 1 to NEEDLE_MAX bytes. */
void needle_init(struct needle *needle, struct span text, bool any_case);

/* The first offset from `from` on where it occurs, or else haystack.len. */
size_t needle_find(
    const struct needle *needle, struct span haystack, size_t from);

/* The same without vector instructions. */
size_t needle_find_portable(
    const struct needle *needle, struct span haystack, size_t from);

#endif
