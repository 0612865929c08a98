#include "jbx-monitor/console/editor.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/text/utf8.h"
#include "jbx-monitor/console/keys.h"
#include "jbx-monitor/console/paint.h"

/* The columns that bytes [from, to) of the line take once escaped. */
static size_t
width_of(const struct editor *editor, size_t from, size_t to)
{
	autobuf struct buf painted = { 0 };

	paint_span(
	    &painted, STYLE_PLAIN, SPAN(editor->line.data + from, to - from));
	return painted_width(buf_span(&painted));
}

/* A step takes a character together with the accents that combine with it. */
static size_t
step_back(const struct editor *editor, size_t from)
{
	size_t at = from;

	while (at > 0)
		if (!continues_character(editor->line.data[--at]) &&
		    width_of(editor, at, from) > 0)
			break;
	return at;
}

static size_t
next_character(const struct editor *editor, size_t at)
{
	if (at < editor->line.len)
		at++;
	while (
	    at < editor->line.len && continues_character(editor->line.data[at]))
		at++;
	return at;
}

static size_t
step_forward(const struct editor *editor, size_t from)
{
	size_t at = next_character(editor, from);

	while (at < editor->line.len &&
	    width_of(editor, at, next_character(editor, at)) == 0)
		at = next_character(editor, at);
	return at;
}

static size_t
word_start(const struct editor *editor)
{
	size_t at = editor->cursor;

	while (at > 0 && editor->line.data[at - 1] == ' ')
		at--;
	while (at > 0 && editor->line.data[at - 1] != ' ')
		at--;
	return at;
}

static void
erase(struct editor *editor, size_t from, size_t to)
{
	struct buf *line = &editor->line;

	if (from < to)
		memmove(line->data + from, line->data + to, line->len - to);
	line->len -= to - from;
	editor->cursor = from;
	if (line->len == 0)
		editor->overflowed = false;
}

void
editor_insert(struct editor *editor, struct span text)
{
	struct buf *line = &editor->line;
	uint8_t *gap;

	if (line->len + text.len > LIMIT_COMMAND) {
		editor->overflowed = true;
		return;
	}
	buf_reserve(line, text.len);
	gap = line->data + editor->cursor;
	memmove(gap + text.len, gap, line->len - editor->cursor);
	memcpy(gap, text.data, text.len);
	line->len += text.len;
	editor->cursor += text.len;
}

static void
recall(struct editor *editor, size_t which)
{
	if (which > nitems(editor->history) ||
	    (which > 0 && editor->history[which - 1] == NULL))
		return;
	if (editor->recalled == 0) {
		editor->draft.len = 0;
		buf_add_span(&editor->draft, buf_span(&editor->line));
	}
	erase(editor, 0, editor->line.len);
	editor_insert(editor,
	    which > 0 ? span_of(editor->history[which - 1]) :
			buf_span(&editor->draft));
	editor->recalled = which;
}

void
editor_press(struct editor *editor, int32_t key)
{
	const size_t cursor = editor->cursor;
	uint8_t bytes[4];

	switch (key) {
	case KEY_HOME:
		editor->cursor = 0;
		break;
	case KEY_END:
		editor->cursor = editor->line.len;
		break;
	case KEY_LEFT:
		editor->cursor = step_back(editor, cursor);
		break;
	case KEY_RIGHT:
		editor->cursor = step_forward(editor, cursor);
		break;
	case KEY_UP:
		recall(editor, editor->recalled + 1);
		break;
	case KEY_DOWN:
		if (editor->recalled > 0)
			recall(editor, editor->recalled - 1);
		break;
	case KEY_BACKSPACE:
		erase(editor, step_back(editor, cursor), cursor);
		break;
	case KEY_DELETE:
	case CONTROL('D'):
		erase(editor, cursor, step_forward(editor, cursor));
		break;
	case CONTROL('K'):
		erase(editor, cursor, editor->line.len);
		break;
	case CONTROL('U'):
		erase(editor, 0, cursor);
		break;
	case CONTROL('W'):
		erase(editor, word_start(editor), cursor);
		break;
	default:
		if (key >= ' ' && utf8proc_codepoint_valid(key))
			editor_insert(editor,
			    SPAN(bytes,
				(size_t)utf8proc_encode_char(key, bytes)));
	}
}

void
editor_clear(struct editor *editor)
{
	erase(editor, 0, editor->line.len);
	editor->recalled = 0;
}

void
editor_remember(struct editor *editor, const char *line)
{
	char **history = editor->history;
	const size_t last = nitems(editor->history) - 1;

	if (history[0] != NULL && strcmp(history[0], line) == 0)
		return;
	free(history[last]);
	memmove(history + 1, history, last * sizeof(*history));
	history[0] = xstrdup(line);
}

size_t
editor_paint(const struct editor *editor, struct buf *out, size_t width)
{
	const struct span line = buf_span(&editor->line);
	size_t first = editor->cursor, used = 0, mark;

	while (first > 0) {
		const size_t before = step_back(editor, first);
		const size_t more = width_of(editor, before, first);

		if (used + more > width)
			break;
		used += more;
		first = before;
	}
	paint_span(
	    out, STYLE_PLAIN, SPAN(line.data + first, editor->cursor - first));
	mark = out->len;
	paint_span(out, STYLE_PLAIN,
	    SPAN(line.data + editor->cursor, line.len - editor->cursor));
	out->len = mark +
	    painted_fit(
		SPAN(buf_span(out).data + mark, out->len - mark), width - used);
	return mark;
}

void
editor_free(struct editor *editor)
{
	buf_free(&editor->line);
	buf_free(&editor->draft);
	for (size_t i = 0; i < nitems(editor->history); i++)
		free(editor->history[i]);
}
