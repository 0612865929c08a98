/* Which words of a line changed. */
#ifndef JBX_MONITOR_CONSOLE_WORDS_H
#define JBX_MONITOR_CONSOLE_WORDS_H

#include "common/base/buf.h"

struct marks {
	size_t first_difference; /* the offset at which the two lines part */
	size_t count;            /* 0 if they have too little in common */
	struct mark {
		size_t start;
		size_t end;
	} ranges[16]; /* in order */
};

/* Mark what the `new` line has and the `old` lacks or, if `removed`, had. */
void marks_find(
    struct marks *marks, struct span old, struct span new, bool removed);
bool marks_cover(const struct marks *marks, size_t offset);

#endif
