/* Which words of a line changed. */
#ifndef JBX_SANDBOX_DIFFER_WORDS_H
#define JBX_SANDBOX_DIFFER_WORDS_H

#include "common/base/buf.h"

struct marked_line {
	struct span text;
	struct buf
	    *marks;    /* a bit for each byte of the file, grown as needed */
	size_t offset; /* of the line in the file */
};

/* Mark what each has and the other lacks, unless they have little in common. */
void mark_words(struct marked_line *old, struct marked_line *new);

#endif
