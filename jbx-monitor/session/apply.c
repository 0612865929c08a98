#include "jbx-monitor/session/apply.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/audit/syncer.h"
#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

static void
on_store_synced(void *arg, int error)
{
	struct session *s = arg;

	if (error != 0)
		session_fail(s, "cannot save the old contents in %s: %s",
		    s->dir.path, strerror(error));
	session_advance(s);
}

struct store *
apply_store(struct session *s)
{
	struct transaction *t = &s->transaction;
	struct error error;

	if (t->store != NULL)
		return t->store;
	if ((t->store = store_open(&s->dir, true, &error)) == NULL)
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
	else
		t->store_syncer =
		    syncer_new(s->base, store_fd(t->store), on_store_synced, s);
	return t->store;
}

static void
finish(struct session *s, enum status status, const char *detail)
{
	struct transaction *t = &s->transaction;
	struct op *op = t->op;

	t->op = NULL;
	history_add(&s->history, &t->applied, op->origin == ORIGIN_UNDO);
	if (op->origin == ORIGIN_UNDO)
		history_undone(s, op, &t->applied, status);
	op->applied = &t->applied;
	op_finish(s, op, status, detail);
	changes_free(&t->applied);
}

/* Have both sides of every change in the store. Returns false if it ended. */
static bool
prepare(struct session *s, struct op *op)
{
	struct store *store = apply_store(s);
	enum status status;
	struct error error;

	if (op->origin == ORIGIN_UNDO) {
		if (store != NULL && history_plan_undo(s, op))
			return true;
		op_free(s, op);
		return false;
	}
	/* Something may have been hidden while it waited. */
	if ((status = plan_permitted(&op->plan, s->policy)) != ST_OK) {
		op_finish(s, op, status, NULL);
		return false;
	}
	if (store != NULL && store_save(store, &op->plan.changes, &error))
		return true;
	status = status_from_errno(errno) == ST_NO_SPACE ? ST_NO_SPACE : ST_IO;
	if (store != NULL)
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
	op_finish(s, op, status,
	    "the old content could not be saved, so nothing was changed");
	return false;
}

/* The writer's first sync can run beside ours. */
static void
stage_first_change(struct session *s)
{
	autofree char *temporary = temporary_name(s->dir.id);
	autobuf struct buf out = { 0 };

	order_put(&out, temporary, &s->transaction.op->plan.changes.items[0]);
	peer_send(&s->peers[PEER_WRITER], MSG_STAGE, 0, &out);
}

static void
begin(struct session *s, struct op *op)
{
	struct transaction *t = &s->transaction;

	if (!prepare(s, op))
		return;
	t->store_ticket = syncer_request(t->store_syncer);
	if (!journal_intent(s, op))
		return;
	t->log_ticket = syncer_request(s->log.syncer);
	history_begin(&s->history, &op->call);
	t->op = op;
	t->next = 0;
	t->failure = ST_OK;
	op_set_stage(op, STAGE_AT_WRITER);

	/* Before the reader can meet it and take it for the buyer's. */
	for (size_t i = 0; op->secret && i < op->plan.changes.count; i++)
		if (op->plan.changes.items[i].after.type == FT_FILE)
			session_trust(s, &op->plan.changes.items[i].after.hash);
	stage_first_change(s);
}

/* Send the next change or, after a failure, take back the last one made. */
static void
send_change(struct session *s)
{
	struct transaction *t = &s->transaction;
	autofree char *temporary = temporary_name(s->dir.id);
	const struct change change = t->failure == ST_OK ?
	    t->op->plan.changes.items[t->next] :
	    change_inverse(&t->applied.items[t->applied.count - 1]);
	autobuf struct buf out = { 0 };

	order_put(&out, temporary, &change);
	t->request = peer_request(&s->peers[PEER_WRITER], MSG_APPLY, &out);
}

static void
proceed(struct session *s)
{
	struct transaction *t = &s->transaction;
	struct peer *writer = &s->peers[PEER_WRITER];
	struct op *op = t->op;

	if (writer->chan == NULL) {
		/* Its intent is left open, for `jailbox undo` to settle. */
		t->op = NULL;
		t->request = 0;
		history_add(
		    &s->history, &op->plan.changes, op->origin == ORIGIN_UNDO);
		op_finish(s, op, ST_IO,
		    "the writer was lost; the change may have been made");
		session_end(s, END_FAILED,
		    "the writer was lost in the middle of a write");
	} else if (t->request != 0) {
		return;
	} else if (s->phase != PHASE_ACTIVE) {
		t->discarding = true;
		t->request = peer_request(writer, MSG_DISCARD, NULL);
	} else if (syncer_reached(t->store_syncer, t->store_ticket) &&
	    syncer_reached(s->log.syncer, t->log_ticket)) {
		t->request = peer_request(writer, MSG_COMMIT, NULL);
	}
}

void
apply_advance(struct session *s)
{
	struct transaction *t = &s->transaction;
	struct op *op, *next;

	if (t->op != NULL)
		proceed(s);
	for (op = TAILQ_FIRST(&s->ops);
	     op != NULL && t->op == NULL && s->phase == PHASE_ACTIVE;
	     op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_APPROVED)
			begin(s, op);
	}
}

/* Take the writer's word on the next change. Returns true if more is to do. */
static bool
step_forward(struct session *s, enum status status, const char *detail)
{
	struct transaction *t = &s->transaction;
	const struct changes *plan = &t->op->plan.changes;
	const struct change *change = &plan->items[t->next++];

	if (status == ST_OK) {
		changes_add(&t->applied, change);
		if (detail[0] != '\0')
			console_notice(s->console, NOTICE_WARNING, "%s: %s",
			    change->path, detail);
	} else if (status != ST_EXISTS || change->after.type != FT_DIRECTORY) {
		/* Otherwise another write has made the same directory. */
		t->failure = status;
		if (plan->count > 1 || t->op->origin == ORIGIN_UNDO)
			fail(&t->why, "at %.400s%s%.400s", change->path,
			    detail[0] != '\0' ? ": " : "", detail);
		else
			fail(&t->why, "%s", detail);

		/* Undo keeps what it has put back. */
		return t->applied.count > 0 && t->op->origin == ORIGIN_AGENT;
	}
	return t->next < plan->count;
}

/* The same for a change being taken back, so that a write is whole or absent.
 */
static bool
step_back(struct transaction *t, enum status status)
{
	if (status != ST_OK) {
		fail(&t->why,
		    "%zu of its steps were made and could not be taken back",
		    t->applied.count);
		return false;
	}
	changes_drop_last(&t->applied);
	return t->applied.count > 0;
}

bool
apply_on_applied(struct session *s, struct delivery *d)
{
	struct transaction *t = &s->transaction;
	const enum status status = cursor_enum(&d->in, ST_COUNT);
	const char *detail = cursor_string(&d->in, LIMIT_NOTE);

	if (!cursor_end(&d->in))
		return false;
	if (t->request == 0 || d->id != t->request)
		return prescan_swept(s, d->id, status);
	peer_answered(d->peer);
	t->request = 0;
	if (t->discarding)
		finish(s, ST_ENDED, NULL);
	else if (t->failure == ST_OK ? step_forward(s, status, detail) :
				       step_back(t, status))
		send_change(s);
	else
		finish(s, t->failure, t->why.text);
	return true;
}

void
transaction_free(struct transaction *t)
{
	syncer_free(t->store_syncer);
	if (t->store != NULL)
		store_close(t->store);
	changes_free(&t->applied);
}
