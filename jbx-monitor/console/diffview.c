#include "jbx-monitor/console/diffview.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/policy/path.h"
#include "common/text/utf8.h"
#include "jbx-monitor/console/heading.h"
#include "jbx-monitor/console/paint.h"

#define TAB_WIDTH 4
#define ROW_BYTES_MAX 2048 /* accents take no columns, and never end a row */

#define PREVIEW_LINE_ROWS 3 /* for one changed line */
#define PREVIEW_REMOVALS 6  /* in a row: what is added matters more */
#define PREVIEW_LEAD 24     /* bytes shown before a change far to the right */
#define CUT "..."

/* The line of text that is being shown. */
struct line {
	char sign; /* ' ', '-' or '+'; NUL between lines */
	size_t number;
	const struct version *version;
	struct span text;
	struct span counterpart; /* the other version's line, or empty */
	size_t at;
	size_t rows;
};

struct diffview {
	struct comparisons *list;
	unsigned int flags;
	size_t only_hunk; /* or 0 */
	size_t next_change;
	struct omissions omitted;

	const struct comparison *file;
	struct buf heading;
	int digits; /* of its line numbers */
	struct runs runs;
	size_t hunks; /* begun so far */
	bool in_hunk;
	struct run run; /* what is left of the one that is being shown */
	struct span old_counterparts; /* the lines that its additions replace */
	struct span new_counterparts;
	size_t removals_shown;
	size_t old_line; /* the lines of each version passed so far */
	size_t new_line;
	struct line line;
};

struct diffview *
diffview_open(struct comparisons *list, unsigned int flags)
{
	struct diffview *view = xcalloc(1, sizeof(*view));

	view->list = list;
	view->flags = flags;
	return view;
}

void
diffview_free(struct diffview *view)
{
	if ((view->flags & DIFFVIEW_OWN) != 0)
		comparisons_free(view->list);
	buf_free(&view->heading);
	free(view);
}

void
diffview_rewind(struct diffview *view)
{
	buf_free(&view->heading);
	*view = (struct diffview){ view->list, view->flags, view->only_hunk };
}

void
diffview_select(struct diffview *view, size_t hunk)
{
	view->only_hunk = hunk;
}

size_t
diffview_gutter(const struct diffview *view)
{
	return view->line.sign != '\0' ? (size_t)view->digits + strlen(" : +") :
					 0;
}

static bool
is_preview(const struct diffview *view)
{
	return (view->flags & DIFFVIEW_PREVIEW) != 0;
}

static enum style
style_of(const struct line *line, bool marked)
{
	if (line->sign == '+')
		return marked ? STYLE_GOOD_MARKED : STYLE_GOOD;
	if (line->sign == '-')
		return marked ? STYLE_BAD_MARKED : STYLE_BAD;
	return STYLE_PLAIN;
}

/* Append the next character as it is shown, and return its length. */
static size_t
spell(const struct line *line, size_t column, struct buf *out)
{
	const uint8_t *start = line->text.data + line->at;
	utf8proc_int32_t c;
	utf8proc_ssize_t len;

	if (*start == '\t') {
		buf_add(out, "    ", TAB_WIDTH - column % TAB_WIDTH);
		return 1;
	}
	len = utf8proc_iterate(
	    start, (utf8proc_ssize_t)(line->text.len - line->at), &c);
	if (len < 1)
		len = 1;
	paint_span(out, STYLE_PLAIN, SPAN(start, (size_t)len));
	return (size_t)len;
}

static bool
is_marked(const struct line *line)
{
	const struct span marks = line->version->marks;
	const size_t at =
	    (size_t)(line->text.data - line->version->text.data) + line->at;

	return at / 8 < marks.len && (marks.data[at / 8] >> at % 8 & 1) != 0;
}

