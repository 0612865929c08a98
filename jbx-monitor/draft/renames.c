/*
 * Pairing the files that a draft creates with those that it deletes. A rename
 * is still applied as a creation and a deletion, but is shown and chosen as
 * one.
 */
#include <stdlib.h>

#include "common/policy/path.h"
#include "jbx-monitor/draft/internal.h"

/* The agreement of two sketches whose texts share about half of their lines. */
#define ALIKE ((size_t)SKETCH_SIZE / 3)

static bool
is_new(const struct draft_path *path)
{
	return path->item.class == ITEM_READY && path->item.from == NULL &&
	    path->item.change.before.type == FT_ABSENT &&
	    state_has_content(&path->item.change.after);
}

static bool
is_deleted(const struct draft_path *path)
{
	return path->item.class == ITEM_READY && !path->implied &&
	    path->item.change.after.type == FT_ABSENT &&
	    state_has_content(&path->item.change.before);
}

static void
pair(struct item *item, struct draft_path *old)
{
	item->from = &old->item;
	item->lines_added = 0;
	old->implied = true;
}

static struct span
rename_key(struct buf *key, const struct item *item,
    const struct file_state *state, bool by_name)
{
	key->len = 0;
	buf_put_u8(key, (uint8_t)state->type);
	buf_put_u32(key, state->mode);
	buf_add_span(key, digest_span(&state->hash));
	buf_add_str(key, by_name ? path_name(item->change.path) : "");
	return buf_span(key);
}

/* Pair each new file with a deleted one that had the same content and mode. */
static void
pair_same(const struct changeset_private *p, bool by_name)
{
	/* One more than the index of the next deleted file with its key. */
	autofree uint64_t *alike = xcalloc(p->count, sizeof(*alike));
	autobuf struct buf key = { 0 };
	struct strmap deleted = { 0 };
	uint64_t first;

	for (size_t i = p->count; i-- > 0;) {
		const struct draft_path *path = p->paths[i];
		const struct change *change = &path->item.change;

		if (!is_deleted(path) || (!by_name && path->item.old_size == 0))
			continue;
		strmap_get(&deleted,
		    rename_key(&key, &path->item, &change->before, by_name),
		    &alike[i]);
		strmap_put(&deleted, buf_span(&key), i + 1);
	}
	for (size_t i = 0; deleted.count > 0 && i < p->count; i++) {
		struct item *item = &p->paths[i]->item;

		if (!is_new(p->paths[i]) ||
		    !strmap_get(&deleted,
			rename_key(&key, item, &item->change.after, by_name),
			&first) ||
		    first == 0)
			continue;
		pair(item, p->paths[first - 1]);
		strmap_put(&deleted, buf_span(&key), alike[first - 1]);
	}
	strmap_free(&deleted);
}

static struct span
sketch_key(struct buf *key, const struct sketch *sketch, size_t i)
{
	key->len = 0;
	buf_put_u8(key, (uint8_t)i);
	buf_put_u32(key, sketch->least[i]);
	return buf_span(key);
}

/* Keeping its name counts for a file, as a licence at the top misleads. */
static size_t
likeness(const struct draft_path *old, const struct draft_path *new)
{
	size_t agreed = 0;

	for (size_t i = 0; i < SKETCH_SIZE; i++)
		agreed += old->sketch.least[i] == new->sketch.least[i];
	if (strcmp(path_name(old->item.change.path),
		path_name(new->item.change.path)) == 0)
		agreed += ALIKE / 2;
	return agreed;
}

static bool
has_sketch(const struct draft_path *path, const struct file_state *side)
{
	return side->type == FT_FILE && path->sketch.least[0] != 0;
}

/*
 * Pair each new file with the most similar deleted one, if that reaches
 * `least`. Each value of its sketch offers one candidate, so the work stays
 * linear.
 */
static void
pair_similar(const struct changeset_private *p, size_t least)
{
	autobuf struct buf key = { 0 };
	struct strmap deleted = { 0 };

	for (size_t i = 0; i < p->count && deleted.count < LIMIT_DRAFT_ENTRIES;
	     i++) {
		const struct draft_path *old = p->paths[i];

		if (!is_deleted(old) ||
		    !has_sketch(old, &old->item.change.before))
			continue;
		for (size_t j = 0; j < SKETCH_SIZE; j++)
			strmap_put(
			    &deleted, sketch_key(&key, &old->sketch, j), i);
	}
	for (size_t i = 0; deleted.count > 0 && i < p->count; i++) {
		struct draft_path *new = p->paths[i], *best = NULL;
		size_t needed = least;
		uint64_t index;

		if (!is_new(new) || !has_sketch(new, &new->item.change.after))
			continue;
		for (size_t j = 0; j < SKETCH_SIZE; j++) {
			if (!strmap_get(&deleted,
				sketch_key(&key, &new->sketch, j), &index) ||
			    !is_deleted(p->paths[index]) ||
			    likeness(p->paths[index], new) < needed)
				continue;
			best = p->paths[index];
			needed = likeness(best, new) + 1;
		}
		if (best == NULL)
			continue;
		pair(&new->item, best);
		new->item.edited = true;
	}
	strmap_free(&deleted);
}

/* The surest pairs come first, lest a weaker one take their deleted file. */
void
find_renames(struct changeset *set)
{
	pair_same(set->private, true);
	pair_same(set->private, false);
	pair_similar(set->private, 2 * ALIKE);
	pair_similar(set->private, ALIKE + 1);
}
