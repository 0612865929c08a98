#include "jbx-monitor/session/approval.h"

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-monitor/judge/gate.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

static void
show_queue(struct session *s)
{
	const struct review *waiting[LIMIT_CALLS];
	size_t count = 0;
	const struct op *op;

	TAILQ_FOREACH (op, &s->ops, link)
		if (op->stage == STAGE_AT_BUYER && op != s->asking)
			waiting[count++] = &op->review;
	console_queue(s->console, waiting, count);
}

/* Take `op` off the console. `withdrawn` is NULL if it was answered. */
static void
leave_line(struct session *s, struct op *op, const char *withdrawn)
{
	if (op->stage != STAGE_AT_BUYER)
		return;
	op_set_stage(op, STAGE_PLANNED);
	if (op == s->asking) {
		console_settle(s->console, withdrawn);
		s->asking = NULL;
	} else {
		show_queue(s);
	}
	compare_drop(s, &op->review.comparisons);
}

void
approval_drop(struct session *s, struct op *op, enum status status)
{
	leave_line(s, op,
	    status == ST_CANCELLED ? "the agent cancelled it" :
				     status_text(status));
}

static void
pass(struct session *s, struct op *op)
{
	if (op_over_limit(s, op))
		return;
	leave_line(s, op, NULL);
	op_set_stage(op, STAGE_APPROVED);
}

static void
approve(struct session *s, struct op *op, const char *grant)
{
	op->decided = op->result.approved = true;
	op->grant = grant;
	pass(s, op);
}

static void
reject(struct session *s, struct op *op, const char *reason)
{
	const bool dangerous = op->review.score >= SCORE_BLOCK;

	op->decided = true;
	op->reason = xstrndup(reason, LIMIT_NOTE);
	leave_line(s, op, NULL);
	op_finish(s, op, dangerous ? ST_DANGEROUS : ST_REJECTED,
	    dangerous && reason[0] == '\0' ? op->review.flags : op->reason);
}

static void
describe(struct op *op)
{
	op->review.tool = op->call.tool;
	op->review.path = op->result.path;
	op->review.destination = op->result.destination;
	op->review.changes = &op->plan.changes;
	op->review.hazard = op->plan.hazard;
	op->review.score = op->result.score;
	op->review.flags = op->flags.len > 0 ? buf_cstr(&op->flags) : NULL;
}

static void
decide(struct session *s, struct op *op)
{
	const struct review *review = &op->review;
	const char *grant;

	describe(op);
	if (s->rights.mode == MODE_STANDARD && !gate_is_risky(review)) {
		pass(s, op);
	} else if ((grant = gate_grant(review, &s->grants)) != NULL) {
		approve(s, op, grant);
	} else if (!s->buyer_present && review->score >= SCORE_BLOCK) {
		op_finish(s, op, ST_DANGEROUS, review->flags);
	} else if (!s->buyer_present) {
		op_finish(s, op, ST_NO_CONSOLE,
		    review->hazard == HAZARD_HOST ?
			"it runs on the host unasked" :
			review->unscanned ? "SovGuard could not scan it" :
					    NULL);
	} else {
		op_set_stage(op, STAGE_AT_BUYER);
		peer_send(s->agent, MSG_WAITING, op->id, NULL);
		if (s->asking != NULL)
			show_queue(s);
	}
}

/* Returns true once the differ has compared all that the question shows. */
static bool
prepare_question(struct session *s, struct review *review)
{
	/* A move can put text where it runs, so a risky one shows the text. */
	if (review->comparisons == NULL)
		review->comparisons = comparisons_new(review->changes,
		    review->hazard != HAZARD_NONE ||
			review->score >= SCORE_WARN);
	return compare_step(s, review->comparisons);
}

void
approval_advance(struct session *s)
{
	struct op *op, *next;

	for (op = TAILQ_FIRST(&s->ops); op != NULL; op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_PLANNED)
			decide(s, op);
	}
	for (op = TAILQ_FIRST(&s->ops); op != NULL && s->asking == NULL;
	     op = next) {
		next = TAILQ_NEXT(op, link);
		/* Never ask about what would then be refused. */
		if (op->stage != STAGE_AT_BUYER || op_over_limit(s, op))
			continue;
		if (!prepare_question(s, &op->review))
			break;
		s->asking = op;
		show_queue(s);
		console_ask(s->console, &op->review);
	}
}

static void
grant_path(struct session *s, const char *typed)
{
	autofree char *path = NULL;
	struct op *op, *next;
	const char *grant;

	if (project_relative(s->project, typed, &path) != ST_OK ||
	    !gate_covers(&s->asking->review, path)) {
		console_notice(s->console, NOTICE_WARNING,
		    "This write is not under "
		    "\"%s\", so nothing was approved. Type a alone to approve it.",
		    typed);
		return;
	}
	if (!journal_text(s, "grant", "path", path))
		return;
	strlist_add(&s->grants, path);
	console_notice(s->console, NOTICE_INFO,
	    "Writes under %s are approved for "
	    "the rest of the session, except those that run unasked or that the "
	    "guard stops.",
	    path);
	if (gate_is_risky(&s->asking->review))
		console_notice(s->console, NOTICE_WARNING,
		    "This write is one of those, and still needs its own answer.");

	for (op = TAILQ_FIRST(&s->ops); op != NULL; op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_AT_BUYER &&
		    (grant = gate_grant(&op->review, &s->grants)) != NULL)
			approve(s, op, grant);
	}
}

void
approval_answer(struct session *s, const struct command *command)
{
	struct op *op = s->asking;

	if (op == NULL)
		return;
	if (command->kind == CMD_REJECT)
		reject(s, op, command->text != NULL ? command->text : "");
	else if (command->kind == CMD_APPROVE_UNDER)
		grant_path(s, command->text);
	else if (command->kind == CMD_OVERRIDE ||
	    op->review.score < SCORE_BLOCK)
		approve(s, op, NULL);
}

void
approval_reject_all(struct session *s)
{
	struct op *op, *next;

	for (op = TAILQ_FIRST(&s->ops); op != NULL; op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_AT_BUYER)
			reject(s, op, "the console's input ended");
	}
}
