#include "jbx-monitor/session/compare.h"

#include "common/base/limits.h"
#include "jbx-monitor/session/session.h"

/* The contents and comparisons that `diff` holds at once. */
#define LIMIT_DIFF_BYTES MIB(64)

static bool
load(struct session *s, struct file_state *state, struct buf *content)
{
	const struct store *store = apply_store(s);
	struct error error;

	if (!state_has_content(state))
		return true;
	if (store == NULL)
		return false;
	if (!store_load(store, &state->hash, content, &error)) {
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
		return false;
	}
	state->content = buf_span(content);
	s->comparing.net_bytes += content->len;
	return content->len <= LIMIT_FILE;
}

bool
compare_step(struct session *s, struct comparisons *list)
{
	struct comparing *c = &s->comparing;

	for (; list->done < list->changes.count; list->done++) {
		struct change *change = &list->changes.items[list->done];
		struct comparison *item = &list->items[list->done];
		autobuf struct buf out = { 0 };

		if ((!state_has_content(&change->before) &&
			!state_has_content(&change->after)) ||
		    (change->from != NULL && !list->moved_text))
			continue;
		if (c->request != 0)
			return false;
		if (list == c->net &&
		    (c->net_bytes >= LIMIT_DIFF_BYTES ||
			!load(s, &change->before, &item->old.loaded) ||
			!load(s, &change->after, &item->new.loaded)))
			break;
		buf_put_bytes(&out, change->before.content);
		buf_put_bytes(&out, change->after.content);
		c->request =
		    peer_request(&s->peers[PEER_DIFFER], MSG_COMPARE, &out);
		c->list = list;
		return false;
	}
	return true;
}

/* Finish with the differ's reply, or go on checking it in the next turn. */
static void
check_later_or_finish(struct session *s)
{
	struct comparing *c = &s->comparing;
	struct comparisons *list = c->list;

	c->checking =
	    list != NULL && !comparison_is_checked(&list->items[list->done]);
	if (c->checking) {
		session_next_turn(s);
		return;
	}
	if (list != NULL)
		list->done++;
	c->request = 0;
	c->list = NULL;
}

void
compare_check_more(struct session *s)
{
	struct comparisons *list = s->comparing.list;

	if (!s->comparing.checking)
		return;
	if (list == NULL || comparison_check_more(&list->items[list->done])) {
		check_later_or_finish(s);
		return;
	}
	s->comparing.checking = false;
	peer_violation(&s->peers[PEER_DIFFER], "a bad MSG_COMPARED");
}

bool
compare_on_compared(struct session *s, struct delivery *d)
{
	struct comparing *c = &s->comparing;
	struct comparisons *list = c->list;

	if (c->request == 0 || d->id != c->request || c->checking)
		return false;
	peer_answered(d->peer);
	if (list != NULL && list == c->net)
		c->net_bytes += d->body->len;
	if (list != NULL &&
	    !comparison_take(&list->items[list->done],
		&list->changes.items[list->done], d->body))
		return false;
	check_later_or_finish(s);
	return true;
}

void
compare_drop(struct session *s, struct comparisons **list)
{
	if (s->comparing.list == *list)
		s->comparing.list = NULL;
	if (*list != NULL)
		comparisons_free(*list);
	*list = NULL;
}

void
compare_show(struct session *s, const struct changes *net, bool stat)
{
	compare_drop(s, &s->comparing.net);
	s->comparing.net = comparisons_new(net, false);
	s->comparing.net_bytes = 0;
	s->comparing.stat = stat;
}

bool
compare_advance(struct session *s)
{
	struct comparisons *net = s->comparing.net;

	if (net != NULL && compare_step(s, net)) {
		s->comparing.net = NULL;
		console_changes(s->console, net, s->comparing.stat);
	}
	return s->comparing.net == NULL;
}
