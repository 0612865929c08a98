#include "jbx-relayc/relay/calls.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/jsonw.h"
#include "common/base/limits.h"
#include "jbx-relayc/relay/job.h"
#include "jbx-relayc/relay/seen.h"

/*
 * Results that the relay has yet to confirm. Above the first two levels no
 * call is started; above the third, those in progress get a short result.
 */
#define BACKLOG_COUNT 4096
#define BACKLOG_BYTES MIB(16)
#define BACKLOG_LIMIT MIB(64)

/* A result of some size that was first in line on this many lost connections.
 */
#define MAX_LOSSES 3
#define SMALL_RESULT KIB(64)

/* Jobs in the order that they entered it. */
struct stage {
	TAILQ_HEAD(job_list, job) jobs;
	size_t count;
	size_t bytes;
};

struct calls {
	const struct peers *peers;
	struct stage queued;  /* for the monitor */
	struct stage running; /* with the monitor */
	struct stage ready;   /* for the relay */
	struct stage sent;    /* perhaps with the relay */
	struct stage kept;    /* with the relay */
	struct strmap by_key; /* all of those jobs but the refusals */
	struct seen seen;
	uint64_t agent; /* how many have left */
	uint32_t last_request;
	size_t max_payload;
	bool open;
	bool ended;
	bool overflowing;
};

/* A job's bytes may change only between these two. */
static void
enter(struct stage *stage, struct job *job)
{
	TAILQ_INSERT_TAIL(&stage->jobs, job, link);
	stage->count++;
	stage->bytes += job->bytes.len;
	job->stage = stage;
}

static struct job *
leave(struct job *job)
{
	TAILQ_REMOVE(&job->stage->jobs, job, link);
	job->stage->count--;
	job->stage->bytes -= job->bytes.len;
	return job;
}

static struct job *
first(const struct stage *stage)
{
	return TAILQ_FIRST(&stage->jobs);
}

static struct job *
find(const struct calls *calls, const struct digest *key)
{
	uint64_t address;

	if (!strmap_get(&calls->by_key, digest_span(key), &address))
		return NULL;
	return (struct job *)(uintptr_t)address;
}

static void
discard(struct calls *calls, struct job *job)
{
	if (find(calls, &job->key) == job)
		strmap_remove(&calls->by_key, digest_span(&job->key));
	job_free(job);
}

struct calls *
calls_new(const struct peers *peers)
{
	struct calls *calls = xcalloc(1, sizeof(*calls));

	calls->peers = peers;
	TAILQ_INIT(&calls->queued.jobs);
	TAILQ_INIT(&calls->running.jobs);
	TAILQ_INIT(&calls->ready.jobs);
	TAILQ_INIT(&calls->sent.jobs);
	TAILQ_INIT(&calls->kept.jobs);
	return calls;
}

void
calls_free(struct calls *calls)
{
	const struct stage *stages[] = { &calls->queued, &calls->running,
		&calls->ready, &calls->sent, &calls->kept };

	for (size_t i = 0; i < nitems(stages); i++)
		while (stages[i]->count > 0)
			job_free(leave(first(stages[i])));
	strmap_free(&calls->by_key);
	seen_free(&calls->seen);
	free(calls);
}

void
calls_open(struct calls *calls)
{
	calls->open = true;
}

void
calls_agent_left(struct calls *calls)
{
	calls->agent++;
}

static void
notice(const struct calls *calls, const char *text)
{
	calls->peers->report(calls->peers->arg, LINK_NOTICE, text);
}

/* Answer with nothing kept, so that the id stays free for another try. */
static void
turn_away(
    struct calls *calls, struct job *job, enum status status, const char *text)
{
	if (job->label.id != NULL) {
		job_refuse(job, status, text);
		job_answer_refusal(job);
		calls->peers->to_relay(
		    calls->peers->arg, buf_span(&job->bytes));
	}
	job_free(job);
}

