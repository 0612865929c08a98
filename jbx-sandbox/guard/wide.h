/*
 * Finding the ASCII in UTF-16 and UTF-32, with no need of a BOM: a piece from
 * the middle of a file has none, nor has a string inside a binary.
 */
#ifndef JBX_SANDBOX_GUARD_WIDE_H
#define JBX_SANDBOX_GUARD_WIDE_H

#include "common/base/buf.h"

/* One way to read bytes as wide characters. */
struct wide_form {
	size_t width;
	size_t skip; /* bytes before the first character */
	bool big_endian;
};

#define WIDE_FORMS_MAX 12

/* List the forms in which `bytes` has some text, and return how many. */
size_t wide_detect(struct span bytes, struct wide_form forms[WIDE_FORMS_MAX]);

/* Append a byte for each character: itself if ASCII, and otherwise 0xff. */
void wide_narrow(struct buf *out, struct span bytes, struct wide_form form);

#endif
