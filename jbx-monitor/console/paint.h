/*
 * Painted text: UTF-8 that is safe for a terminal, with colours of our own.
 * Everything is escaped on the way in, so an ESC in painted text always starts
 * one of our colours, and a newline is always ours.
 */
#ifndef JBX_MONITOR_CONSOLE_PAINT_H
#define JBX_MONITOR_CONSOLE_PAINT_H

#include "common/base/buf.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_GOOD_MARKED,
	STYLE_BAD,
	STYLE_BAD_MARKED,
	STYLE_WARNING,
	STYLE_QUESTION,
	STYLE_ALARM,
	STYLE_COUNT
};

void paint(struct buf *out, enum style style, const char *fmt, ...)
    printf_like(3, 4);
void paint_va(struct buf *out, enum style style, const char *fmt, va_list ap)
    printf_like(3, 0);
void paint_span(struct buf *out, enum style style, struct span text);

/* Paint the end of `text` in `width` columns, with "..." for what is cut. */
void paint_tail(
    struct buf *out, enum style style, const char *text, size_t width);

/* Cut the one line in `out` to `width` columns, with "..." for its end. */
void paint_clip(struct buf *out, size_t width);

/* Paint `text` quoted as one word for a shell. */
void paint_quoted(struct buf *out, enum style style, const char *text);

/* Paint a number and its noun: "1 file", "2 files". */
void paint_count(
    struct buf *out, enum style style, uint64_t count, const char *noun);

/* Add a possible answer to a line of them. */
void paint_choice(struct buf *line, const char *answer, const char *meaning);

/* Add spaces until the one line in `out` is `width` columns wide. */
void paint_pad(struct buf *out, size_t width);

/* Underline `pattern`, in either case, wherever it is in the line in `out`. */
void painted_underline(struct buf *out, const char *pattern);

/* Move the first of `lines`, less its newline, to `out`, if there is one. */
bool painted_take_line(struct buf *lines, struct buf *out);

/* The columns that one painted line takes, whatever the locale. */
size_t painted_width(struct span text);

/* The length of the longest start of `text` that fits in `width` columns. */
size_t painted_fit(struct span text, size_t width);

struct layout {
	size_t width;  /* 0 never wraps */
	size_t indent; /* of each row after the first */
	bool colour;
};

/* Append one painted line as rows, with no final newline. Returns how many. */
size_t painted_wrap(struct buf *out, struct span text, struct layout layout);

#endif
