#include "jbx-monitor/undo/steps.h"

#include <stdlib.h>
#include <string.h>

#include "jbx-monitor/batch/order.h"

/* What is to become of one path that the session changed. */
struct fate {
	bool wanted;
	bool goes_back;
	const char *obstacle; /* why it must stay, if it must */
	struct file_state now;
};

struct planner {
	const struct target *target;
	const struct net_changes *effect;
	struct worker *worker;
	struct fate *fates; /* by a path's index in `effect` */
};

static void
find_strays(struct strlist *strays, const struct strlist *temporaries,
    struct worker *worker)
{
	for (size_t i = 0; i < temporaries->count; i++) {
		struct file_state now;

		if (!strlist_has(strays, temporaries->items[i]) &&
		    worker_inspect(worker, temporaries->items[i], &now) ==
			ST_OK &&
		    state_has_content(&now))
			strlist_add(strays, temporaries->items[i]);
	}
}

/*
 * An intent with no outcome counts wherever a path is not as it was before.
 * One that is not as intended either is then named as the buyer's.
 */
static void
settle(struct log_changes *logged, struct worker *worker)
{
	struct net_changes intent = { 0 };

	for (size_t i = 0; i < logged->pending.count; i++) {
		const struct change *change = &logged->pending.items[i];

		net_changes_add(&intent, change);
		if (change->from != NULL)
			changes_add(&logged->moves, change);
	}
	for (size_t i = 0; i < intent.paths.count; i++) {
		struct change *change = &intent.paths.items[i];
		struct file_state now;

		if (worker_inspect(worker, change->path, &now) != ST_OK ||
		    change_settle(change, &now) ||
		    !state_equal(&now, &change->before))
			net_changes_add(&logged->effect, change);
	}
	net_changes_free(&intent);
}

/* NULL for a path that the session did not change. */
static struct fate *
fate_of(const struct planner *p, const char *path)
{
	uint64_t index;

	return strmap_get(&p->effect->index, span_of(path), &index) ?
	    &p->fates[index] :
	    NULL;
}

static const struct change *
entry_of(const struct planner *p, const struct fate *fate)
{
	return &p->effect->paths.items[fate - p->fates];
}

static bool
want_both_ends(const struct planner *p, const struct change *move)
{
	struct fate *from = fate_of(p, move->from),
		    *to = fate_of(p, move->path);

	if (from == NULL || to == NULL || from->wanted == to->wanted)
		return false;
	from->wanted = to->wanted = true;
	return true;
}

/* A file cannot come back without the directories that were deleted with it. */
static void
want_parents(const struct planner *p, const char *path)
{
	autofree char *parent = xstrdup(path);

	for (char *slash; (slash = strrchr(parent, '/')) != NULL;) {
		struct fate *fate;

		*slash = '\0';
		fate = fate_of(p, parent);
		if (fate != NULL &&
		    entry_of(p, fate)->before.type == FT_DIRECTORY &&
		    entry_of(p, fate)->after.type != FT_DIRECTORY)
			fate->wanted = true;
	}
}

static void
select_paths(const struct planner *p)
{
	const struct changes *paths = &p->effect->paths;
	const struct changes *moves = &p->target->logged.moves;

	for (size_t i = 0; i < paths->count; i++)
		p->fates[i].wanted =
		    target_covers(p->target, paths->items[i].path);

	/* Half a move would leave the file under neither name, or both. */
	for (bool more = true; more;) {
		more = false;
		for (size_t i = 0; i < moves->count; i++) {
			more |= want_both_ends(p, &moves->items[i]);
			more |= want_both_ends(
			    p, &moves->items[moves->count - 1 - i]);
		}
	}
	for (size_t i = 0; i < paths->count; i++)
		if (p->fates[i].wanted &&
		    paths->items[i].before.type != FT_ABSENT)
			want_parents(p, paths->items[i].path);
}

static bool
parent_will_exist(const struct planner *p, const char *path)
{
	const char *slash = strrchr(path, '/');
	autofree char *parent =
	    xstrndup(path, slash != NULL ? (size_t)(slash - path) : 0);
	const struct fate *fate = fate_of(p, parent);
	struct file_state now;

	if (fate != NULL && fate->goes_back)
		return entry_of(p, fate)->before.type == FT_DIRECTORY;
	return slash == NULL ||
	    (worker_inspect(p->worker, parent, &now) == ST_OK &&
		now.type == FT_DIRECTORY);
}

static bool
is_back(const struct change *entry, const struct file_state *now)
{
	/* A directory that the buyer made anew serves, whatever its mode. */
	return state_equal(now, &entry->before) ||
	    (now->type == FT_DIRECTORY && entry->before.type == FT_DIRECTORY &&
		entry->after.type != FT_DIRECTORY);
}

/* Is a directory above `path` one that the session turned into a link, or back?
 */
static bool
is_below_own_link(const struct planner *p, const char *path)
{
	autofree char *parent = xstrdup(path);

	for (char *slash; (slash = strrchr(parent, '/')) != NULL;) {
		const struct fate *fate;

		*slash = '\0';
		if ((fate = fate_of(p, parent)) != NULL &&
		    fate->now.type == FT_SYMLINK && fate->obstacle == NULL)
			return true;
	}
	return false;
}

