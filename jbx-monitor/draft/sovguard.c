/* SovGuard's second opinion on what a draft adds, as on a session's writes. */
#include <sys/param.h>

#include "common/base/log.h"
#include "jbx-monitor/draft/internal.h"

struct verdict {
	enum sovguard_outcome outcome;
	uint8_t score;
	const char *detail; /* points into the reply */
};

bool
sovguard_spawn(struct changeset *set, struct error *error)
{
	struct changeset_private *p = set->private;

	return settings_resolve(&p->sovguard_settings, error) &&
	    (p->sovguard_settings.key == NULL ||
		spawn_relayc(&p->sovguard.child, &set->project,
		    (const char *const[]){ "sovguard", NULL }, NULL, 0, error));
}

/* `body` is replaced by the reply. A client that is lost is unavailable. */
static struct verdict
ask(struct worker *client, enum msg_type type, struct buf *body,
    struct span tail)
{
	struct verdict verdict;
	struct cursor in;

	worker_send(client, type, true, body, tail);
	in = worker_receive(client, MSG_SOVGUARD_VERDICT, body);
	verdict.outcome = cursor_enum(&in, SOVGUARD_OUTCOME_COUNT);
	verdict.score = cursor_enum(&in, SCORE_MAX + 1);
	verdict.detail = cursor_string(&in, LIMIT_NOTE);
	if ((client->lost = !cursor_end(&in)))
		return (struct verdict){ SOVGUARD_UNAVAILABLE, 0,
			"its client was lost" };
	return verdict;
}

static void
take_verdict(struct item *item, const struct verdict *verdict)
{
	if (verdict->outcome != SOVGUARD_OK) {
		item->unscanned = true;
		item_note(
		    item, "SovGuard could not scan it (%s)", verdict->detail);
		item_needs_answer(item, ST_NO_CONSOLE);
		return;
	}
	item->score = MAX(item->score, verdict->score);
	if (verdict->score >= SCORE_WARN)
		item_note(item, "SovGuard: %s",
		    verdict->detail[0] != '\0' ? verdict->detail : "flagged");
	if (verdict->score >= SCORE_BLOCK)
		item_needs_answer(item, ST_DANGEROUS);
}

static bool
scan_item(struct changeset *set, struct item *item, struct error *error)
{
	const struct change *change = &item->change;
	autobuf struct buf added = { 0 }, body = { 0 };
	struct verdict verdict = { SOVGUARD_UNAVAILABLE, 0,
		"it is over 10 MiB" };

	if ((item->class != ITEM_READY && item->class != ITEM_RISKY) ||
	    item_is_mere_rename(item) || change->after.type != FT_FILE ||
	    !change_writes_content(change))
		return true;

	/* New lines can repeat the secrets of a file that the user allowed. */
	if (item_origin(item)->change.before.type == FT_FILE &&
	    policy_allows(set->policy, item_origin(item)->change.path)) {
		verdict.detail = "a file that you allowed is not sent";
	} else if (MAX(item->old_size, item->new_size) <= LIMIT_FILE) {
		if (!contents_render(
			set, item, RENDER_ADDITIONS, &added, error))
			return false;
		if (added.len == 0)
			return true;
		buf_put_string(&body, change->path);
		buf_put_u8(&body, true); /* a write */
		buf_put_u8(&body, item->hazard != HAZARD_NONE);
		buf_put_length(&body, added.len);
		verdict = ask(&set->private->sovguard, MSG_SOVGUARD_SCAN, &body,
		    buf_span(&added));
	}
	take_verdict(item, &verdict);
	return true;
}

bool
changeset_consult(struct changeset *set, struct error *error)
{
	struct changeset_private *p = set->private;
	const struct settings *settings = &p->sovguard_settings;
	autobuf struct buf body = { 0 };
	struct verdict verdict;

	if (settings->key == NULL || p->consulted)
		return true;
	if (!child_await(&p->sovguard.child, error))
		return false;
	buf_put_string(&body, settings->url);
	buf_put_string(&body, settings->key);
	buf_put_string(&body, settings->encryption_key);
	verdict = ask(&p->sovguard, MSG_SOVGUARD_START, &body, SPAN("", 0));
	if (verdict.outcome == SOVGUARD_KEY_REFUSED)
		return fail(error, "%s", verdict.detail);
	for (size_t i = 0; i < set->count; i++)
		if (!scan_item(set, set->items[i], error))
			return false;
	return p->consulted = true;
}
