/*
 * What a fuzz target is made of. A target is a table of cases, and the first
 * byte of an input is the letter of the case that gets the rest of it. See
 * docs/testing.md.
 */
#ifndef REGRESS_FUZZ_FUZZ_H
#define REGRESS_FUZZ_FUZZ_H

#include "common/base/buf.h"

struct fuzz_case {
	char letter; /* 0 ends the table */
	void (*run)(struct cursor *in);
};

extern const struct fuzz_case fuzz_cases[];

/* Called by libFuzzer, or else by replay.c. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that must hold for every input. */
#define check(property) \
	((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))
_Noreturn void fuzz_fail(const char *file, int line, const char *property);

/* Ends a field of the input. A corpus spells it \| */
#define FUZZ_SEPARATOR 0x1f

/*
 * These return copies that last until the case returns. Each has an allocation
 * of its own, so that a sanitizer sees a read past its end.
 */
struct span fuzz_field(struct cursor *in);
char *fuzz_string(struct cursor *in); /* a field, up to its first NUL */
struct span fuzz_piece(struct cursor *in, size_t max);

/* A directory that is removed at exit. */
const char *fuzz_scratch(void);

/* Remove what is at `path`, and all that is under it. */
void fuzz_remove(const char *path);

#endif
