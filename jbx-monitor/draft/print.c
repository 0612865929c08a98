/* A draft's items in words, a line each. */
#include <inttypes.h>

#include "common/base/print.h"
#include "common/policy/path.h"
#include "jbx-monitor/draft/internal.h"

static const char *const type_words[FT_COUNT] = {
	[FT_FILE] = "a file",
	[FT_DIRECTORY] = "a directory",
	[FT_SYMLINK] = "a link",
	[FT_OTHER] = "a special file",
};

static const struct {
	const char *heading;
	const char *total;
} classes[ITEM_CLASS_COUNT] = {
	[ITEM_NEVER] = { "Never applied:", "never applied" },
	[ITEM_CONFLICT] = { "Conflicts, left alone on both sides:",
	    "in conflict" },
	[ITEM_RISKY] = { "Each of these needs an answer of its own:",
	    "to answer" },
	[ITEM_READY] = { "Ready to apply:", "ready" },
	[ITEM_IGNORED] = { "Ignored by the project's rules, and applied only if named:",
	    "ignored" },
};

static const char *
verb(const struct item *item)
{
	const struct change *change = &item->change;

	if (item->from != NULL)
		return "renamed";
	if (path_of(item)->sums_siblings)
		return "changed";
	if (change->before.type == FT_ABSENT)
		return "created";
	if (change->after.type == FT_ABSENT)
		return "deleted";
	return change->before.type == change->after.type ? "modified" :
							   "replaced";
}

static void
add_details(struct buf *line, const struct item *item)
{
	const struct file_state *before = &item_origin(item)->change.before,
				*after = &item->change.after;

	if (item->edited && !digest_equal(&before->hash, &after->hash))
		buf_add_str(line, ", edited");
	if (item->new_target != NULL)
		buf_printf(line, ", a link to %s", item->new_target);
	if (before->type == FT_ABSENT || after->type == FT_ABSENT)
		return;
	if (before->type != after->type)
		buf_printf(line, ", which was %s", type_words[before->type]);
	else if (before->mode != after->mode)
		buf_printf(
		    line, ", mode %04o to %04o", before->mode, after->mode);
}

void
item_print(FILE *out, const struct item *item)
{
	const struct draft_path *path = path_of(item);
	const struct change *change = &item->change;
	const bool directory =
	    (change->after.type != FT_ABSENT ? change->after : change->before)
		.type == FT_DIRECTORY;
	autobuf struct buf line = { 0 };

	buf_printf(&line, "  %-9s ", verb(item));
	if (item->from != NULL)
		buf_printf(&line, "%s to ", item->from->change.path);
	buf_printf(&line, "%s%s", change->path, directory ? "/" : "");
	if (path->sums_siblings)
		buf_add_str(&line, " and others beside it");
	else
		add_details(&line, item);
	if (path->sums_siblings || (directory && !path->entered))
		buf_printf(&line, ": %" PRIu64 " change%s", item->changes,
		    item->changes == 1 ? "" : "s");
	if ((path->sums_siblings || (directory && !path->entered)) &&
	    item->deletions > 0)
		buf_printf(&line, ", %" PRIu64 " deleted", item->deletions);
	if (item->applied && item->in_part)
		buf_add_str(&line, ", in part");
	if (!path->hidden && item->lines_added > 0)
		buf_printf(&line, " +%" PRIu64, item->lines_added);
	if (!path->hidden && item->lines_removed > 0)
		buf_printf(&line, " -%" PRIu64, item->lines_removed);
	if (item->note != NULL)
		buf_printf(&line, " (%s)", item->note);
	print_line_to(out, "%s", buf_cstr(&line));
}

static bool
is_left(const struct item *item, enum item_class class)
{
	return item->class == class && (!item->applied || item->in_part);
}

size_t
changeset_left(const struct changeset *set, enum item_class class)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		count += is_left(set->items[i], class);
	return count;
}

static void
print_advice(FILE *out, const char *id, enum item_class class)
{
	if (class == ITEM_CONFLICT) {
		print_line_to(
		    out, "  To compare one:   jailbox draft diff %s PATH", id);
		print_line_to(out,
		    "  For the draft's:  jailbox draft apply --overwrite %s PATH",
		    id);
		print_line_to(out,
		    "  For yours:        apply the rest, then jailbox draft drop %s",
		    id);
	} else if (class == ITEM_RISKY) {
		print_line_to(out,
		    "  Naming a path is no answer. To answer: jailbox draft review %s",
		    id);
	}
}

void
changeset_print(FILE *out, const struct changeset *set)
{
	autobuf struct buf totals = { 0 };

	for (enum item_class class = 0; class < ITEM_CLASS_COUNT; class ++) {
		uint64_t changes = 0;

		if (changeset_left(set, class) == 0)
			continue;
		print_line_to(out, "%s", classes[class].heading);
		for (size_t i = 0; i < set->count; i++) {
			if (!is_left(set->items[i], class))
				continue;
			item_print(out, set->items[i]);
			changes += set->items[i]->changes;
		}
		print_advice(out, set->draft.id, class);
		buf_printf(&totals, "%s%" PRIu64 " %s",
		    totals.len > 0 ? ", " : "", changes, classes[class].total);
	}
	if (totals.len > 0)
		print_line_to(
		    out, "In draft %s: %s.", set->draft.id, buf_cstr(&totals));
	commits_print(out, &set->commits, COMMITS_WAITING);
}
