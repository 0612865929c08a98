#include "jbx-monitor/session/history.h"

#include <stdlib.h>

#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

void
history_add(struct history *history, const struct changes *applied, bool undo)
{
	struct changes kept = { 0 };

	for (size_t i = 0; i < applied->count; i++) {
		struct change change = applied->items[i];

		change.before.content = change.after.content =
		    (struct span){ 0 };
		net_changes_add(&history->effect, &change);
		if (!undo)
			changes_add(&kept, &change);
	}
	if (undo && history->count > 0)
		changes_free(&history->writes[--history->count]);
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

static bool
load_content(struct session *s, struct file_state *state, struct buf *content)
{
	struct error error;

	if (state->type != FT_FILE)
		return true;
	if (!store_load(s->transaction.store, &state->hash, content, &error)) {
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
		return false;
	}
	state->content = buf_span(content);
	return true;
}

bool
history_plan_undo(struct session *s, struct op *op)
{
	const struct changes *last;

	if (s->history.count == 0) {
		console_notice(
		    s->console, NOTICE_INFO, "There is no write to undo.");
		return false;
	}
	last = &s->history.writes[s->history.count - 1];
	for (size_t i = last->count; i > 0; i--) {
		struct change inverse = change_inverse(&last->items[i - 1]);

		/* No tool changes the content of more than one file. */
		if (inverse.from == NULL &&
		    !load_content(s, &inverse.after, &op->plan.encoded))
			return false;
		changes_add(&op->plan.changes, &inverse);
	}
	op->result.path = op->plan.changes.items[0].path;
	return true;
}

void
history_undone(struct session *s, const struct op *op,
    const struct changes *applied, enum status status)
{
	journal_undo(s, op->result.path, status, applied);
	if (status == ST_OK)
		console_notice(s->console, NOTICE_INFO,
		    "Undone: the last write to %s.", op->result.path);
	else
		console_notice(s->console, NOTICE_WARNING,
		    "Left %s alone: %s. Another "
		    "undo takes back the write before that one.",
		    op->plan.changes.items[applied->count].path,
		    status_text(status));
}

void
history_show(struct session *s)
{
	struct changes net = { 0 };

	net_changes_list(&s->history.effect, &net);
	compare_show(s, &net);
	changes_free(&net);
}
