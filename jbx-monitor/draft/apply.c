/* Applying the chosen items of a draft, as a logged session that undo knows. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/directory.h"
#include "common/base/print.h"
#include "jbx-monitor/batch/runner.h"
#include "jbx-monitor/draft/internal.h"
#include "jbx-monitor/strays.h"

struct applier {
	struct changeset *set;
	FILE *out;
	struct session_dir dir;
	struct runner runner;
	struct store *store;
	struct changes steps;
	size_t made; /* of the steps */
};

/* The hash of a box's whole log, or null if that has been pruned. */
static void
record_box(struct buf *boxes, int sessions, const char *id)
{
	struct digest hash;

	if (session_log_hash(sessions, id, &hash))
		record_digest(boxes, id, &hash);
	else
		record_null(boxes, id);
}

static void
record_start(struct buf *record, const struct applier *a)
{
	const struct changeset *set = a->set;
	const struct strlist *sessions = &set->draft.sessions;
	autoclose const int all = open_directory(set->state.fd, SESSIONS_NAME);
	autobuf struct buf boxes = { 0 };

	for (size_t i = 0; i < sessions->count; i++)
		if (session_id_valid(sessions->items[i]))
			record_box(&boxes, all, sessions->items[i]);
	runner_record_start(record, &a->runner, set->project.path, "draft");
	record_strings(record, "writeScope", &set->paths);
	record_strings(record, "exclude", &set->draft.exclude);
	record_strings(record, "allow", &set->draft.allow);
	if (set->private->consulted)
		record_bool(record, "sovguard", true);
	if (set->private->request.overwrite)
		record_bool(record, "overwrite", true);
	record_string(record, "draft", set->draft.id);
	record_object(record, "boxes", &boxes);
}

static void
record_item(struct buf *record, const struct item *item)
{
	record_string(record, "tool", "apply");
	record_string(record, "path", item->change.path);
	if (item->score > 0)
		record_score(record, "sovguardScore", item->score);
	if (item->choice >= CHOICE_APPROVE)
		record_bool(record, "approved", item->choice == CHOICE_APPROVE);
}

static void
log_failure(struct applier *a, const struct item *item, enum status status)
{
	autobuf struct buf record = { 0 };

	record_item(&record, item);
	record_string(&record, "status", status_name(status));
	if (status_is_refusal(status)) {
		record_bool(&record, "blocked", true);
		record_string(&record, "blockReason", status_name(status));
	}
	log_writer_append(&a->runner.log, "write", &record);
	counts_add_operation(&a->runner.counts, OP_WRITE, status, 0);
}

static void
log_approval(struct applier *a, const struct draft_path *path)
{
	const struct change change = plan_change(path);
	autobuf struct buf record = { 0 };

	record_item(&record, &path->item);
	if (state_has_content(&change.after))
		record_digest(&record, "contentHash", &change.after.hash);
	log_writer_append(&a->runner.log, "approve", &record);
}

static void
log_answers(struct applier *a)
{
	for (size_t i = 0; i < a->set->count; i++) {
		const struct item *item = a->set->items[i];
		const struct draft_path *path = path_of(item);

		if (path->chosen && item->choice == CHOICE_APPROVE)
			log_approval(a, path);
		else if (item->choice == CHOICE_REJECT &&
		    item->class >= ITEM_RISKY)
			log_failure(a, item,
			    item->score >= SCORE_BLOCK ? ST_DANGEROUS :
							 ST_REJECTED);
		else if (!path->chosen && item->class <= ITEM_RISKY)
			log_failure(a, item, path->refusal);
	}
}

static void
log_group(void *arg, const struct txn_report *report)
{
	struct applier *a = arg;
	const struct changes *applied = report->applied;
	autobuf struct buf record = { 0 };
	uint64_t size = 0;

	for (size_t i = 0; i < applied->count; i++)
		if (change_writes_content(&applied->items[i]))
			size +=
			    store_size(a->store, &applied->items[i].after.hash);
	record_string(&record, "tool", "apply");
	record_string(&record, "path", ".");
	record_string(&record, "status", status_name(ST_OK));
	record_number(&record, "sizeBytes", size);
	record_number(&record, "count", applied->count);
	record_changes(&record, applied);
	log_writer_append(&a->runner.log, "write", &record);
	a->runner.counts.writes += applied->count;
	a->runner.counts.transfer += size;
}

