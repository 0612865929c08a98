#include "jbx-monitor/judge/hunks.h"

static struct span
bom_of(const struct version *version)
{
	return SPAN(version->raw.data, version->raw.len - version->text.len);
}

size_t
hunks_count(const struct comparison *c)
{
	struct runs runs = runs_of(c);
	bool in_hunk = false;
	size_t count = 0;
	struct run run;

	if (c->remark >= REMARK_BINARY || c->old.encoding != ENC_UTF8 ||
	    c->new.encoding != ENC_UTF8 ||
	    bom_of(&c->old).len != bom_of(&c->new).len)
		return 0;
	while (runs_next(&runs, &run)) {
		if (run.kind != RUN_CHANGED && !span_equal(run.old, run.new))
			return 0;
		count += !in_hunk && run.kind != RUN_SKIPPED;
		in_hunk = run.kind != RUN_SKIPPED;
	}
	return count;
}

void
hunks_merge(struct buf *out, const struct comparison *c, const bool *taken)
{
	struct runs runs = runs_of(c);
	bool in_hunk = false;
	size_t count = 0;
	struct run run;

	buf_add_span(out, bom_of(&c->old));
	while (runs_next(&runs, &run)) {
		count += !in_hunk && run.kind != RUN_SKIPPED;
		in_hunk = run.kind != RUN_SKIPPED;
		buf_add_span(
		    out, in_hunk && taken[count - 1] ? run.new : run.old);
	}
}

/* Neighbouring hunks with one answer, and the lines that they change. */
struct group {
	size_t first, last;        /* from 1 */
	size_t old_start, old_end; /* from 0, less the end */
	size_t new_start, new_end;
};

static void
add_range(struct buf *out, size_t first, size_t last)
{
	buf_printf(out, "%zu", first);
	if (last > first)
		buf_printf(out, "-%zu", last);
}

static void
add_lines(struct buf *out, size_t start, size_t end, const char *of)
{
	if (start == end)
		buf_printf(out, "nothing after line %zu", start);
	else {
		buf_add_str(out, end - start > 1 ? "lines " : "line ");
		add_range(out, start + 1, end);
	}
	buf_printf(out, " of %s", of);
}

static void
add_group(struct buf *numbers, struct buf *text, const struct group *group,
    bool taken)
{
	buf_printf(text, "\n%s hunk%s ", taken ? "Applied:" : "NOT applied:",
	    group->last > group->first ? "s" : "");
	add_range(text, group->first, group->last);
	buf_add_str(text, ", ");
	add_lines(text, group->new_start, group->new_end, "your version");
	buf_add_str(text, " in place of ");
	add_lines(text, group->old_start, group->old_end, "the old file.");
	if (!taken)
		return;
	buf_add_str(numbers, numbers->len > 0 ? "," : "");
	add_range(numbers, group->first, group->last);
}

void
hunks_describe(struct buf *numbers, struct buf *text,
    const struct comparison *c, const bool *taken)
{
	struct runs runs = runs_of(c);
	struct group group = { 0 };
	size_t count = 0, old = 0, new = 0;
	bool in_hunk = false;

	for (struct run run; runs_next(&runs, &run);
	     old += run.old_lines, new += run.new_lines) {
		count += !in_hunk && run.kind != RUN_SKIPPED;
		in_hunk = run.kind != RUN_SKIPPED;
		if (run.kind != RUN_CHANGED)
			continue;
		if (group.first > 0 &&
		    taken[group.first - 1] != taken[count - 1]) {
			add_group(
			    numbers, text, &group, taken[group.first - 1]);
			group.first = 0;
		}
		if (group.first == 0)
			group = (struct group){ count, .old_start = old,
				.new_start = new };
		group.last = count;
		group.old_end = old + run.old_lines;
		group.new_end = new + run.new_lines;
	}
	if (group.first > 0)
		add_group(numbers, text, &group, taken[group.first - 1]);
}
