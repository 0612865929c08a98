/* How calls come in, and how they go out. */
#include "jbx-monitor/session/op.h"

#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "jbx-monitor/judge/misspelt.h"
#include "jbx-monitor/judge/reply.h"
#include "jbx-monitor/session/approval.h"
#include "jbx-monitor/session/completion.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

/* The contents that all calls together may hold in the monitor. */
#define LIMIT_HELD_CALLS MIB(128)

#define TO(stage) (1U << STAGE_##stage)
#define TO_SCAN (TO(COMPARING) | TO(AT_SOVGUARD) | TO(PLANNED))

/*
 * Where an operation may go from each stage. The monitor's own join on the way:
 * a read for SovGuard, an undo, and the write that a crash interrupted.
 */
static const unsigned int next_stages[STAGE_COUNT] = {
	/* clang-format off */
	[STAGE_NEW] =		TO(ARRIVED) | TO(ADMITTED) | TO(APPROVED) | TO(AT_WRITER),
	[STAGE_ARRIVED] =	TO(DONE) | TO(ADMITTED),
	[STAGE_ADMITTED] =	TO(DONE) | TO(AT_READER),
	[STAGE_AT_READER] =	TO(DONE) | TO(REWRITING) | TO(DECODING) | TO_SCAN,
	[STAGE_REWRITING] =	TO(DONE) | TO_SCAN,
	[STAGE_DECODING] =	TO(DONE) | TO(AT_SOVGUARD),
	[STAGE_COMPARING] =	TO(DONE) | TO(AT_SOVGUARD) | TO(PLANNED),
	[STAGE_AT_SOVGUARD] =	TO(DONE) | TO(PLANNED),
	[STAGE_PLANNED] =	TO(DONE) | TO(ADMITTED) | TO(AT_BUYER) | TO(APPROVED),
	[STAGE_AT_BUYER] =	TO(DONE) | TO(PLANNED),
	[STAGE_APPROVED] =	TO(DONE) | TO(AT_WRITER),
	[STAGE_AT_WRITER] =	TO(DONE),
	/* clang-format on */
};

void
op_set_stage(struct op *op, enum op_stage stage)
{
	if ((next_stages[op->stage] & 1U << stage) == 0)
		fatal("a call cannot go from stage %u to %u; report this bug",
		    op->stage, stage);
	op->stage = stage;
}

static struct op *
queue(struct session *s, enum op_origin origin, const struct call *call)
{
	struct op *op = xcalloc(1, sizeof(*op));

	op->origin = origin;
	op->asked = op->call = *call;
	op->call.path = op->call.destination = NULL;
	op->operation = tool_operation(call->tool, call->flags);
	op->arrived_ms = now_ms();
	TAILQ_INSERT_TAIL(&s->ops, op, link);
	return op;
}

struct op *
op_new(
    struct session *s, enum op_origin origin, enum tool tool, const char *path)
{
	struct op *op = queue(s, origin, &(struct call){ .tool = tool });

	op->asked.path = op->call.path = xstrdup(path);
	return op;
}

static struct op *
agents_op(struct session *s, uint32_t id)
{
	struct op *op;

	TAILQ_FOREACH (op, &s->ops, link)
		if (op->origin == ORIGIN_AGENT && op->id == id)
			break;
	return op;
}

struct op *
op_awaiting(struct session *s, enum op_stage stage, uint32_t request)
{
	struct op *op;

	TAILQ_FOREACH (op, &s->ops, link)
		if (op->stage == stage && op->request == request)
			break;
	return op;
}

/* Does the call carry only what its tool takes? */
static bool
is_well_formed(const struct call *call)
{
	struct cursor edits = cursor_over(call->content);

	if (call->tool != TOOL_MOVE_FILE && call->destination[0] != '\0')
		return false;
	if (call->tool != TOOL_EDIT_FILE)
		return call->tool == TOOL_WRITE_FILE || call->content.len == 0;
	for (size_t n = 0; n < LIMIT_EDITS && cursor_more(&edits); n++)
		edit_get(&edits);
	return cursor_end(&edits);
}

/* Queue a call from the agent, unless its peer is outside its window. */
static struct op *
take(struct session *s, const struct delivery *d, const struct call *call)
{
	size_t count = 0;
	struct op *op;

	TAILQ_FOREACH (op, &s->ops, link)
		count += op->origin == ORIGIN_AGENT;
	if (count >= LIMIT_CALLS || agents_op(s, d->id) != NULL)
		return NULL;
	op = queue(s, ORIGIN_AGENT, call);
	op->id = d->id;
	op->client = s->caller != NULL ? xstrdup(s->caller) : NULL;
	op_set_stage(op, STAGE_ARRIVED);
	return op;
}

static size_t
held_by_calls(const struct session *s)
{
	const struct op *op;
	size_t held = 0;

	TAILQ_FOREACH (op, &s->ops, link)
		held += op->call.content.len;
	return held;
}

bool
op_on_call(struct session *s, struct delivery *d)
{
	const struct call call = call_get(&d->in);
	struct op *op;

	if (!cursor_end(&d->in) || !is_well_formed(&call) ||
	    (op = take(s, d, &call)) == NULL)
		return false;
	op->call_body = buf_move(d->body);
	if (held_by_calls(s) > LIMIT_HELD_CALLS)
		op_finish(s, op, ST_BUSY, NULL);
	return true;
}