/* Paint as much of the line as fits, and always something. */
static void
paint_text(struct line *line, struct buf *out, size_t width)
{
	autobuf struct buf run = { 0 }, character = { 0 };
	const size_t first = line->at;
	size_t column = 0;
	bool marked = false;

	while (line->at < line->text.len && line->at - first < ROW_BYTES_MAX) {
		size_t len;

		character.len = 0;
		len = spell(line, column, &character);
		column += painted_width(buf_span(&character));
		if (column > width && line->at > first)
			break;
		if (is_marked(line) != marked) {
			paint_span(out, style_of(line, marked), buf_span(&run));
			run.len = 0;
			marked = !marked;
		}
		buf_add_span(&run, buf_span(&character));
		line->at += len;
	}
	paint_span(out, style_of(line, marked), buf_span(&run));
}

/* Start a preview's line just before its change, if that is out of sight. */
static void
skip_to_change(struct line *line, size_t width)
{
	size_t same = 0;

	while (same < line->text.len && same < line->counterpart.len &&
	    line->text.data[same] == line->counterpart.data[same])
		same++;
	if (same <= width + PREVIEW_LEAD)
		return;
	line->at = same - PREVIEW_LEAD;
	while (line->at > 0 && continues_character(line->text.data[line->at]))
		line->at--;
}

static size_t
narrower(size_t width, size_t by)
{
	return width > by ? width - by : 1;
}

static void
paint_line_row(struct diffview *view, struct buf *out, size_t width)
{
	struct line *line = &view->line;
	const bool changed = line->sign != ' ';
	const bool last = is_preview(view) &&
	    line->rows + 1 == (changed ? PREVIEW_LINE_ROWS : 1);
	size_t start;

	width = narrower(width, (size_t)view->digits + strlen(" | +"));
	if (line->rows == 0) {
		paint(out, STYLE_DIM, "%*zu | ", view->digits, line->number);
		if (is_preview(view))
			skip_to_change(line, width);
	} else
		paint(out, STYLE_DIM, "%*s : ", view->digits, "");
	paint(out, style_of(line, false), "%c", line->sign);
	if (line->rows++ == 0 && line->at > 0) {
		paint(out, STYLE_WARNING, CUT);
		width = narrower(width, strlen(CUT));
	}

	start = line->at;
	paint_text(line, out, last ? narrower(width, strlen(CUT)) : width);
	if (changed)
		view->omitted.bytes -= line->at - start;
	if (last && line->at < line->text.len)
		paint(out, changed ? STYLE_WARNING : STYLE_DIM, CUT);
	if (last || line->at == line->text.len)
		line->sign = '\0';
}

/* Take the first of `lines`, less its ending unless that has to be seen. */
static struct span
take_line(const struct comparison *file, struct span *lines)
{
	const uint8_t *newline = memchr(lines->data, '\n', lines->len);
	struct span line = SPAN(lines->data,
	    newline != NULL ? (size_t)(newline - lines->data) : lines->len);
	const size_t len = line.len + (newline != NULL);

	*lines = SPAN(lines->data + len, lines->len - len);
	if (newline != NULL && line.len > 0 && newline[-1] == '\r' &&
	    file->remark < REMARK_BINARY &&
	    file->old.endings != ENDINGS_MIXED &&
	    file->new.endings != ENDINGS_MIXED)
		line.len--;
	return line;
}

static void
begin_line(struct diffview *view)
{
	const struct comparison *file = view->file;
	struct run *run = &view->run;

	if (run->kind == RUN_CHANGED && run->old_lines > 0) {
		view->line = (struct line){ '-', ++view->old_line, &file->old,
			take_line(file, &run->old),
			take_line(file, &view->new_counterparts) };
		view->removals_shown++;
		run->old_lines--;
	} else {
		view->line = (struct line){ '+', ++view->new_line, &file->new,
			take_line(file, &run->new),
			take_line(file, &view->old_counterparts) };
		run->new_lines--;
	}
	if (run->kind == RUN_CHANGED) {
		view->omitted.lines--;
		view->omitted.bytes += view->line.text.len;
	} else {
		view->line.sign = ' ';
		view->line.counterpart.len = 0;
		view->old_line++;
		run->old_lines--;
	}
}

