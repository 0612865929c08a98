#include "jbx-monitor/session/lookup.h"

#include <stdlib.h>

#include "jbx-monitor/session/session.h"

struct lookup {
	uint32_t request;
	char *path;
	lookup_handler *handler;
};

void
lookup(struct session *s, const char *path, uint64_t largest,
    lookup_handler *handler)
{
	struct lookups *l = &s->lookups;
	autobuf struct buf out = { 0 };

	buf_put_string(&out, path);
	buf_put_u64(&out, largest);
	l->items = xgrow(l->items, l->count, &l->capacity, sizeof(*l->items));
	l->items[l->count++] = (struct lookup){
		peer_request(&s->peers[PEER_READER], MSG_INSPECT, &out),
		xstrdup(path), handler
	};
}

/* The reader answers these in the order in which they were sent. */
bool
lookup_on_inspected(struct session *s, struct delivery *d)
{
	const enum status status = cursor_enum(&d->in, ST_COUNT);
	const struct file_state found = state_get(&d->in);
	struct lookups *l = &s->lookups;
	struct lookup first;

	if (!cursor_end(&d->in) || l->count == 0 || d->id != l->items->request)
		return false;
	peer_answered(d->peer);
	first = *l->items;
	memmove(l->items, l->items + 1, --l->count * sizeof(first));
	first.handler(s, first.path, status == ST_OK ? &found : NULL);
	free(first.path);
	return true;
}

void
lookups_free(struct lookups *lookups)
{
	for (size_t i = 0; i < lookups->count; i++)
		free(lookups->items[i].path);
	free(lookups->items);
}
