#include "jbx-monitor/undo/restore.h"

#include <event2/event.h>
#include <signal.h>

#include "common/base/timestamp.h"
#include "common/txn/txn.h"
#include "jbx-monitor/rights.h"

struct restorer {
	const struct target *target;
	const struct undo_steps *steps;
	struct undo_worker *worker;
	struct undo_report *report;
	struct strmap left; /* the paths whose steps were not done */
	struct event_base *base;
	struct log_writer log;
	struct txn *txn;
	bool finished;
	bool stopped;
	struct error why;
};

static volatile sig_atomic_t interrupted;

static void
on_signal(maybe_unused int number)
{
	interrupted = 1;
}

/* The first stops us between two groups; the next has its usual effect. */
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

static void
leave_alone(struct restorer *r, const char *path, const char *why)
{
	if (!strmap_get(&r->left, span_of(path), NULL))
		undo_report_left(r->report, path, why);
	strmap_put(&r->left, span_of(path), 0);
}

static void
on_send(void *arg, enum msg_type type, bool request, struct buf *body,
    struct span tail)
{
	const struct restorer *r = arg;

	undo_send(r->worker, type, request, body, tail);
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
on_report(void *arg, const struct txn_report *report)
{
	struct restorer *r = arg;
	autobuf struct buf record = { 0 };

	r->finished = report->last;
	r->stopped = report->stopped;
	fail(&r->why, "%s", report->why);
	if (report->applied == NULL)
		return;
	record_string(&record, "status", status_name(report->status));
	record_changes(&record, report->applied);
	log_writer_append(&r->log, "undo", &record);
}

/* run_steps() advances the engine after each turn of the event loop. */
static void
on_wake(maybe_unused void *arg)
{
}

static void
sweep(struct restorer *r, const char *path)
{
	const enum status status = undo_sweep(r->worker, path);
	autobuf struct buf record = { 0 };

	if (status == ST_OK) {
		undo_report_stray(r->report, path);
		record_string(&record, "path", path);
		log_writer_append(&r->log, "sweep", &record);
	} else if (!r->worker->lost) {
		leave_alone(r, path, status_text(status));
	}
}

/* What a lost writer did is unknown, so its intent stays open. */
static bool
run_steps(struct restorer *r, struct error *error)
{
	autobuf struct buf intent = { 0 }, reply = { 0 };

	for (size_t i = 0; i < r->steps->strays.count; i++)
		sweep(r, r->steps->strays.items[i]);
	record_string(&intent, "tool", "undo");
	record_string(&intent, "path", ".");
	txn_begin(r->txn,
	    &(struct txn_job){ TXN_EACH, &r->steps->changes, &intent,
		r->target->store, r->steps->needs });
	while (!r->finished && !r->worker->lost) {
		if (interrupted)
			txn_stop(r->txn,
			    "interrupted; undo the same session again to finish");
		txn_advance(r->txn);
		if (txn_awaits_reply(r->txn)) {
			struct cursor in =
			    undo_receive(r->worker, MSG_APPLIED, &reply);

			r->worker->lost |= !txn_on_reply(r->txn, &in);
		} else if (!r->finished) {
			event_base_loop(r->base, EVLOOP_ONCE);
		}
	}
	if (r->worker->lost)
		return fail(error,
		    "the writer was lost; undo the same session again to finish");
	return !r->stopped || fail(error, "%s", r->why.text);
}

bool
undo_restore(const struct state *state, const struct session_dir *dir,
    const struct target *target, const struct undo_steps *steps,
    struct undo_worker *worker, struct undo_report *report, struct error *error)
{
	static const struct txn_ops ops = { on_send, on_outcome, on_report,
		on_wake };
	struct restorer r = { target, steps, worker, report };
	autobuf struct buf start = { 0 };
	const char *ending = "undone";
	struct logfile *file;
	bool ok;

	catch_signals();
	record_start(&start, &r);
	if ((file = logfile_create(state, dir, &start, error)) == NULL)
		return false;
	r.base = xcheck(event_base_new());
	log_writer_start(&r.log, file, r.base, on_wake, &r);
	r.txn = txn_new(&(struct txn_setup){
	    r.base, state, dir, &r.log, worker->child.walls, &ops, &r });
	if (!(ok = run_steps(&r, error)))
		ending = interrupted ? "aborted" : "failed";
	if (!log_writer_seal(
		&r.log, ending, ok ? NULL : error->text, &(struct counts){ 0 }))
		ok = fail(error, "%s", r.log.error.text);
	txn_free(r.txn);
	log_writer_close(&r.log);
	event_base_free(r.base);
	strmap_free(&r.left);
	return ok;
}
