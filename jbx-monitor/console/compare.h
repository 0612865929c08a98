/*
 * One change as a person would describe it: a heading, remarks on whatever a
 * diff would not show, and the diff of the rest.
 */
#ifndef JBX_MONITOR_CONSOLE_COMPARE_H
#define JBX_MONITOR_CONSOLE_COMPARE_H

#include "common/protocol/change.h"
#include "common/text/diff.h"

struct comparison {
	struct buf heading; /* painted lines, each with its newline */
	struct diff diff; /* of text or bytes; empty if there is none to show */
	size_t withheld;  /* bytes of binary data that it leaves out */
	struct buf texts[2];
};

/* Borrows the contents. The flags are those of diffview.h. */
void comparison_make(struct comparison *comparison, const struct change *change,
    unsigned int flags);

/* Leaves it all zeros. */
void comparison_free(struct comparison *comparison);

#endif