static bool
has_room(struct calls *calls, const struct job *job)
{
	if (calls->queued.count == 0)
		calls->overflowing = false;
	if (calls->queued.count < CALLS_MAX_QUEUED &&
	    calls->queued.bytes + job->bytes.len <= CALLS_MAX_QUEUED_BYTES)
		return true;
	if (!calls->overflowing)
		notice(calls,
		    "the agent sends calls faster than they are answered; the excess is refused");
	calls->overflowing = true;
	return false;
}

/* Is `job` answered by what became, or will become, of an earlier one? */
static bool
absorb_repeat(struct calls *calls, const struct job *job)
{
	struct job *earlier =
	    job->label.id != NULL ? find(calls, &job->key) : NULL;

	if (earlier == NULL)
		return false;
	if (earlier->stage != &calls->sent && earlier->stage != &calls->kept)
		return true;
	if (!digest_equal(&earlier->print, &job->print))
		return false;
	enter(&calls->ready, leave(earlier));
	return true;
}

static void
admit(struct calls *calls, struct job *job)
{
	if (job->label.id == NULL)
		notice(calls, "a call came with no usable id to answer to");
	else if (seen_has(&calls->seen, &job->key))
		job_refuse(job, ST_REPEATED, NULL);
	else if (job->refusal == NULL && !seen_add(&calls->seen, &job->key))
		job_refuse(job, ST_LIMIT,
		    "blocked: no more call ids can be remembered. Ask the buyer for a new session.");
	if (job->refusal == NULL)
		strmap_put(
		    &calls->by_key, digest_span(&job->key), (uintptr_t)job);
	enter(&calls->queued, job);
}

void
calls_take(struct calls *calls, const json_t *call, const char *flaw)
{
	struct job *job = job_new(call, flaw, calls->agent);

	if (absorb_repeat(calls, job))
		job_free(job);
	else if (calls->ended)
		turn_away(calls, job, ST_ENDED, NULL);
	else if (!has_room(calls, job))
		turn_away(calls, job, ST_BUSY,
		    "too many calls are waiting. Wait for their results, then send this one again.");
	else
		admit(calls, job);
}

static struct job *
find_by_id(const struct stage *stage, const char *json)
{
	struct job *job;

	TAILQ_FOREACH (job, &stage->jobs, link)
		if (job->label.id != NULL && strcmp(job->label.id, json) == 0)
			break;
	return job;
}

/* Not by its key, which depends on how many agents had left by then. */
void
calls_cancel(struct calls *calls, struct span id)
{
	autobuf struct buf json = { 0 };
	struct job *job;

	jsonw_string(&json, id);
	if ((job = find_by_id(&calls->running, buf_cstr(&json))) == NULL)
		job = find_by_id(&calls->queued, buf_cstr(&json));
	if (job == NULL || job->cancelled)
		return;
	job->cancelled = true;
	if (job->stage == &calls->running) {
		calls->peers->to_monitor(calls->peers->arg, MSG_CANCEL,
		    (uint32_t)job->number, &(struct buf){ 0 });
	} else {
		job_refuse(leave(job), ST_CANCELLED, NULL);
		enter(&calls->queued, job);
	}
}

static void
shrink(const struct calls *calls, struct job *job, const char *obstacle)
{
	struct error line;

	fail(&line, "the %zu-byte result of %s %.200s was not sent: %s",
	    job->bytes.len, tools[job->label.tool].name, job->label.path,
	    obstacle);
	notice(calls, line.text);
	job_shrink(job, obstacle, calls->max_payload);
}

static void
fit_payload(const struct calls *calls, struct job *job)
{
	struct error obstacle;

	if (job->bytes.len <= calls->max_payload)
		return;
	fail(&obstacle, "the relay carries at most %zu bytes",
	    calls->max_payload);
	shrink(calls, job, obstacle.text);
}

static size_t
backlog_bytes(const struct calls *calls)
{
	return calls->ready.bytes + calls->sent.bytes;
}