bool
op_on_bad_call(struct session *s, struct delivery *d)
{
	const enum tool tool = cursor_enum(&d->in, TOOL_COUNT);
	const struct span path = cursor_bytes(&d->in, LIMIT_PATH);
	struct op *op;

	if (!cursor_end(&d->in) ||
	    (op = take(s, d, &(struct call){ .tool = tool })) == NULL)
		return false;

	/* A NUL would cut the path short in the log and the feed. */
	for (size_t i = 0; i < path.len; i++) {
		if (path.data[i] == '\0')
			buf_add_str(&op->call_body, "\\x00");
		else
			buf_put_u8(&op->call_body, path.data[i]);
	}
	op->asked.path = buf_cstr(&op->call_body);
	op_finish(s, op, ST_INVALID, NULL);
	return true;
}

bool
op_on_cancel(struct session *s, struct delivery *d)
{
	struct op *op = agents_op(s, d->id);

	if (op == NULL || op->stage == STAGE_AT_WRITER)
		return true;
	if (op->stage == STAGE_AT_READER || op->stage == STAGE_REWRITING ||
	    op->stage == STAGE_DECODING || op->stage == STAGE_AT_SOVGUARD)
		op->cancelled = true;
	else
		op_finish(s, op, ST_CANCELLED, NULL);
	return true;
}

static void
show(struct session *s, struct op *op)
{
	const struct meter meter = session_meter(s);
	autofree char *hunks = NULL;
	struct feed feed = {
		.tool = op->asked.tool,
		.operation = op->operation,
		.path = op->result.path,
		.destination = op->asked.destination,
		.pattern = is_given(op->call.pattern) ? op->call.pattern :
							op->call.glob,
		.status = op->result.status,
		.size = op->size,
		.milliseconds = now_ms() - op->arrived_ms,
		.score = op->result.score,
		.hazard =
		    op->operation == OP_WRITE ? op->plan.hazard : HAZARD_NONE,
		.approved = op->result.approved,
	};

	if (feed.status != ST_OK && feed.status != ST_DANGEROUS)
		feed.detail = op->result.note;
	if (!is_given(feed.detail))
		feed.detail = buf_cstr(&op->flags);
	if (feed.status == ST_OK && op->part != NULL) {
		hunks = xasprintf("hunks taken: %s of %zu%s%s",
		    buf_cstr(&op->part->numbers), op->part->hunk_count,
		    op->flags.len > 0 ? "; " : "", buf_cstr(&op->flags));
		feed.detail = hunks;
	}
	console_feed(s->console, &feed, &meter);
}

static void
release(struct session *s, const struct op *op, struct answer result)
{
	autobuf struct buf out = { 0 };

	/* A failure's text says all that the agent is to learn from it. */
	if (result.status != ST_OK) {
		result.path = op->call.path;
		result.note = NULL;
	}
	answer_put_head(&out, &result);
	peer_send_with(s->agent, MSG_RESULT, op->id, &out, result.data);
}

/* Keep of the result only what a failure may say. */
static void
turn_into_failure(struct op *op, enum status status, const char *note)
{
	op->result = (struct answer){
		.status = status,
		.path = op->result.path,
		.note = note,
		.score = op->result.score,
		.approved = op->result.approved,
	};
	op->size = 0;
	op->text.len = 0;
	reply_failure(&op->text, &op->asked, &op->result);
	op->result.data = buf_span(&op->text);
}

void
op_finish(
    struct session *s, struct op *op, enum status status, const char *note)
{
	autofree char *spelling = NULL;

	if (op->origin == ORIGIN_TAB && status == ST_OK)
		completion_listed(s, op);
	if (op->origin != ORIGIN_AGENT) {
		op_free(s, op);
		return;
	}
	approval_drop(s, op, status);
	if (status == ST_MISSPELT || status == ST_NOT_FOUND ||
	    status == ST_OUT_OF_SCOPE || status == ST_OUT_OF_WRITE_SCOPE)
		spelling = misspelt_note(&op->asked, session_agents_project(s));
	if (status != ST_OK)
		turn_into_failure(
		    op, status, spelling != NULL ? spelling : note);
	if (!is_given(op->result.path))
		op->result.path =
		    op->call.path != NULL ? op->call.path : op->asked.path;
	op_set_stage(op, STAGE_DONE);

	if (journal_operation(s, op)) {
		counts_add_operation(
		    &s->counts, op->operation, status, op->size);
		release(s, op, op->result);
		show(s, op);
	} else {
		/* Nothing is released that is not in the log. */
		release(s, op,
		    (struct answer){ .status = ST_ENDED,
			.data = span_of(
			    "The session has ended: its audit log cannot be written.") });
	}
	op_free(s, op);
}

void
op_drop_survey(struct op *op)
{
	plan_free(&op->plan);
	op->plan = (struct plan){ 0 };
	op->result = (struct answer){ 0 };
	op->size = 0;
	buf_free(&op->answer_body);
	buf_free(&op->text);
	buf_free(&op->flags);
}

void
op_free(struct session *s, struct op *op)
{
	TAILQ_REMOVE(&s->ops, op, link);
	free((char *)op->call.path);
	free((char *)op->call.destination);
	compare_drop(s, &op->review.comparisons);
	free(op->client);
	free(op->reason);
	free(op->places[0]);
	free(op->places[1]);
	free(op->grant);
	free(op->undo_under);
	op_drop_survey(op);
	buf_free(&op->call_body);
	buf_free(&op->entries);
	if (op->part != NULL) {
		buf_free(&op->part->content);
		buf_free(&op->part->numbers);
		buf_free(&op->part->text);
		free(op->part);
	}
	free(op);
}