static void
on_outcome(void *arg, size_t index, const struct write_outcome *outcome)
{
	struct applier *a = arg;
	struct draft_path *path =
	    find_path(a->set, span_of(a->steps.items[index].path));

	if (!write_outcome_failed(outcome)) {
		a->made++;
		path->item.applied = --path->steps_left == 0 && path->chosen;
	} else if (path->failure == NULL) {
		path->failure = xstrdup(outcome->detail[0] != '\0' ?
			outcome->detail :
			status_text(outcome->status));
		log_failure(a, &path->item, outcome->status);
	}
}

/* The pre-scan has found the temporary files that a crash left. */
static void
sweep(struct applier *a)
{
	const struct changeset *set = a->set;
	const struct findings *found = &set->private->scan.findings;

	for (size_t i = 0; i < found->count; i++) {
		const char *path = found->items[i].path;

		if (found->items[i].reason == REASON_TEMPORARY &&
		    stray_is_abandoned(&set->state, a->dir.id, path) &&
		    runner_sweep(&a->runner, path) == ST_OK)
			print_line_to(
			    a->out, "Removed %s, left by a crash.", path);
	}
	strays_forget_crashes(&set->state, set->project.path, a->dir.id);
}

static enum status
save_item(struct applier *a, const struct item *item, struct error *error)
{
	const struct change change = plan_change(path_of(item));
	enum status status = ST_OK;

	if (item->from != NULL)
		status = contents_save(a->set, item->from, a->store, error);
	if (status == ST_OK)
		status = contents_save(a->set, item, a->store, error);
	if (status == ST_OK && item->in_part &&
	    !store_save(
		a->store, buf_span(&item->part), &change.after.hash, error))
		status = ST_NO_SPACE;
	return status;
}

/* All that undo needs is saved before anything changes. */
static bool
save_contents(struct applier *a, struct error *error)
{
	for (size_t i = 0, fetched = 0; i < a->set->count; i++) {
		const struct item *item = a->set->items[i];
		enum status status;
		struct error why;

		if (!path_of(item)->chosen)
			continue;
		if (!runner_may_go_on(&a->runner, error) ||
		    (a->store = txn_store(a->runner.txn, error)) == NULL)
			return false;
		if (i >= fetched)
			fetched = contents_prefetch(a->set, i, a->store);
		status = save_item(a, item, &why);
		if (status == ST_ENDED || status == ST_NO_SPACE)
			return fail(error, "%s; nothing was applied", why.text);
		if (status != ST_OK) {
			plan_drop(path_of(item), "%s", why.text);
			log_failure(a, item, status);
		}
	}
	return true;
}

/*
 * Each state that a path passes through must not count as the user's change if
 * we are killed there; nor must the part of a file that was taken.
 */
static bool
plan(struct applier *a, size_t **needs, struct error *error)
{
	struct changeset *set = a->set;
	struct base *base = &set->private->base;

	*needs = plan_steps(set, &a->steps);
	for (size_t i = 0; i < a->steps.count; i++) {
		const struct change *step = &a->steps.items[i];
		struct draft_path *path = find_path(set, span_of(step->path));

		path->steps_left++;
		base_add(base, step->path, &step->before);
		if (path->item.in_part)
			base_add(base, step->path, &step->after);
	}
	return base_save(base, &set->draft, error);
}

static bool
run(struct applier *a, struct error *error)
{
	autobuf struct buf intent = { 0 };
	autofree size_t *needs = NULL;

	sweep(a);
	log_answers(a);
	if (!save_contents(a, error) || !plan(a, &needs, error)) {
		/* They are of no use, and may be what has filled the disk. */
		unlinkat(a->dir.fd, CONTENTS_NAME, 0);
		return false;
	}
	if (a->steps.count == 0)
		return true;
	a->runner.writer->largest = store_largest(a->store);
	record_string(&intent, "tool", "apply");
	record_string(&intent, "path", ".");
	return (a->store = txn_store(a->runner.txn, error)) != NULL &&
	    runner_run(&a->runner,
		&(struct txn_job){ TXN_EACH, &a->steps, &intent, NULL, needs,
		    a->set->private->group_size },
		error);
}

