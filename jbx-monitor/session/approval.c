#include "jbx-monitor/session/approval.h"

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-monitor/judge/gate.h"
#include "jbx-monitor/judge/hunks.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

/* The writes that wait to be asked about: as they came, the skipped last. */
static size_t
line_up(const struct session *s, struct op *line[LIMIT_CALLS])
{
	size_t count = 0, at;
	struct op *op;

	TAILQ_FOREACH (op, &s->ops, link) {
		if (op->stage != STAGE_AT_BUYER || op == s->asking)
			continue;
		for (at = count++;
		     at > 0 && line[at - 1]->skipped > op->skipped; at--)
			line[at] = line[at - 1];
		line[at] = op;
	}
	return count;
}

static void
show_queue(struct session *s)
{
	const struct review *waiting[LIMIT_CALLS];
	struct op *line[LIMIT_CALLS];
	const size_t count = line_up(s, line);

	for (size_t i = 0; i < count; i++) {
		line[i]->queued |= s->asking != NULL;
		waiting[i] = &line[i]->review;
	}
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
	if (op->waited && status == ST_CANCELLED)
		console_missed(s->console, op->call.path);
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
	op->grant = grant != NULL ? xstrdup(grant) : NULL;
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
	op->review.tool = op->asked.tool;
	op->review.path = op->result.path;
	op->review.destination = op->result.destination;
	op->review.changes = &op->plan.changes;
	op->review.hazard = op->plan.hazard;
	op->review.score = op->result.score;
	op->review.flags = op->flags.len > 0 ? buf_cstr(&op->flags) : NULL;
}

/* Is there nothing against the taken hunks that the buyer has not seen? */
static bool
part_is_settled(const struct op *op)
{
	const struct review *now = &op->review, *seen = &op->part->seen;

	return op->part->confirmed && now->score < SCORE_BLOCK &&
	    (now->score < SCORE_WARN || now->score <= seen->score) &&
	    now->hazard <= seen->hazard && (!now->unscanned || seen->unscanned);
}

static void
decide(struct session *s, struct op *op)
{
	const struct review *review = &op->review;
	const char *grant;

	describe(op);
	if (op->part != NULL && part_is_settled(op)) {
		approve(s, op, NULL);
	} else if (s->rights.mode == MODE_STANDARD && !gate_is_risky(review)) {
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
		if (!op->waited)
			peer_send(s->agent, MSG_WAITING, op->id, NULL);
		op->waited = true;
		if (op->part != NULL)
			op->part->confirmed = false;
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

static void
survey_again(struct session *s, struct op *op)
{
	leave_line(s, op, NULL);
	op->queued = false;
	op_set_stage(op, STAGE_ADMITTED);
}

/* Put the next question, or work towards it. Returns true if there is more. */
static bool
ask_next(struct session *s)
{
	struct op *line[LIMIT_CALLS], *op;

	/* A write that is being surveyed again keeps its place. */
	TAILQ_FOREACH (op, &s->ops, link)
		if (op->waited && op->stage < STAGE_PLANNED)
			return false;
	if (s->asking != NULL || line_up(s, line) == 0)
		return false;
	op = line[0];

	/* Never ask about what would then be refused. */
	if (op_over_limit(s, op))
		return true;
	if (op->queued) {
		survey_again(s, op);
	} else if (prepare_question(s, &op->review)) {
		s->asking = op;
		show_queue(s);
		console_ask(s->console, &op->review);
	}
	return false;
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
	while (ask_next(s))
		continue;
}

/* Turn `op` into a write of just those hunks, to be judged like any other. */
static void
take_hunks(struct session *s, struct op *op, const bool *taken)
{
	const struct comparison *c = op->review.comparisons->items;
	struct part *part = op->part = xmalloc(sizeof(*part));

	*part = (struct part){ .hunk_count = hunks_count(c),
		.base = plan_file(&op->plan)->before.hash,
		.seen = { .hazard = op->review.hazard,
		    .score = op->review.score,
		    .unscanned = op->review.unscanned },
		.confirmed = true };
	hunks_merge(&part->content, c, taken);
	hunks_describe(&part->numbers, &part->text, c, taken);
	if (part->content.len > LIMIT_FILE) {
		leave_line(s, op, NULL);
		op_finish(
		    s, op, ST_TOO_LARGE, "with the hunks that the buyer took");
		return;
	}
	survey_again(s, op);
	op_drop_survey(op);
	op->review = (struct review){ .in_part = true };
	op->call.tool = TOOL_WRITE_FILE;
	op->call.flags = CALL_BASE64;
	op->call.content = buf_span(&part->content);
}

static void
skip(struct session *s, struct op *op)
{
	struct op *line[LIMIT_CALLS];

	if (line_up(s, line) == 0) {
		console_notice(
		    s->console, NOTICE_INFO, "No other write waits.");
		return;
	}
	op->skipped = ++s->skips;
	op->queued = true;
	leave_line(s, op, NULL);
}

void
approval_revoke(struct session *s, const char *path)
{
	const size_t before = s->grants.count;

	for (size_t i = 0; i < s->grants.count;) {
		autofree char *grant = xstrdup(s->grants.items[i]);

		if (!path_within(grant, path)) {
			i++;
			continue;
		}
		strlist_remove(&s->grants, grant);
		journal_text(s, "revoke", "path", grant);
		console_notice(s->console, NOTICE_INFO,
		    "Revoked the approval of writes under %s.", grant);
	}
	for (size_t i = 0; i < s->grants.count; i++)
		if (path_within(path, s->grants.items[i])) {
			console_notice(s->console, NOTICE_WARNING,
			    "Writes there are still approved, as part of %s: revoke that.",
			    s->grants.items[i]);
			return;
		}
	if (s->grants.count == before)
		console_notice(s->console, NOTICE_INFO,
		    "There is no such approval; status lists them.");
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
	if (!strlist_has(&s->grants, path))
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
	else if (command->kind == CMD_REJECT_ALL)
		approval_reject_all(s, command->text);
	else if (command->kind == CMD_SKIP)
		skip(s, op);
	else if (command->kind == CMD_REFRESH)
		survey_again(s, op);
	else if (command->kind == CMD_TAKE_HUNKS)
		take_hunks(s, op, command->hunks);
	else if (command->kind == CMD_APPROVE_UNDER)
		grant_path(s, command->text);
	else if (command->kind == CMD_OVERRIDE ||
	    (command->kind == CMD_APPROVE && op->review.score < SCORE_BLOCK))
		approve(s, op, NULL);
}

void
approval_reject_all(struct session *s, const char *reason)
{
	struct op *op, *next;

	for (op = TAILQ_FIRST(&s->ops); op != NULL; op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_AT_BUYER)
			reject(s, op, reason);
	}
}
