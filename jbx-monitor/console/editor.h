/* The line being typed, and earlier ones. It does no input or output. */
#ifndef JBX_MONITOR_CONSOLE_EDITOR_H
#define JBX_MONITOR_CONSOLE_EDITOR_H

#include "common/base/buf.h"
#include "common/base/limits.h"

/* Room for a command and the longest path. */
#define LIMIT_COMMAND (LIMIT_PATH + 64)

/* All zeros is an empty line with no history. */
struct editor {
	struct buf line;
	size_t cursor;     /* in bytes */
	bool overflowed;   /* something did not fit, so the line is no good */
	struct buf draft;  /* the line, while an earlier one is shown */
	char *history[32]; /* the latest first */
	size_t recalled;   /* which of them is shown, from 1 */
};

void editor_insert(struct editor *editor, struct span text);

/* Act on a key of keys.h. */
void editor_press(struct editor *editor, int32_t key);
void editor_clear(struct editor *editor);
void editor_remember(struct editor *editor, const char *line);

/*
 * Paint as much around the cursor as fits in `width` columns. Returns the
 * length that `out` had at the cursor.
 */
size_t editor_paint(const struct editor *editor, struct buf *out, size_t width);
void editor_free(struct editor *editor);

#endif