static void
judge(const struct planner *p, struct fate *fate, struct undo_report *report)
{
	const struct change *entry = entry_of(p, fate);
	const enum status status =
	    worker_inspect(p->worker, entry->path, &fate->now);

	/* Where an undo was cut short, between a file and a directory. */
	const bool halfway = fate->now.type == FT_ABSENT &&
	    entry->before.type != entry->after.type;

	if (status == ST_LINK && !is_below_own_link(p, entry->path))
		fate->obstacle = "the way to it is now a symbolic link";
	else if (status != ST_OK && status != ST_LINK)
		fate->obstacle = status_text(status);
	else if (is_back(entry, &fate->now))
		report->already++;
	else if (!state_equal(&fate->now, &entry->after) && !halfway)
		fate->obstacle = fate->now.type == FT_ABSENT ?
		    "deleted since the session" :
		    "changed since the session";
	else if (fate->now.type == FT_ABSENT &&
	    !parent_will_exist(p, entry->path))
		fate->obstacle = "its directory is gone";
	else
		fate->goes_back = true;
}

/* A moved file that cannot have its old name back keeps the new one. */
static void
keep_stranded(const struct planner *p)
{
	const struct changes *moves = &p->target->logged.moves;
	struct strmap stranded = { 0 };

	for (size_t i = 0; i < moves->count; i++) {
		const struct change *move = &moves->items[i];
		const struct fate *from = fate_of(p, move->from);
		struct fate *to = fate_of(p, move->path);

		if (from == NULL || to == NULL ||
		    (from->obstacle == NULL &&
			!strmap_get(&stranded, span_of(move->from), NULL)))
			continue;
		strmap_put(&stranded, span_of(move->path), 0);
		if (to->goes_back && state_has_content(&to->now)) {
			to->goes_back = false;
			to->obstacle = "it was moved here, and cannot go back";
		}
	}
	strmap_free(&stranded);
}

static void
report_obstacles(const struct planner *p, struct undo_report *report)
{
	for (size_t i = 0; i < p->effect->paths.count; i++) {
		const char *path = p->effect->paths.items[i].path;

		if (p->fates[i].obstacle != NULL)
			undo_report_left(report, path, p->fates[i].obstacle);
		else if (p->fates[i].wanted &&
		    strmap_get(&p->effect->interrupted, span_of(path), NULL))
			undo_report_left(report, path,
			    "your own change during the session, and what came before it");
	}
}

/* Sorted, so that a directory's fate is known before its children's. */
static void
judge_all(const struct planner *p, struct undo_report *report)
{
	struct strlist sorted = { 0 };

	for (size_t i = 0; i < p->effect->paths.count; i++) {
		const struct change *entry = &p->effect->paths.items[i];

		if (p->fates[i].wanted &&
		    !state_equal(&entry->before, &entry->after))
			strlist_add(&sorted, entry->path);
	}
	strlist_sort(&sorted);
	for (size_t i = 0; i < sorted.count; i++)
		judge(p, fate_of(p, sorted.items[i]), report);
	strlist_free(&sorted);
}

/* A directory that the session left read-only has to be opened again. */
static void
add_read_only_parent(
    const struct planner *p, const char *path, struct net_changes *back)
{
	const char *slash = strrchr(path, '/');
	autofree char *parent =
	    xstrndup(path, slash != NULL ? (size_t)(slash - path) : 0);
	const struct fate *fate = fate_of(p, parent);
	struct file_state now;

	if (fate != NULL && !fate->goes_back &&
	    !strmap_get(&back->index, span_of(parent), NULL) &&
	    is_read_only_directory(&entry_of(p, fate)->after) &&
	    worker_inspect(p->worker, parent, &now) == ST_OK &&
	    state_equal(&now, &entry_of(p, fate)->after))
		net_changes_add(
		    back, &(struct change){ parent, NULL, now, now });
}

static void
list_steps(const struct planner *p, struct undo_steps *steps)
{
	struct net_changes back = { 0 };

	for (size_t i = 0; i < p->effect->paths.count; i++) {
		const struct change *entry = &p->effect->paths.items[i];

		if (!p->fates[i].goes_back)
			continue;
		net_changes_add(&back,
		    &(struct change){ .path = entry->path,
			.before = p->fates[i].now,
			.after = entry->before });
		add_read_only_parent(p, entry->path, &back);
	}
	steps->needs =
	    order_steps(&steps->changes, &back, &p->target->logged.moves);
	net_changes_free(&back);
}

void
undo_steps_plan(struct undo_steps *steps, struct target *target,
    struct worker *worker, struct undo_report *report)
{
	struct planner p = { target, &target->logged.effect, worker };

	find_strays(&steps->strays, &target->temporaries, worker);
	settle(&target->logged, worker);
	p.fates = xcalloc(p.effect->paths.count, sizeof(*p.fates));
	select_paths(&p);
	judge_all(&p, report);
	keep_stranded(&p);
	if (!worker->lost)
		report_obstacles(&p, report);
	list_steps(&p, steps);
	free(p.fates);
}

void
undo_steps_free(struct undo_steps *steps)
{
	strlist_free(&steps->strays);
	changes_free(&steps->changes);
	free(steps->needs);
}
