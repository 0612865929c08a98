/*
 * Line differences. The effort is bounded, so time and memory stay close to
 * linear on any input; past the bound a diff is correct but not the shortest.
 */
#ifndef COMMON_TEXT_DIFF_H
#define COMMON_TEXT_DIFF_H

#include "common/base/buf.h"

/* Lines [old_start, +old_count) give way to [new_start, +new_count), from 0. */
struct diff_edit {
	size_t old_start;
	size_t old_count;
	size_t new_start;
	size_t new_count;
};

struct diff_side {
	struct span text; /* borrowed */
	uint32_t *starts; /* where each line starts, and then the end */
	size_t lines;
};

struct diff {
	struct diff_side old;
	struct diff_side new;
	struct diff_edit *edits; /* in order, never adjacent */
	size_t count;
	bool abridged; /* diff_unified() shows a long line only where it changes
			*/
};

void diff_compute(struct diff *diff, struct span old, struct span new);
void diff_free(struct diff *diff);

/* A line with its newline, if it has one. */
struct span diff_line(const struct diff_side *side, size_t line);

/* Edits [first, +count) with three lines of context, which cover `lines`. */
struct diff_hunk {
	size_t first;
	size_t count;
	struct diff_edit lines;
};

/* Step to the next hunk, starting from one that is all zeros. */
bool diff_next_hunk(const struct diff *diff, struct diff_hunk *hunk);

/*
 * Append the hunks in unified format, without the file header. Returns false
 * if it stopped, at the end of a line, to keep `out` within `max` bytes.
 */
bool diff_unified(struct buf *out, const struct diff *diff, size_t max);

#endif
