#include "common/text/diff.h"

#include <stdlib.h>
#include <string.h>

#include "common/text/align.h"
#include "common/text/utf8.h"

#define CONTEXT 3
#define MAX_SLIDE 100 /* lines, when looking for the best place for an edit */
#define MAX_INDENT 200
#define TAB_WIDTH 8
#define BLANK (-1)
#define ABRIDGED_LINE 160 /* bytes shown of a longer line */
#define ABRIDGED_LEAD 40  /* of them before the change */

static void
split_lines(struct diff_side *side, struct span text)
{
	size_t capacity = 0;

	if (text.len > INT32_MAX)
		abort();
	*side = (struct diff_side){ .text = text };
	for (size_t at = 0;; side->lines++) {
		const uint8_t *newline;

		side->starts = xgrow(side->starts, side->lines, &capacity,
		    sizeof(*side->starts));
		side->starts[side->lines] = (uint32_t)at;
		if (at == text.len)
			return;
		newline = memchr(text.data + at, '\n', text.len - at);
		at = newline != NULL ? (size_t)(newline - text.data) + 1 :
				       text.len;
	}
}

struct span
diff_line(const struct diff_side *side, size_t line)
{
	return SPAN(side->text.data + side->starts[line],
	    side->starts[line + 1] - side->starts[line]);
}

static size_t
old_end(const struct diff_edit *edit)
{
	return edit->old_start + edit->old_count;
}

static size_t
new_end(const struct diff_edit *edit)
{
	return edit->new_start + edit->new_count;
}

static void
collect_edits(struct diff *diff, const bool *old_kept, const bool *new_kept)
{
	size_t capacity = 0;

	for (size_t x = 0, y = 0; x <= diff->old.lines; x++, y++) {
		struct diff_edit edit = { .old_start = x, .new_start = y };

		for (; x < diff->old.lines && !old_kept[x]; x++)
			edit.old_count++;
		for (; y < diff->new.lines && !new_kept[y]; y++)
			edit.new_count++;
		if (edit.old_count + edit.new_count == 0)
			continue;
		diff->edits = xgrow(
		    diff->edits, diff->count, &capacity, sizeof(*diff->edits));
		diff->edits[diff->count++] = edit;
	}
}

/*
 * The lines of an edit that only adds or only removes. Such an edit can move a
 * line down when its first line equals the one after it, and likewise up.
 */
struct block {
	const struct diff_side *side;
	size_t start;
	size_t count;
};

static struct block
block_of(const struct diff *diff, const struct diff_edit *edit)
{
	if (edit->old_count == 0)
		return (struct block){ &diff->new, edit->new_start,
			edit->new_count };
	return (struct block){ &diff->old, edit->old_start, edit->old_count };
}

/* Could the block start at `line` and at the next line alike? */
static bool
can_slide(const struct block *block, size_t line)
{
	return span_equal(diff_line(block->side, line),
	    diff_line(block->side, line + block->count));
}

static int
indent_of(const struct diff_side *side, size_t number)
{
	const struct span line = diff_line(side, number);
	int indent = 0;

	for (size_t i = 0; i < line.len && indent < MAX_INDENT; i++) {
		if (line.data[i] == '\t')
			indent += TAB_WIDTH - indent % TAB_WIDTH;
		else if (line.data[i] == ' ')
			indent++;
		else if (line.data[i] != '\r' && line.data[i] != '\n')
			return indent;
	}
	return indent < MAX_INDENT ? BLANK : MAX_INDENT;
}

/* A cut reads best after a blank line, and before one that is not indented. */
static int
cut_cost(const struct diff_side *side, size_t line)
{
	int indent;

	if (line == 0 || line == side->lines)
		return 1;
	if ((indent = indent_of(side, line)) != BLANK)
		return 4 * indent +
		    (indent_of(side, line - 1) == BLANK ? 0 : 3);
	if (line + 1 < side->lines)
		indent = indent_of(side, line + 1);
	return 4 * (indent != BLANK ? indent : 0) + 1;
}

/*
 * Where the block reads best, given the unchanged lines above and below it.
 * Best of all is to join the edit beyond those, if there is one.
 */
static size_t
best_start(const struct block *block, size_t above, size_t below, bool first,
    bool last)
{
	size_t top = block->start, bottom = block->start, best = block->start;
	int least = INT32_MAX;

	while (block->start - top < above && block->start - top < MAX_SLIDE &&
	    can_slide(block, top - 1))
		top--;
	if (!first && block->start - top == above)
		return top;
	while (bottom - block->start < below &&
	    bottom - block->start < MAX_SLIDE && can_slide(block, bottom))
		bottom++;
	if (top == bottom || (!last && bottom - block->start == below))
		return bottom;
	for (size_t start = top; start <= bottom; start++) {
		const int cost = cut_cost(block->side, start) +
		    cut_cost(block->side, start + block->count);

		if (cost <= least) {
			least = cost;
			best = start;
		}
	}
	return best;
}

/* Move each ambiguous edit to where it reads best, and join those that meet. */
static void
slide_edits(struct diff *diff)
{
	size_t done = 0, floor = 0;

	for (size_t i = 0; i < diff->count; i++) {
		struct diff_edit edit = diff->edits[i];
		const bool last = i + 1 == diff->count;
		const size_t ceiling =
		    last ? diff->old.lines : diff->edits[i + 1].old_start;

		if (edit.old_count == 0 || edit.new_count == 0) {
			const struct block block = block_of(diff, &edit);
			const size_t start =
			    best_start(&block, edit.old_start - floor,
				ceiling - old_end(&edit), done == 0, last);

			edit.old_start = edit.old_start + start - block.start;
			edit.new_start = edit.new_start + start - block.start;
		}
		if (done > 0 && edit.old_start == floor) {
			diff->edits[done - 1].old_count += edit.old_count;
			diff->edits[done - 1].new_count += edit.new_count;
		} else {
			diff->edits[done++] = edit;
		}
		floor = old_end(&edit);
	}
	diff->count = done;
}