bool
calls_answer(struct calls *calls, uint32_t id, const struct answer *answer)
{
	struct job *job;

	TAILQ_FOREACH (job, &calls->running.jobs, link)
		if (job->number == id)
			break;
	if (job == NULL)
		return false;
	leave(job);
	if (job->label.id == NULL) {
		job_free(job);
		return true;
	}
	if (job->refusal != NULL)
		job_answer_refusal(job);
	else
		job_answer(job, answer);
	fit_payload(calls, job);
	if (job->bytes.len > SMALL_RESULT &&
	    backlog_bytes(calls) > BACKLOG_LIMIT)
		shrink(calls, job, "too many large results are on their way");
	enter(&calls->ready, job);
	return true;
}

void
calls_connected(struct calls *calls, size_t max_payload)
{
	struct job *oldest = first(&calls->sent);

	calls->max_payload = max_payload;
	if (oldest != NULL)
		oldest->losses++;
	while (calls->ready.count > 0)
		enter(&calls->sent, leave(first(&calls->ready)));
	while (calls->sent.count > 0) {
		struct job *job = leave(first(&calls->sent));

		/* Or it might go on costing every connection. */
		if (job->losses >= MAX_LOSSES && job->bytes.len > SMALL_RESULT)
			shrink(calls, job,
			    "the connection broke each time it was sent");
		enter(&calls->ready, job);
	}
}

void
calls_confirmed(struct calls *calls, uint64_t number)
{
	while (calls->sent.count > 0 && first(&calls->sent)->number <= number) {
		struct job *job = leave(first(&calls->sent));

		/* One large read must not push out the results of writes. */
		if (job->refusal != NULL ||
		    job->bytes.len > CALLS_MAX_KEPT_BYTES / 4)
			discard(calls, job);
		else
			enter(&calls->kept, job);
	}
	while (calls->kept.count > CALLS_MAX_KEPT ||
	    calls->kept.bytes > CALLS_MAX_KEPT_BYTES)
		discard(calls, leave(first(&calls->kept)));
}

static void
end_stage(struct calls *calls, const struct stage *stage, const char *text)
{
	while (stage->count > 0) {
		struct job *job = leave(first(stage));

		if (job->label.id == NULL) {
			job_free(job);
			continue;
		}
		job_refuse(job, ST_ENDED, text);
		job_answer_refusal(job);
		enter(&calls->ready, job);
	}
}

void
calls_end(struct calls *calls)
{
	calls->ended = true;
	end_stage(calls, &calls->running,
	    "the session has ended, and what came of this call is not known.");
	end_stage(calls, &calls->queued, NULL);
}

static bool
may_start(const struct calls *calls)
{
	return calls->open && calls->queued.count > 0 &&
	    calls->running.count < LIMIT_CALLS &&
	    calls->ready.count + calls->sent.count < BACKLOG_COUNT &&
	    backlog_bytes(calls) < BACKLOG_BYTES &&
	    !calls->peers->monitor_congested(calls->peers->arg);
}

bool
calls_pump(struct calls *calls)
{
	const struct peers *peers = calls->peers;

	while (calls->ready.count > 0 && !peers->relay_congested(peers->arg)) {
		struct job *job = leave(first(&calls->ready));

		/* The limit may be another connection's by now. */
		fit_payload(calls, job);
		job->number =
		    peers->to_relay(peers->arg, buf_span(&job->bytes));
		enter(&calls->sent, job);
	}
	while (may_start(calls)) {
		struct job *job = leave(first(&calls->queued));

		if (++calls->last_request == 0)
			calls->last_request++;
		job->number = calls->last_request;
		peers->to_monitor(peers->arg,
		    job->refusal != NULL ? MSG_BAD_CALL : MSG_CALL,
		    calls->last_request, &job->bytes);
		enter(&calls->running, job);
	}
	return calls->ready.count == 0;
}
