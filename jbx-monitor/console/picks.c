/* The review screen's items: their order, and lists of them. */
#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "jbx-monitor/console/picker_internal.h"

/* The rows of one part of an overview, unless more must be shown. */
#define FULL_ROWS 10
#define BRIEF_ROWS 4

/* More deletions than this are summed up by top-level directory. */
#define DELETIONS_NAMED 10

#define PATH_COLUMN 10

static const struct {
	const char *label;
	const char *total;
	enum style style;
} kinds[PICK_KIND_COUNT] = {
	[PICK_NEW] = { "new", "new", STYLE_GOOD },
	[PICK_CHANGE] = { "change", "changed", STYLE_ACCENT },
	[PICK_RENAME] = { "rename", "renamed", STYLE_ACCENT },
	[PICK_REPLACE] = { "replace", "replaced", STYLE_BAD },
	[PICK_DELETE] = { "delete", "deleted", STYLE_BAD },
	[PICK_IGNORED] = { "ignored", "ignored", STYLE_DIM },
};

void
picks_add(struct picks *picks, const struct pick *pick)
{
	picks->items =
	    xgrow(picks->items, picks->count, &picks->capacity, sizeof(*pick));
	picks->items[picks->count++] = *pick;
}

void
picks_free(struct picks *picks)
{
	for (size_t i = 0; i < picks->count; i++) {
		free(picks->items[i].hunks);
		buf_free(&picks->items[i].content);
	}
	free(picks->items);
	*picks = (struct picks){ 0 };
}

bool
pick_needs_own_answer(const struct pick *pick)
{
	return pick->guard.score >= SCORE_BLOCK ||
	    pick->hazard == HAZARD_HOST || pick->danger != NULL;
}

bool
pick_is_taken(const struct pick *pick)
{
	return pick->answer == ANSWER_TAKE || pick->answer == ANSWER_SOME_HUNKS;
}

static bool
removes(const struct pick *pick)
{
	return pick->kind == PICK_DELETE || pick->kind == PICK_REPLACE;
}

/* The gravest have the lowest rank. */
static size_t
rank(const struct pick *pick)
{
	const bool tests[] = { pick->guard.score >= SCORE_BLOCK,
		pick_needs_own_answer(pick), pick->guard.score >= SCORE_WARN,
		pick->hazard != HAZARD_NONE || pick->note != NULL,
		removes(pick), true };
	size_t first = 0;

	if (pick->obstacle != NULL)
		return nitems(tests) + (pick->kind == PICK_IGNORED);
	while (!tests[first])
		first++;
	return first;
}

static int
by_gravity(const void *first, const void *second)
{
	const struct pick *a = first, *b = second;

	if (rank(a) != rank(b))
		return rank(a) < rank(b) ? -1 : 1;
	return strcmp(a->path, b->path);
}

void
picks_sort(struct picks *picks)
{
	if (picks->count > 0)
		qsort(picks->items, picks->count, sizeof(*picks->items),
		    by_gravity);
}

struct review
pick_review(const struct pick *pick, bool of_hunks)
{
	const struct guard_score *guard =
	    of_hunks ? &pick->content_guard : &pick->guard;

	return (struct review){ .path = pick->path,
		.hazard = pick->hazard,
		.score = guard->score,
		.flags = guard->flags };
}

size_t
pick_hunks_taken(const struct pick *pick)
{
	size_t count = 0;

	for (size_t i = 0; i < pick->hunk_count; i++)
		count += pick->hunks[i];
	return count;
}

static void
paint_kind(struct buf *out, enum pick_kind kind)
{
	paint(out, kinds[kind].style, "  %-*s", PATH_COLUMN - 2,
	    kinds[kind].label);
}

void
paint_pick_name(struct buf *out, const struct pick *pick)
{
	const char *slash = pick->directory ? "/" : "";

	paint_kind(out, pick->kind);
	if (pick->from != NULL) {
		paint(out, STYLE_PLAIN, "%s%s", pick->from, slash);
		paint(out, STYLE_ACCENT, " to ");
	}
	paint(out, STYLE_PLAIN, "%s%s", pick->path, slash);
}

static void
paint_pick(struct buf *out, const struct pick *pick)
{
	const bool some = pick->answer == ANSWER_SOME_HUNKS;
	const struct review review = pick_review(pick, some);
	enum style style;
	const char *mark = review_mark(&review, &style);

	paint_pick_name(out, pick);
	if (some)
		paint(out, STYLE_BOLD, "  %zu of %zu hunks",
		    pick_hunks_taken(pick), pick->hunk_count);
	if (pick->obstacle != NULL) {
		paint(out, STYLE_DIM, "  (%s)", pick->obstacle);
		return;
	}
	if (mark != NULL)
		paint(out, style, "  ! %s", mark);
	if (pick->danger != NULL)
		paint(out, STYLE_ALARM, "  ! %s", pick->danger);
	if (pick->note != NULL)
		paint(out, STYLE_WARNING, "  ! %s", pick->note);
}

enum part
part_of(const struct pick *pick)
{
	if (pick->obstacle != NULL)
		return pick->kind == PICK_IGNORED ? PART_IGNORED :
						    PART_OBSTRUCTED;
	return pick_is_taken(pick) ? PART_TAKEN : PART_OTHER;
}

