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
