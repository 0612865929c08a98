#include "jbx-monitor/undo/restore.h"

#include "jbx-monitor/batch/runner.h"

struct restorer {
	const struct undo_steps *steps;
	struct undo_report *report;
	struct strmap left; /* the paths whose steps were not done */
	struct runner runner;
};

static void
leave_alone(struct restorer *r, const char *path, const char *why)
{
	if (!strmap_get(&r->left, span_of(path), NULL))
		undo_report_left(r->report, path, why);
	strmap_put(&r->left, span_of(path), 0);
}

static void
on_outcome(void *arg, size_t index, const struct write_outcome *outcome)
{
	struct restorer *r = arg;
	const struct change *steps = r->steps->changes.items;
	const size_t home = r->steps->needs[index];
	autofree char *stranded = NULL;
	const char *why = outcome->detail;

	if (!write_outcome_failed(outcome)) {
		undo_report_step(r->report, &steps[index]);
		return;
	}
	if (outcome->status == ST_CANCELLED && home != 0)
		stranded = xasprintf(
		    "it could not go back to %s", steps[home - 1].path);
	else if (outcome->status == ST_NOT_EMPTY)
		why = "the directory holds other files";
	else if (why[0] == '\0')
		why = status_text(outcome->status);
	leave_alone(r, steps[index].path, stranded != NULL ? stranded : why);
}

static void
log_group(void *arg, const struct txn_report *report)
{
	struct restorer *r = arg;
	autobuf struct buf record = { 0 };

	record_string(&record, "status", status_name(report->status));
	record_changes(&record, report->applied);
	log_writer_append(&r->runner.log, "undo", &record);
}

static void
sweep(struct restorer *r, const char *path)
{
	const enum status status = runner_sweep(&r->runner, path);

	if (status == ST_OK)
		undo_report_stray(r->report, path);
	else if (!r->runner.writer->lost)
		leave_alone(r, path, status_text(status));
}

bool
undo_restore(const struct state *state, const struct session_dir *dir,
    const struct target *target, const struct undo_steps *steps,
    struct worker *worker, struct undo_report *report, struct error *error)
{
	struct restorer r = { steps, report,
		.runner = { worker, "undo the same session again to finish",
		    on_outcome, log_group, &r } };
	autobuf struct buf start = { 0 }, intent = { 0 };
	const struct strlist none = { 0 };
	bool ok;

	runner_record_start(&start, &r.runner, target->logged.project, "undo");
	record_strings(&start, "writeScope", &target->paths);
	record_strings(&start, "exclude", &none);
	record_strings(&start, "allow", &none);
	record_string(&start, "undoes", target->dir.id);
	if (!runner_start(&r.runner, state, dir, &start, error))
		return false;
	for (size_t i = 0; i < steps->strays.count; i++)
		sweep(&r, steps->strays.items[i]);
	record_string(&intent, "tool", "undo");
	record_string(&intent, "path", ".");
	ok = runner_run(&r.runner,
	    &(struct txn_job){ TXN_EACH, &steps->changes, &intent,
		target->store, steps->needs },
	    error);
	strmap_free(&r.left);
	return runner_finish(&r.runner, dir, ok ? "undone" : NULL, error);
}
