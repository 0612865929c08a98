/*
 * Changes as a coloured unified diff, made a row at a time, so that its size
 * costs no memory and each row can have the window's width of the moment.
 * Every row of a file's text starts with a gutter that no other line has.
 */
#ifndef JBX_MONITOR_CONSOLE_DIFFVIEW_H
#define JBX_MONITOR_CONSOLE_DIFFVIEW_H

#include "jbx-monitor/judge/comparison.h"

enum diffview_flag {
	DIFFVIEW_PREVIEW = 1 << 0, /* cut long lines and long removals short */
	DIFFVIEW_BINARY = 1 << 1,  /* show even what is nothing like text */
	DIFFVIEW_OWN = 1 << 2,     /* free the comparisons with the view */
	DIFFVIEW_RENAMES = 1 << 3  /* call a move a rename */
};

struct diffview;

struct diffview *diffview_open(struct comparisons *list, unsigned int flags);
void diffview_free(struct diffview *view);
void diffview_rewind(struct diffview *view);

/* Show only this hunk of each file, counting from 1. */
void diffview_select(struct diffview *view, size_t hunk);

/* The columns before the next row's text if it continues a line, else 0. */
size_t diffview_gutter(const struct diffview *view);

/*
 * Paint the next row, or return false. A file's text fits in `width` columns;
 * a heading may need wrapping.
 */
bool diffview_row(struct diffview *view, struct buf *out, size_t width);

/* What the rows so far have not shown. */
struct omissions {
	size_t lines;   /* changed ones, in the changes that were begun */
	size_t bytes;   /* of changed lines that were shown in part */
	size_t binary;  /* bytes of binary data */
	size_t changes; /* that were not begun */
};

struct omissions diffview_omissions(const struct diffview *view);

#endif
