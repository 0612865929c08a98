#include "jbx-monitor/session/history.h"

#include <stdlib.h>

#include "common/policy/path.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"
#include "jbx-monitor/undo/report.h"

static bool
touches(const struct changes *write, const char *path)
{
	for (size_t i = 0; i < write->count; i++)
		if (path_within(write->items[i].path, path) ||
		    (write->items[i].from != NULL &&
			path_within(write->items[i].from, path)))
			return true;
	return false;
}

/* The write that the undo `op` takes back, or NULL. */
static struct changes *
write_to_undo(const struct history *history, const struct op *op)
{
	for (size_t i = history->count; i > 0; i--)
		if (op->undo_under == NULL ||
		    touches(&history->writes[i - 1], op->undo_under))
			return &history->writes[i - 1];
	return NULL;
}

void
history_add(
    struct history *history, const struct changes *applied, const struct op *op)
{
	const bool undo = op->origin == ORIGIN_UNDO;
	struct changes *undone = undo ? write_to_undo(history, op) : NULL;
	struct changes kept = { 0 };

	for (size_t i = 0; i < applied->count; i++) {
		struct change change = applied->items[i];

		change.before.content = change.after.content =
		    (struct span){ 0 };
		net_changes_add(&history->effect, &change);
		if (!undo)
			changes_add(&kept, &change);
	}
	if (undone != NULL) {
		changes_free(undone);
		memmove(undone, undone + 1,
		    (size_t)(history->writes + --history->count - undone) *
			sizeof(*undone));
	}
	if (kept.count == 0)
		return;

	/* There may be a million of these, and most have one change. */
	kept.items = xreallocarray(kept.items, kept.count, sizeof(*kept.items));
	kept.capacity = kept.count;
	history->writes = xgrow(
	    history->writes, history->count, &history->capacity, sizeof(kept));
	history->writes[history->count++] = kept;
}

void
history_begin(struct history *history, const struct call *call)
{
	static const struct digest local;

	if (!digest_equal(&call->key, &local))
		strmap_put(&history->begun, digest_span(&call->key), 0);
}

bool
history_has_begun(const struct history *history, const struct call *call)
{
	return strmap_get(&history->begun, digest_span(&call->key), NULL);
}

void
history_free(struct history *history)
{
	strmap_free(&history->begun);
	for (size_t i = 0; i < history->count; i++)
		changes_free(&history->writes[i]);
	free(history->writes);
	net_changes_free(&history->effect);
}

size_t
history_changed(const struct history *history)
{
	struct changes net = { 0 };
	size_t count;

	net_changes_list(&history->effect, &net);
	count = net.count;
	changes_free(&net);
	return count;
}

bool
history_plan_undo(struct session *s, struct op *op)
{
	const struct changes *last = write_to_undo(&s->history, op);

	if (last == NULL) {
		console_notice(s->console, NOTICE_INFO,
		    "There is no write to undo%s.",
		    op->undo_under != NULL ? " there" : "");
		return false;
	}
	for (size_t i = last->count; i > 0; i--) {
		const struct change inverse =
		    change_inverse(&last->items[i - 1]);

		changes_add(&op->plan.changes, &inverse);
	}
	op->result.path = op->plan.changes.items[0].path;
	return true;
}

void
history_undone(
    struct session *s, const struct op *op, const struct txn_report *report)
{
	journal_undo(s, op->result.path, report->status, report->applied);
	/* A directory that the write made may hold later writes by now. */
	if (report->status == ST_OK ||
	    (op->undo_under != NULL && report->status == ST_NOT_EMPTY &&
		report->applied->count > 0))
		console_notice(s->console, NOTICE_INFO,
		    "Undone: the last write to %s.%s", op->result.path,
		    op->undo_under != NULL &&
			    write_to_undo(&s->history, op) != NULL ?
			" The same command takes back an earlier one." :
			"");
	else
		console_notice(s->console, NOTICE_WARNING,
		    "Left %s alone: %s. Another "
		    "undo takes back the write before that one.",
		    report->failed_path != NULL ? report->failed_path :
						  op->result.path,
		    status_text(report->status));
	for (size_t i = 0; i < report->applied->count; i++) {
		const struct change *change = &report->applied->items[i];

		if (change->from == NULL && change->after.other_owner)
			console_notice(s->console, NOTICE_WARNING,
			    "%s is back, " UNDO_OWNER_REMARK ".", change->path);
	}
}

void
history_show(struct session *s, const char *path, bool stat)
{
	struct changes net = { 0 }, under = { 0 };

	net_changes_list(&s->history.effect, &net);
	for (size_t i = 0; i < net.count; i++)
		if (path_within(net.items[i].path, path))
			changes_add(&under, &net.items[i]);
	if (under.count == 0 && net.count > 0)
		console_notice(s->console, NOTICE_INFO,
		    "Nothing has changed under %s.", path);
	else
		compare_show(s, &under, stat);
	changes_free(&under);
	changes_free(&net);
}
