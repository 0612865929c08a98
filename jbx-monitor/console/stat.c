/* `diff --stat`: a line for each change, and their sum. */
#include <stdlib.h>

#include "jbx-monitor/console/internal.h"

#define NAME_COLUMN 18

struct summing {
	struct comparisons *list;
	size_t next;
	size_t added;
	size_t removed;
};

static void
paint_lines(struct buf *out, size_t added, size_t removed)
{
	paint(out, STYLE_GOOD, "  +%zu", added);
	paint(out, STYLE_BAD, " -%zu", removed);
}

static bool
next_change(void *source, struct buf *out, maybe_unused size_t width)
{
	struct summing *sum = source;
	const struct comparisons *list = sum->list;
	const struct comparison *c;
	const struct change *change;
	bool directory;

	if (sum->next >= list->changes.count) {
		if (sum->next == 0 || sum->next++ > list->changes.count)
			return false;
		paint_lines(out, sum->added, sum->removed);
		paint_pad(out, NAME_COLUMN);
		paint(out, STYLE_BOLD, " lines in all");
		return true;
	}
	c = &list->items[sum->next];
	change = &list->changes.items[sum->next++];
	directory = change->before.type == FT_DIRECTORY ||
	    change->after.type == FT_DIRECTORY;
	if (sum->next > list->done)
		paint(out, STYLE_WARNING, "  not counted");
	else if (c->remark >= REMARK_BINARY)
		paint(out, STYLE_WARNING, "  binary");
	else if (!directory) {
		paint_lines(out, c->new.changed_lines, c->old.changed_lines);
		sum->added += c->new.changed_lines;
		sum->removed += c->old.changed_lines;
	}
	paint_pad(out, NAME_COLUMN);
	paint(out, STYLE_ACCENT, " %-7s",
	    change->before.type == FT_ABSENT    ? "new" :
		change->after.type == FT_ABSENT ? "delete" :
						  "change");
	paint(out, STYLE_PLAIN, "%s%s", change->path, directory ? "/" : "");
	return true;
}

static void
rewind_sum(void *source)
{
	struct summing *sum = source;

	*sum = (struct summing){ sum->list };
}

static void
release_sum(void *source)
{
	struct summing *sum = source;

	comparisons_free(sum->list);
	free(sum);
}

void
pager_open_stat(struct console *console, struct comparisons *list)
{
	struct summing *sum = xcalloc(1, sizeof(*sum));

	sum->list = list;
	pager_open(console,
	    (struct pages){ sum, next_change, rewind_sum, release_sum });
}
