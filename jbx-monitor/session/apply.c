#include "jbx-monitor/session/apply.h"

#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

static void
on_send(void *arg, enum msg_type type, bool request, struct buf *body,
    struct span tail)
{
	struct session *s = arg;
	struct peer *writer = &s->peers[PEER_WRITER];

	if (request)
		s->transaction.request = peer_expect_reply(writer);
	peer_send_with(
	    writer, type, request ? s->transaction.request : 0, body, tail);
}

static void
on_outcome(void *arg, size_t index, const struct write_outcome *outcome)
{
	struct session *s = arg;
	const struct change *change =
	    &s->transaction.op->plan.changes.items[index];

	if (outcome->status == ST_OK && outcome->detail[0] != '\0')
		console_notice(s->console, NOTICE_WARNING, "%s: %s",
		    change->path, outcome->detail);
}

static void
on_report(void *arg, const struct txn_report *report)
{
	struct session *s = arg;
	struct op *op = s->transaction.op;
	const char *why = report->why;

	s->transaction.op = NULL;
	if (report->status == ST_ENDED) {
		if (journal_check(s))
			session_fail(s, "%s", why);
		why = NULL;
	} else if (report->applied == NULL) {
		console_notice(s->console, NOTICE_WARNING, "%s", why);
		why =
		    "the old content could not be saved, so nothing was changed";
	}
	if ((op->applied = report->applied) != NULL) {
		history_begin(&s->history, &op->call);
		history_add(&s->history, op->applied, op);
		if (op->origin == ORIGIN_UNDO)
			history_undone(s, op, report);
	}
	op_finish(s, op, report->status, why);
}

static void
on_wake(void *arg)
{
	session_advance(arg);
}

static struct txn *
engine(struct session *s)
{
	static const struct txn_ops ops = { on_send, on_outcome, on_report,
		on_wake };

	if (s->transaction.engine == NULL)
		s->transaction.engine =
		    txn_new(&(struct txn_setup){ s->base, &s->state, &s->dir,
			&s->log, s->peers[PEER_WRITER].child.walls, &ops, s });
	return s->transaction.engine;
}

struct store *
apply_store(struct session *s)
{
	struct error error;
	struct store *store = txn_store(engine(s), &error);

	if (store == NULL)
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
	return store;
}

/* Things may have changed while it waited. Returns false if that ended it. */
static bool
is_still_wanted(struct session *s, struct op *op)
{
	enum status status = session_check_project(s);

	if (status == ST_OK && op->origin == ORIGIN_UNDO)
		status = history_plan_undo(s, op) ? ST_OK : ST_NOT_FOUND;
	else if (status == ST_OK)
		status = plan_permitted(&op->plan, s->policy);
	if (status != ST_OK)
		op_finish(s, op, status, NULL);
	return status == ST_OK;
}

static void
begin(struct session *s, struct op *op)
{
	struct transaction *t = &s->transaction;
	const struct changes *changes = &op->plan.changes;

	t->op = op;
	op_set_stage(op, STAGE_AT_WRITER);

	/* Before the reader can meet it and take it for the buyer's. */
	for (size_t i = 0; op->secret && i < changes->count; i++)
		if (changes->items[i].after.type == FT_FILE)
			session_trust(s, &changes->items[i].after.hash);
	t->intent.len = 0;
	journal_describe_call(&t->intent, op);
	txn_begin(engine(s),
	    &(struct txn_job){
		op->origin == ORIGIN_UNDO ? TXN_IN_ORDER : TXN_ATOMIC, changes,
		&t->intent });
	txn_advance(t->engine);
}

/* An intent is left open, for --resume or `jailbox undo` to settle. */
static void
give_up(struct session *s)
{
	struct op *op = s->transaction.op;

	s->transaction.op = NULL;
	if (!txn_abandon(s->transaction.engine)) {
		op_finish(s, op, ST_ENDED, NULL);
		return;
	}
	history_add(&s->history, &op->plan.changes, op);
	op_finish(
	    s, op, ST_IO, "the writer was lost; the change may have been made");
	session_end(
	    s, END_FAILED, "the writer was lost in the middle of a write");
}

void
apply_advance(struct session *s)
{
	struct transaction *t = &s->transaction;
	struct op *op, *next;

	if (t->op != NULL && s->peers[PEER_WRITER].chan == NULL)
		give_up(s);
	if (t->op != NULL && s->phase != PHASE_ACTIVE)
		txn_stop(t->engine, "the session has ended");
	if (t->op != NULL)
		txn_advance(t->engine);
	for (op = TAILQ_FIRST(&s->ops);
	     op != NULL && t->op == NULL && s->phase == PHASE_ACTIVE;
	     op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_APPROVED && is_still_wanted(s, op))
			begin(s, op);
	}
}

bool
apply_on_applied(struct session *s, struct delivery *d)
{
	const struct transaction *t = &s->transaction;

	if (t->op == NULL) {
		const struct write_outcome swept = write_outcome_get(&d->in);

		return cursor_end(&d->in) &&
		    prescan_swept(s, d->id, swept.status);
	}
	if (d->id != t->request || !txn_on_reply(t->engine, &d->in))
		return false;
	peer_answered(d->peer);
	return true;
}

/* It rewinds the watchdog, and the end of a session waits for the writer. */
bool
apply_on_hashing(struct session *s, struct delivery *d)
{
	return d->peer->kind == PEER_WRITER && s->transaction.op != NULL &&
	    txn_on_hashing(s->transaction.engine);
}

void
transaction_free(struct transaction *t)
{
	txn_free(t->engine);
	buf_free(&t->intent);
}
