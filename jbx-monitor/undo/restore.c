#include "jbx-monitor/undo/restore.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/audit/logfile.h"
#include "common/base/timestamp.h"
#include "common/policy/path.h"
#include "common/txn/store.h"
#include "jbx-monitor/rights.h"

/* A batch shares its syncs. Its longest paths, escaped, fit one log entry. */
#define BATCH_STEPS 256
#define BATCH_BYTES MIB(32)

struct restorer {
	const struct target *target;
	struct undo_worker *worker;
	struct undo_report *report;
	const struct undo_steps *steps;
	struct strmap *left;  /* the paths whose steps were not done */
	struct store *source; /* the undone session's */
	struct store *store;
	struct logfile *log;
	char *temporary;
};

struct batch {
	struct changes steps;
	struct buf contents[BATCH_STEPS][2];
	size_t bytes;
};

static volatile sig_atomic_t interrupted;

static void
on_signal(int number)
{
	(void)number;
	interrupted = 1;
}

/* The first stops us between two steps; the next has its usual effect. */
static void
catch_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = on_signal,
		.sa_flags = (int)(SA_RESTART | SA_RESETHAND) };

	for (size_t i = 0; i < nitems(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

static void
record_start(struct buf *record, const struct restorer *r)
{
	const struct strlist none = { 0 };
	autobuf struct buf limits = { 0 };

	for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
		record_null(&limits, quota_name(quota));
	record_string(record, "project", r->target->logged.project);
	record_string(record, "transport", "undo");
	record_string(record, "mode", mode_name(MODE_STANDARD));
	record_strings(record, "scope", &none);
	record_strings(record, "writeScope", &r->target->paths);
	record_strings(record, "exclude", &none);
	record_strings(record, "allow", &none);
	record_object(record, "limits", &limits);
	record_number(record, "startedAt", timestamp_now() / 1000000);
	record_walls(record, r->worker->child.walls);
	record_string(record, "undoes", r->target->dir.id);
}

static bool
was_left(const struct restorer *r, const char *path)
{
	return strmap_get(r->left, span_of(path), NULL);
}

static void
leave_alone(const struct restorer *r, const char *path, const char *why)
{
	if (!was_left(r, path))
		undo_report_left(r->report, path, why);
	strmap_put(r->left, span_of(path), 0);
}

/* A file that did not get its old name back keeps the new one. */
static bool
keep_stranded(const struct restorer *r, const struct change *step)
{
	const char *home = undo_steps_home(r->steps, step);
	autofree char *why = NULL;

	if (home == NULL || !was_left(r, home))
		return false;
	why = xasprintf("it could not go back to %s", home);
	leave_alone(r, step->path, why);
	return true;
}

static void
report_failure(const struct restorer *r, const char *path, enum status status)
{
	const char *why = r->worker->detail.text;

	if (status == ST_NOT_EMPTY)
		why = "the directory holds other files";
	else if (why[0] == '\0')
		why = status_text(status);
	leave_alone(r, path, why);
}

static bool
lost_worker(struct error *error)
{
	return fail(error,
	    "the writer was lost; undo the same session again to finish");
}

static bool
sweep(const struct restorer *r, const char *path, struct error *error)
{
	const enum status status = undo_sweep(r->worker, path);
	autobuf struct buf record = { 0 };

	if (r->worker->lost)
		return lost_worker(error);
	if (status != ST_OK) {
		report_failure(r, path, status);
		return true;
	}
	undo_report_stray(r->report, path);
	record_string(&record, "path", path);
	return logfile_append(r->log, "sweep", &record, error);
}

static bool
load(const struct restorer *r, struct file_state *state, struct buf *content,
    struct error *error)
{
	if (state->type != FT_FILE)
		return true;
	if (!store_load(r->source, &state->hash, content, error))
		return false;
	state->content = buf_span(content);
	return true;
}

static void
batch_add(const struct restorer *r, struct batch *batch, struct change step)
{
	struct buf *contents = batch->contents[batch->steps.count];
	struct error error;

	if (load(r, &step.before, &contents[0], &error) &&
	    load(r, &step.after, &contents[1], &error)) {
		changes_add(&batch->steps, &step);
		batch->bytes +=
		    step.before.content.len + step.after.content.len;
	} else {
		leave_alone(r, step.path, error.text);
	}
}

/*
 * Removals share no batch with other steps. So no intent names a path twice,
 * and after a crash the path's state tells what was done.
 */
static bool
batch_takes(const struct batch *batch, const struct change *step)
{
	return batch->steps.count == 0 ||
	    (batch->steps.count < BATCH_STEPS && batch->bytes < BATCH_BYTES &&
		(batch->steps.items[0].after.type == FT_ABSENT) ==
		    (step->after.type == FT_ABSENT));
}

static void
batch_free(struct batch *batch)
{
	for (size_t i = 0; i < BATCH_STEPS; i++) {
		buf_free(&batch->contents[i][0]);
		buf_free(&batch->contents[i][1]);
	}
	changes_free(&batch->steps);
}

static bool
log_intent(
    const struct restorer *r, const struct changes *steps, struct error *error)
{
	autobuf struct buf record = { 0 };

	record_string(&record, "tool", "undo");
	record_string(&record, "path", ".");
	record_changes(&record, steps);
	if (!store_save(r->store, steps, error))
		return false;
	if (fdatasync(store_fd(r->store)) == -1)
		return fail(error, "cannot sync the saved contents: %s",
		    strerror(errno));
	return logfile_append(r->log, "intent", &record, error) &&
	    (fdatasync(logfile_fd(r->log)) == 0 ||
		fail(error, "cannot sync the audit log: %s", strerror(errno)));
}

static bool
run_batch(
    const struct restorer *r, const struct changes *steps, struct error *error)
{
	autobuf struct buf record = { 0 };
	struct changes applied = { 0 };
	enum status outcome = ST_OK;

	if (!log_intent(r, steps, error))
		return false;
	for (size_t i = 0; i < steps->count && !r->worker->lost; i++) {
		const struct change *step = &steps->items[i];
		const enum status status =
		    interrupted || keep_stranded(r, step) ?
		    ST_CANCELLED :
		    undo_apply(r->worker, r->temporary, step);

		if (status == ST_OK) {
			changes_add(&applied, step);
			undo_report_step(r->report, step);
			continue;
		}
		outcome = status;
		if (!interrupted && !r->worker->lost)
			report_failure(r, step->path, status);
	}
	record_string(&record, "status", status_name(outcome));
	record_changes(&record, &applied);
	changes_free(&applied);

	/* What a lost writer did is unknown, so its intent stays open. */
	return r->worker->lost ? lost_worker(error) :
				 logfile_append(r->log, "undo", &record, error);
}

static bool
run_steps(const struct restorer *r, struct error *error)
{
	const struct undo_steps *steps = r->steps;
	const struct changes *changes = &steps->changes;
	bool ok = true;

	for (size_t i = 0; ok && i < steps->strays.count; i++)
		ok = sweep(r, steps->strays.items[i], error);
	for (size_t i = 0; ok && !interrupted && i < changes->count;) {
		struct batch batch = { 0 };

		while (i < changes->count &&
		    batch_takes(&batch, &changes->items[i]))
			batch_add(r, &batch, changes->items[i++]);
		ok =
		    batch.steps.count == 0 || run_batch(r, &batch.steps, error);
		batch_free(&batch);
	}
	return ok &&
	    (!interrupted ||
		fail(error,
		    "interrupted; undo the same session again to finish"));
}

static bool
run_logged(const struct restorer *r, struct error *error)
{
	const struct counts no_operations = { 0 };
	struct error second;

	if (run_steps(r, error))
		return logfile_seal(
		    r->log, "undone", NULL, &no_operations, error);
	if (!logfile_seal(r->log, interrupted ? "aborted" : "failed",
		error->text, &no_operations, &second))
		*error = second;
	return false;
}

bool
undo_restore(const struct state *state, const struct session_dir *dir,
    const struct target *target, const struct undo_steps *steps,
    struct undo_worker *worker, struct undo_report *report, struct error *error)
{
	autofree char *temporary = temporary_name(dir->id);
	struct strmap left = { 0 };
	struct restorer r = { target, worker, report, steps, &left,
		.temporary = temporary };
	autobuf struct buf start = { 0 };
	bool ok;

	catch_signals();
	record_start(&start, &r);
	ok = (r.log = logfile_create(state, dir, &start, error)) != NULL &&
	    (r.source = store_open(&target->dir, false, error)) != NULL &&
	    (r.store = store_open(dir, true, error)) != NULL &&
	    run_logged(&r, error);
	logfile_close(r.log);
	store_close(r.store);
	store_close(r.source);
	strmap_free(&left);
	return ok;
}
