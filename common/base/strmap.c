#include "common/base/strmap.h"

#include <sys/auxv.h>

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

struct strmap_slot {
	uint8_t *key; /* NULL in a free slot */
	size_t len;
	size_t hash;
	uint64_t value;
};

void
strlist_add(struct strlist *list, const char *s)
{
	list->items = xgrow(list->items, list->count + 1, &list->capacity,
	    sizeof(*list->items));
	list->items[list->count++] = xstrdup(s);
	list->items[list->count] = NULL;
}

void
strlist_add_all(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		strlist_add(list, more->items[i]);
}

void
strlist_remove(struct strlist *list, const char *s)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		char *item = list->items[i];

		list->items[i] = NULL;
		if (strcmp(item, s) == 0)
			free(item);
		else
			list->items[kept++] = item;
	}
	list->count = kept;
}

void
strlist_printf(struct strlist *list, const char *fmt, ...)
{
	autobuf struct buf text = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	strlist_add(list, buf_cstr(&text));
}

void
strlist_add_missing(struct strlist *to, const struct strlist *from)
{
	struct strmap present = { 0 };

	for (size_t i = 0; i < to->count; i++)
		strmap_put(&present, span_of(to->items[i]), true);
	for (size_t i = 0; i < from->count; i++)
		if (strmap_put(&present, span_of(from->items[i]), true))
			strlist_add(to, from->items[i]);
	strmap_free(&present);
}

bool
strlist_has(const struct strlist *list, const char *s)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], s) == 0)
			return true;
	return false;
}

static int
compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void
strlist_sort(struct strlist *list)
{
	if (list->count > 1)
		qsort(list->items, list->count, sizeof(*list->items),
		    compare_strings);
}

static int
compare_start(const void *key, const void *item)
{
	const struct span *start = key;

	return strncmp(
	    (const char *)start->data, *(char *const *)item, start->len);
}

const char *
strlist_find_start(const struct strlist *sorted, struct span start)
{
	char *const *item = sorted->count == 0 ?
	    NULL :
	    bsearch(&start, sorted->items, sorted->count,
		sizeof(*sorted->items), compare_start);

	return item != NULL ? *item : NULL;
}

void
strlist_free(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}

uint64_t
span_hash(struct span key)
{
	/* The kernel's 16 random bytes: there without a system call. */
	const uint8_t *secret = (const uint8_t *)getauxval(AT_RANDOM);
	uint64_t hash;

	crypto_shorthash((uint8_t *)&hash, key.data, key.len, secret);
	return hash;
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct strmap_slot *
probe(const struct strmap *map, struct span key, size_t hash)
{
	for (size_t i = hash;; i++) {
		struct strmap_slot *slot = &map->slots[i & (map->capacity - 1)];

		if (slot->key == NULL ||
		    (slot->hash == hash &&
			span_equal(SPAN(slot->key, slot->len), key)))
			return slot;
	}
}

static void
place(struct strmap *map, struct strmap_slot slot)
{
	*probe(map, SPAN(slot.key, slot.len), slot.hash) = slot;
}

static void
grow(struct strmap *map)
{
	autofree struct strmap_slot *old = map->slots;
	const size_t old_capacity = map->capacity;

	map->capacity = old_capacity > 0 ? old_capacity * 2 : 16;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].key != NULL)
			place(map, old[i]);
}

bool
strmap_put(struct strmap *map, struct span key, uint64_t value)
{
	const size_t hash = (size_t)span_hash(key);
	struct strmap_slot *slot;

	if (map->count >= map->capacity / 4 * 3)
		grow(map);
	slot = probe(map, key, hash);
	slot->value = value;
	if (slot->key != NULL)
		return false;
	slot->key = xmalloc(key.len);
	if (key.len > 0)
		memcpy(slot->key, key.data, key.len);
	slot->len = key.len;
	slot->hash = hash;
	map->count++;
	return true;
}

bool
strmap_get(const struct strmap *map, struct span key, uint64_t *value)
{
	const struct strmap_slot *slot;

	if (map->count == 0)
		return false;
	slot = probe(map, key, (size_t)span_hash(key));
	if (slot->key != NULL && value != NULL)
		*value = slot->value;
	return slot->key != NULL;
}

void
strmap_remove(struct strmap *map, struct span key)
{
	struct strmap_slot *slot;

	if (map->count == 0)
		return;
	slot = probe(map, key, (size_t)span_hash(key));
	if (slot->key == NULL)
		return;
	free(slot->key);
	slot->key = NULL;
	map->count--;

	/* The keys after the gap may have probed past it: place them anew. */
	for (size_t i = (size_t)(slot - map->slots) + 1;; i++) {
		struct strmap_slot *next = &map->slots[i & (map->capacity - 1)];
		const struct strmap_slot moved = *next;

		if (moved.key == NULL)
			return;
		next->key = NULL;
		place(map, moved);
	}
}

void
strmap_free(struct strmap *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free(map->slots[i].key);
	free(map->slots);
	*map = (struct strmap){ 0 };
}
