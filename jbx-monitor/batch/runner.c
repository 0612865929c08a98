#include "jbx-monitor/batch/runner.h"

#include <event2/event.h>
#include <signal.h>

#include "common/base/timestamp.h"
#include "jbx-monitor/rights.h"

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

void
runner_record_start(struct buf *record, const struct runner *runner,
    const char *project, const char *transport)
{
	autobuf struct buf limits = { 0 };

	for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
		record_null(&limits, quota_name(quota));
	record_string(record, "project", project);
	record_string(record, "transport", transport);
	record_string(record, "mode", mode_name(MODE_STANDARD));
	record_strings(record, "scope", &(struct strlist){ 0 });
	record_object(record, "limits", &limits);
	record_number(record, "startedAt", timestamp_now() / 1000000);
	record_walls(record, runner->writer->child.walls);
}

static void
on_send(void *arg, enum msg_type type, bool request, struct buf *body,
    struct span tail)
{
	const struct runner *r = arg;

	worker_send(r->writer, type, request, body, tail);
}

static void
on_outcome(void *arg, size_t index, const struct write_outcome *outcome)
{
	const struct runner *r = arg;

	r->outcome(r->arg, index, outcome);
}

static void
on_report(void *arg, const struct txn_report *report)
{
	struct runner *r = arg;

	r->finished = report->last;
	r->stopped = report->stopped;
	fail(&r->why, "%s", report->why);
	if (report->applied != NULL)
		r->log_group(r->arg, report);
}

/* runner_run() advances the engine after each turn of the event loop. */
static void
on_wake(maybe_unused void *arg)
{
}

bool
runner_start(struct runner *r, const struct state *state,
    const struct session_dir *dir, const struct buf *start, struct error *error)
{
	static const struct txn_ops ops = { on_send, on_outcome, on_report,
		on_wake };
	struct logfile *file;

	catch_signals();
	if ((file = logfile_create(state, dir, start, error)) == NULL)
		return false;
	r->base = xcheck(event_base_new());
	log_writer_start(&r->log, file, r->base, on_wake, r);
	r->txn = txn_new(&(struct txn_setup){
	    r->base, state, dir, &r->log, r->writer->child.walls, &ops, r });
	return true;
}

bool
runner_may_go_on(const struct runner *r, struct error *error)
{
	return !interrupted || fail(error, "interrupted; %s", r->retry);
}

enum status
runner_sweep(struct runner *r, const char *path)
{
	const enum status status = worker_sweep(r->writer, path);
	autobuf struct buf record = { 0 };

	record_string(&record, "path", path);
	if (status == ST_OK)
		log_writer_append(&r->log, "sweep", &record);
	return status;
}

/* What a lost writer did is unknown, so its intent stays open. */
bool
runner_run(struct runner *r, const struct txn_job *job, struct error *error)
{
	autobuf struct buf reply = { 0 };

	txn_begin(r->txn, job);
	while (!r->finished && !r->writer->lost) {
		if (!runner_may_go_on(r, error))
			txn_stop(r->txn, error->text);
		txn_advance(r->txn);
		if (txn_awaits_reply(r->txn)) {
			struct cursor in =
			    worker_receive(r->writer, MSG_APPLIED, &reply);

			r->writer->lost |= !txn_on_reply(r->txn, &in);
		} else if (!r->finished) {
			event_base_loop(r->base, EVLOOP_ONCE);
		}
	}
	if (r->writer->lost)
		return fail(error, "the writer was lost; %s", r->retry);
	return !r->stopped || fail(error, "%s", r->why.text);
}

bool
runner_finish(struct runner *r, const struct session_dir *dir,
    const char *ending, struct error *error)
{
	bool ok = ending != NULL;

	if (!ok)
		ending = interrupted ? "aborted" : "failed";
	if (!log_writer_seal(
		&r->log, ending, ok ? NULL : error->text, &r->counts))
		ok = fail(error, "%s", r->log.error.text);
	else if (strcmp(ending, "accepted") == 0)
		ok = logfile_attest(r->log.file, dir, error);
	txn_free(r->txn);
	log_writer_close(&r->log);
	event_base_free(r->base);
	return ok;
}