static void
paint_hunk_header(const struct diffview *view, struct buf *out)
{
	size_t old_count = 0, new_count = 0;
	struct runs ahead = view->runs;
	struct run run = view->run;

	do {
		old_count += run.old_lines;
		new_count += run.new_lines;
	} while (runs_next(&ahead, &run) && run.kind != RUN_SKIPPED);
	paint(out, STYLE_DIM, "%*s | ", view->digits, "");
	paint(out, STYLE_ACCENT, "@@ -%zu,%zu +%zu,%zu @@",
	    view->old_line + (old_count > 0), old_count,
	    view->new_line + (new_count > 0), new_count);
}

/* Paint the next row of the present file's diff, if it has one. */
static bool
paint_diff_row(struct diffview *view, struct buf *out, size_t width)
{
	struct run *run = &view->run;

	while (run->old_lines + run->new_lines == 0) {
		const bool was_in_hunk = view->in_hunk;

		if (!runs_next(&view->runs, run))
			return false;
		view->old_counterparts = run->old;
		view->new_counterparts = run->new;
		view->removals_shown = 0;
		view->in_hunk = run->kind != RUN_SKIPPED;
		view->hunks += view->in_hunk && !was_in_hunk;
		if (!view->in_hunk ||
		    (view->only_hunk != 0 && view->only_hunk != view->hunks)) {
			view->old_line += run->old_lines;
			view->new_line += run->new_lines;
			run->old_lines = run->new_lines = 0;
		} else if (!was_in_hunk) {
			paint_hunk_header(view, out);
			return true;
		}
	}
	if (is_preview(view) && run->old_lines > 1 &&
	    view->removals_shown == PREVIEW_REMOVALS) {
		paint(out, STYLE_WARNING, "%*s %zu more removed lines",
		    view->digits + 2, CUT, run->old_lines);
		view->old_line += run->old_lines;
		run->old_lines = 0;
	} else {
		begin_line(view);
		paint_line_row(view, out, width);
	}
	return true;
}

static bool
makes_directory(const struct change *change)
{
	return change->before.type == FT_ABSENT &&
	    change->after.type == FT_DIRECTORY;
}

/* Of a chain of new directories, only the deepest is shown. */
static bool
is_implied(const struct changes *changes, size_t index)
{
	const struct change *change = &changes->items[index];

	return index + 1 < changes->count && makes_directory(change) &&
	    makes_directory(change + 1) &&
	    path_within(change[1].path, change->path);
}

static bool
begin_change(struct diffview *view, struct buf *out)
{
	const struct changes *changes = &view->list->changes;
	const struct comparison *file;
	const struct change *change;

	if (view->next_change >= view->list->done)
		return false;
	while (is_implied(changes, view->next_change))
		view->next_change++;
	file = view->file = &view->list->items[view->next_change];
	change = &changes->items[view->next_change++];
	paint_heading(&view->heading, change, file,
	    (view->flags & DIFFVIEW_RENAMES) != 0 ? "rename" : "move");
	if (change->before.type == FT_SYMLINK ||
	    change->after.type == FT_SYMLINK) {
		/* The heading has the targets. */
	} else if (file->remark != REMARK_ILLEGIBLE ||
	    (view->flags & DIFFVIEW_BINARY) != 0) {
		view->runs = runs_of(file);
		view->omitted.lines +=
		    file->old.changed_lines + file->new.changed_lines;
	} else if (!span_equal(file->old.raw, file->new.raw)) {
		view->omitted.binary += file->new.raw.len > 0 ?
		    file->new.raw.len :
		    file->old.raw.len;
	}
	view->digits = 2 +
	    snprintf(NULL, 0, "%3zu",
		file->old.lines > file->new.lines ? file->old.lines :
						    file->new.lines);
	view->in_hunk = false;
	view->hunks = view->old_line = view->new_line = 0;
	return painted_take_line(&view->heading, out);
}

bool
diffview_row(struct diffview *view, struct buf *out, size_t width)
{
	if (view->line.sign != '\0') {
		paint_line_row(view, out, width);
		return true;
	}
	return painted_take_line(&view->heading, out) ||
	    paint_diff_row(view, out, width) || begin_change(view, out);
}

struct omissions
diffview_omissions(const struct diffview *view)
{
	struct omissions omitted = view->omitted;

	omitted.changes = view->list->changes.count - view->next_change;
	return omitted;
}
