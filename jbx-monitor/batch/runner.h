/*
 * Making a batch of changes as a logged session of its own, which can be
 * undone. An undo is one, and so is the applying of a draft.
 */
#ifndef JBX_MONITOR_BATCH_RUNNER_H
#define JBX_MONITOR_BATCH_RUNNER_H

#include "common/txn/txn.h"
#include "jbx-monitor/batch/worker.h"

/* Set the first group of members, which it borrows, and leave the rest zero. */
struct runner {
	struct worker *writer;
	const char *retry; /* how the user finishes a run that was cut short */

	/* The change of this index was made, failed or was skipped. */
	void (*outcome)(
	    void *arg, size_t index, const struct write_outcome *outcome);

	/* Log what came of a group's intent. */
	void (*log_group)(void *arg, const struct txn_report *report);
	void *arg;

	struct event_base *base;
	struct log_writer log;
	struct counts counts; /* for the seal; the owner keeps them */
	struct txn *txn;
	bool finished;
	bool stopped;
	struct error why;
};

/* The members that every batch's "start" entry has, but for its three lists. */
void runner_record_start(struct buf *record, const struct runner *runner,
    const char *project, const char *transport);

/*
 * Begin the log in `dir`. From here on the first SIGINT, SIGTERM or SIGHUP only
 * stops the run. Unless this fails, call runner_finish().
 */
must_check bool runner_start(struct runner *runner, const struct state *state,
    const struct session_dir *dir, const struct buf *start,
    struct error *error);

/* Fails once one of those signals has come. */
must_check bool runner_may_go_on(
    const struct runner *runner, struct error *error);

/* Remove a temporary file that a crash left, and log it. */
enum status runner_sweep(struct runner *runner, const char *path);

/* A change that fails is no failure of the run; the log's or the writer's is.
 */
must_check bool runner_run(
    struct runner *runner, const struct txn_job *job, struct error *error);

/*
 * Seal the log with `ending`, or with the failure in `error` if `ending` is
 * NULL, and release the runner. Returns whether all went well.
 */
must_check bool runner_finish(struct runner *runner,
    const struct session_dir *dir, const char *ending, struct error *error);

#endif