void
diff_compute(struct diff *diff, struct span old, struct span new)
{
	autofree bool *old_kept = NULL;
	autofree bool *new_kept = NULL;

	*diff = (struct diff){ 0 };
	split_lines(&diff->old, old);
	split_lines(&diff->new, new);
	old_kept = xcalloc(diff->old.lines, sizeof(*old_kept));
	new_kept = xcalloc(diff->new.lines, sizeof(*new_kept));
	align_lines(diff, old_kept, new_kept);
	collect_edits(diff, old_kept, new_kept);
	slide_edits(diff);
}

void
diff_free(struct diff *diff)
{
	free(diff->old.starts);
	free(diff->new.starts);
	free(diff->edits);
	*diff = (struct diff){ 0 };
}

bool
diff_next_hunk(const struct diff *diff, struct diff_hunk *hunk)
{
	const struct diff_edit *first, *last;
	size_t before, after;

	hunk->first += hunk->count;
	hunk->count = 0;
	if (hunk->first >= diff->count)
		return false;
	first = last = &diff->edits[hunk->first];
	for (hunk->count = 1; hunk->first + hunk->count < diff->count &&
	     last[1].old_start - old_end(last) <= 2 * (size_t)CONTEXT;
	     hunk->count++)
		last++;

	before = first->old_start < CONTEXT ? first->old_start : CONTEXT;
	after = diff->old.lines - old_end(last);
	after = after < CONTEXT ? after : CONTEXT;
	hunk->lines.old_start = first->old_start - before;
	hunk->lines.new_start = first->new_start - before;
	hunk->lines.old_count = old_end(last) + after - hunk->lines.old_start;
	hunk->lines.new_count = new_end(last) + after - hunk->lines.new_start;
	return true;
}

/* The part of a long `line` from just before it departs from `other`. */
static struct span
abridge(struct buf *out, struct span line, struct span other)
{
	size_t same = 0, from, to;

	while (same < line.len && same < other.len &&
	    line.data[same] == other.data[same])
		same++;
	from = character_start(
	    line, same > ABRIDGED_LEAD ? same - ABRIDGED_LEAD : 0);
	to = character_start(line, from + ABRIDGED_LINE);
	buf_add_str(out, from > 0 ? "[...]" : "");
	buf_add(out, line.data + from, to - from);
	buf_add_str(out, to < line.len ? "[...]\n" : "");
	return buf_span(out);
}

/* Line `i` of one side has taken the place of this line of the other. */
static struct span
counterpart(
    const struct diff *diff, const struct diff_edit *e, char sign, size_t i)
{
	if (sign == '-' && i - e->old_start < e->new_count)
		return diff_line(&diff->new, e->new_start + i - e->old_start);
	if (sign == '+' && i - e->new_start < e->old_count)
		return diff_line(&diff->old, e->old_start + i - e->new_start);
	return SPAN("", 0);
}

static bool
put_lines(struct buf *out, const struct diff *diff, const struct diff_edit *e,
    char sign, size_t start, size_t end, size_t max)
{
	for (size_t i = start; i < end; i++) {
		struct span line =
		    diff_line(sign == '+' ? &diff->new : &diff->old, i);
		autobuf struct buf part = { 0 };
		struct span note = SPAN("", 0);

		if (diff->abridged && line.len > ABRIDGED_LINE)
			line =
			    abridge(&part, line, counterpart(diff, e, sign, i));
		if (line.data[line.len - 1] != '\n')
			note = span_of("\n\\ No newline at end of file\n");
		if (out->len + 1 + line.len + note.len > max)
			return false;
		buf_put_u8(out, (uint8_t)sign);
		buf_add_span(out, line);
		buf_add_span(out, note);
	}
	return true;
}

/* An empty range is named by the line before it. */
static void
put_range(struct buf *out, char sign, size_t start, size_t count)
{
	buf_printf(out, " %c%zu", sign, start + (count > 0));
	if (count != 1)
		buf_printf(out, ",%zu", count);
}

static bool
put_hunk(struct buf *out, const struct diff *diff, const struct diff_hunk *hunk,
    size_t max)
{
	const size_t header = out->len;
	size_t line = hunk->lines.old_start;

	buf_add_str(out, "@@");
	put_range(out, '-', hunk->lines.old_start, hunk->lines.old_count);
	put_range(out, '+', hunk->lines.new_start, hunk->lines.new_count);
	buf_add_str(out, " @@\n");
	if (out->len > max) {
		out->len = header;
		return false;
	}
	for (size_t i = 0; i < hunk->count; i++) {
		const struct diff_edit *e = &diff->edits[hunk->first + i];

		if (!put_lines(out, diff, e, ' ', line, e->old_start, max) ||
		    !put_lines(
			out, diff, e, '-', e->old_start, old_end(e), max) ||
		    !put_lines(
			out, diff, e, '+', e->new_start, new_end(e), max))
			return false;
		line = old_end(e);
	}
	return put_lines(
	    out, diff, &hunk->lines, ' ', line, old_end(&hunk->lines), max);
}

bool
diff_unified(struct buf *out, const struct diff *diff, size_t max)
{
	for (struct diff_hunk hunk = { 0 }; diff_next_hunk(diff, &hunk);)
		if (!put_hunk(out, diff, &hunk, max))
			return false;
	return true;
}