/* Commits cannot be applied in part, so they wait while paths are named. */
static bool
delivers_commits(const struct changeset *set)
{
	return set->paths.count == 0 && commits_can_arrive(&set->commits);
}

static bool
run_session(struct applier *a, struct error *error)
{
	struct changeset *set = a->set;
	autobuf struct buf start = { 0 };
	bool ok;

	if (!child_await(&a->runner.writer->child, error) ||
	    !session_dir_create(&a->dir, &set->state, error))
		return false;
	record_start(&start, a);
	if (!runner_start(&a->runner, &set->state, &a->dir, &start, error))
		return false;
	strays_mark(&set->state, set->project.path, a->dir.id);
	ok = run(a, error);
	if (ok && delivers_commits(set))
		commits_deliver(&set->commits, &a->runner.log);
	if (!a->runner.writer->lost)
		strays_unmark(&set->state, set->project.path, a->dir.id);
	return runner_finish(
	    &a->runner, &a->dir, ok ? "accepted" : NULL, error);
}

static bool
has_work(const struct changeset *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (path_of(set->items[i])->chosen ||
		    set->items[i]->choice == CHOICE_REJECT ||
		    (set->private->request.logs_refusals &&
			set->items[i]->class <= ITEM_RISKY))
			return true;
	return delivers_commits(set) ||
	    strays_possible(&set->state, set->project.path);
}

/* Whatever failed is listed, even a directory or the old end of a rename. */
static void
list_failures(struct changeset *set)
{
	const struct changeset_private *p = set->private;

	for (size_t i = 0; i < p->count; i++) {
		struct draft_path *path = p->paths[i];

		if (path->failure == NULL)
			continue;
		item_note(&path->item, "not applied: %s", path->failure);
		path->item.applied = false;
		if (path->item.class > ITEM_READY)
			path->item.class = ITEM_READY;
		if (!path->listed)
			set->items[set->count++] = &path->item;
	}
}

static void
report(const struct applier *a)
{
	const struct changeset *set = a->set;
	size_t applied = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (!set->items[i]->applied)
			continue;
		if (applied++ == 0)
			print_line_to(
			    a->out, "Applied to %s:", set->project.path);
		item_print(a->out, set->items[i]);
	}
	if (a->made > 0)
		print_line_to(a->out,
		    "%zu applied. To take %s back: jailbox undo %s", applied,
		    applied == 1 ? "it" : "them", a->dir.id);
	changeset_print(a->out, set);
}

/* The base learns the directories that stay in the draft and match the project.
 */
static bool
tidy(struct changeset *set, struct error *error)
{
	struct changeset_private *p = set->private;
	bool empty = !commits_remain(&set->commits);

	for (size_t i = 0; i < p->count; i++)
		empty = empty && path_is_settled(p->paths[i]);
	if (empty)
		return changeset_drop(set, error);
	for (size_t i = 0; i < p->count; i++) {
		const struct draft_path *path = p->paths[i];
		const struct change *change = &path->item.change;

		if (path_is_settled(path) && change->after.type == FT_DIRECTORY)
			base_add(&p->base, change->path, &change->after);
	}
	return base_save(&p->base, &set->draft, error) &&
	    prune_draft(set, error);
}

bool
changeset_apply(struct changeset *set, FILE *out, struct error *error)
{
	struct applier a = { set, out,
		.runner = { &set->private->writer,
		    "apply the draft again to finish", on_outcome, log_group,
		    &a } };
	bool ok = true;

	for (size_t i = 0; ok && i < set->count; i++)
		if (set->items[i]->choice != CHOICE_LEAVE)
			ok = changeset_consult(set, error);
	if (!ok)
		return false;
	plan_choose(set);
	ok = !has_work(set) || run_session(&a, error);
	list_failures(set);
	if (ok || a.made > 0)
		report(&a);
	ok = ok && tidy(set, error);
	if (set->removed)
		print_line_to(out, "Draft %s has nothing left, and is gone.",
		    set->draft.id);
	changes_free(&a.steps);
	session_dir_close(&a.dir);
	return ok;
}