size_t
paint_totals(struct buf *out, const struct picks *picks, enum part part)
{
	size_t counts[PICK_KIND_COUNT] = { 0 }, total = 0;
	const char *separator = " (";

	for (size_t i = 0; i < picks->count; i++)
		if (part_of(&picks->items[i]) == part) {
			counts[picks->items[i].kind]++;
			total++;
		}
	paint_count(out, STYLE_BOLD, total, "change");
	if (counts[PICK_CHANGE] == total)
		return total;
	for (enum pick_kind kind = 0; kind < PICK_KIND_COUNT; kind++) {
		if (counts[kind] == 0)
			continue;
		paint(out, STYLE_PLAIN, "%s", separator);
		paint(out, kinds[kind].style, "%zu %s", counts[kind],
		    kinds[kind].total);
		separator = ", ";
	}
	paint(out, STYLE_PLAIN, ")");
	return total;
}

void
picks_paint_totals(struct buf *out, const struct picks *picks)
{
	paint_totals(out, picks, PART_OTHER);
}

/*
 * How many deletions follow from `first` on in one top-level directory, with
 * nothing to tell them apart.
 */
static size_t
deletions_together(const struct picks *picks, size_t first, size_t *end)
{
	const struct pick *pick = &picks->items[first];
	const size_t len = strcspn(pick->path, "/") + 1;
	size_t count = 0;

	for (*end = first; *end < picks->count; ++*end) {
		const struct pick *next = &picks->items[*end];

		if (rank(next) != rank(pick) || next->kind != PICK_DELETE ||
		    strncmp(next->path, pick->path, len) != 0)
			break;
		count += part_of(next) == part_of(pick);
	}
	return count;
}

void
print_part(struct console *console, const struct picks *picks, enum part part,
    const char *title, bool in_full)
{
	size_t rows = 0, omitted = 0, deletions = 0;
	autobuf struct buf line = { 0 };

	for (size_t i = 0; i < picks->count; i++)
		deletions += part_of(&picks->items[i]) == part &&
		    picks->items[i].kind == PICK_DELETE;
	for (size_t i = 0, end, count; i < picks->count; i++) {
		const struct pick *pick = &picks->items[i];
		const bool grave = in_full && pick_needs_own_answer(pick);

		if (part_of(pick) != part)
			continue;
		if (rows == 0 && title != NULL)
			screen_say(console, STYLE_BOLD, "%s", title);
		if (pick->kind == PICK_DELETE && !grave &&
		    deletions > DELETIONS_NAMED &&
		    (count = deletions_together(picks, i, &end)) > 1) {
			paint_kind(&line, PICK_DELETE);
			paint(&line, STYLE_PLAIN, "%zu paths in %.*s/", count,
			    (int)strcspn(pick->path, "/"), pick->path);
			i = end - 1;
		} else if (grave || removes(pick) ||
		    rows < (in_full ? FULL_ROWS : BRIEF_ROWS))
			paint_pick(&line, pick);
		else {
			omitted++;
			continue;
		}
		screen_print(console, PRIORITY_ALWAYS, &line, PATH_COLUMN);
		rows++;
	}
	if (omitted > 0)
		screen_say(console, STYLE_DIM, "  ... and %zu more", omitted);
}

const char *const part_titles[PART_COUNT] = {
	[PART_IGNORED] =
	    "Ignored by the project's rules, and applied only by name:",
	[PART_OBSTRUCTED] = "Cannot be applied:",
	[PART_OTHER] = "Not taken:",
	[PART_TAKEN] = "To be applied:",
};

void
console_overview(struct console *console, const struct picks *picks)
{
	autobuf struct buf line = { 0 };

	print_part(console, picks, PART_OTHER, NULL, true);
	if (paint_totals(&line, picks, PART_OTHER) > 0)
		screen_print(console, PRIORITY_ALWAYS, &line, 2);
	print_part(console, picks, PART_OBSTRUCTED,
	    part_titles[PART_OBSTRUCTED], false);
	print_part(
	    console, picks, PART_IGNORED, part_titles[PART_IGNORED], false);
	console_update(console);
}

/* Every item, a part at a time from the last part to the first. */
struct listing {
	const struct picks *picks;
	size_t next; /* counts through the items once for each part */
	enum part titled;
};

static bool
next_pick(void *source, struct buf *out, maybe_unused size_t width)
{
	struct listing *listing = source;
	const size_t count = listing->picks->count;

	for (; listing->next < count * PART_COUNT; listing->next++) {
		const struct pick *pick =
		    &listing->picks->items[listing->next % count];
		const enum part part = part_of(pick);

		if (part != PART_COUNT - 1 - listing->next / count)
			continue;
		if (listing->titled != part) {
			paint(out, STYLE_BOLD, "%s", part_titles[part]);
			listing->titled = part;
		} else {
			paint_pick(out, pick);
			listing->next++;
		}
		return true;
	}
	return false;
}

static void
rewind_picks(void *source)
{
	struct listing *listing = source;

	*listing = (struct listing){ listing->picks, 0, PART_COUNT };
}

void
pager_open_picks(struct console *console, const struct picks *picks)
{
	struct listing *listing = xmalloc(sizeof(*listing));

	listing->picks = picks;
	rewind_picks(listing);
	pager_open(
	    console, (struct pages){ listing, next_pick, rewind_picks, free });
}
