/*
 * Sorting a draft's paths into classes by the monitor's own policy and the
 * draft's base. The reader's word can only keep a path from being applied.
 */
#include <sys/stat.h>

#include <stdlib.h>

#include "common/policy/path.h"
#include "jbx-monitor/draft/internal.h"

static const struct {
	const char *why;
	enum status refusal;
} obstacles[EXAMINED_COUNT] = {
	[EXAMINED_HIDDEN] = { "it is hidden", ST_EXCLUDED },
	[EXAMINED_UNREADABLE] = { "it cannot be read; chmod it, with `jailbox box --continue` if it is the draft's",
	    ST_PERMISSION },
	[EXAMINED_TOO_DEEP] = { "what it holds is over 256 directories or 3840 bytes deep",
	    ST_BAD_PATH },
	[EXAMINED_TOO_LARGE] = { "it is larger than 1 GiB", ST_TOO_LARGE },
	[EXAMINED_TOO_MUCH] = { "one run reads at most 8 GiB; name it to apply it",
	    ST_TOO_LARGE },
};

void
item_note(struct item *item, const char *fmt, ...)
{
	struct buf note = { 0 };
	va_list ap;

	if (item->note != NULL)
		buf_printf(&note, "%s; ", item->note);
	va_start(ap, fmt);
	buf_vprintf(&note, fmt, ap);
	va_end(ap);
	free(item->note);
	item->note = xstrdup(buf_cstr(&note));
	buf_free(&note);
}

static bool
refuse(struct draft_path *path, enum item_class class, enum status refusal,
    const char *why)
{
	path->item.class = class;
	path->refusal = refusal;
	if (why != NULL)
		item_note(&path->item, "%s", why);
	return true;
}

const char *
why_hidden(const struct changeset *set, const char *path, bool directory)
{
	const enum reason reason = policy_hides(set->policy, path, directory);

	if (reason != REASON_NONE)
		return reason_text(reason);
	return draft_masks(&set->draft, path) ? "masked in the box" : NULL;
}

static bool
is_unchanged(const struct changeset *set, const struct draft_path *path)
{
	const struct item *item = &path->item;
	const struct change *change = &item->change;
	const char *original;

	if (path->examined == EXAMINED_WHOLLY &&
	    state_equal(&change->before, &change->after))
		return true;
	if (path->examined == EXAMINED_REPOSITORY ||
	    (path->examined != EXAMINED_WHOLLY && item->changes == 0))
		return true;
	if (change->after.type != FT_FILE ||
	    !draft_masks(&set->draft, change->path))
		return false;

	/* A stand-in that is still in its own place. */
	original = draft_stand_in(&set->draft, &change->after.hash);
	return (original != NULL && strcmp(original, change->path) == 0) ||
	    (path->blank && item->new_size == item->old_size);
}

static bool
refuse_by_policy(const struct changeset *set, struct draft_path *path,
    const struct file_state *side)
{
	const char *name = path->item.change.path;
	const bool directory = side->type == FT_DIRECTORY;
	const char *reason;
	enum status status;

	if (side->type == FT_ABSENT)
		return false;
	status = policy_may_write(set->policy, name, directory, path->entered);
	if (status == ST_OK && !path->in_git && !draft_masks(&set->draft, name))
		return false;
	path->hidden = true;
	reason = path->in_git ? reason_text(REASON_GIT) :
				why_hidden(set, name, directory);
	if (reason == NULL)
		return refuse(path, ITEM_NEVER, status,
		    "it is one of Jailbox's own files, which only you may change");
	refuse(path, ITEM_NEVER, ST_EXCLUDED, NULL);
	item_note(&path->item, "hidden: %s", reason);
	return true;
}

static bool
is_set_id(const struct file_state *state)
{
	return state->mode &
	    (state->type == FT_DIRECTORY ? S_ISUID : S_ISUID | S_ISGID);
}

static bool
refuse_by_kind(struct draft_path *path)
{
	const struct change *change = &path->item.change;

	if (obstacles[path->examined].why != NULL) {
		path->hidden = true;
		return refuse(path, ITEM_NEVER,
		    obstacles[path->examined].refusal,
		    obstacles[path->examined].why);
	}
	if (change->before.type == FT_OTHER || change->after.type == FT_OTHER)
		return refuse(path, ITEM_NEVER, ST_SPECIAL,
		    "it is a FIFO, socket or device");
	return (is_set_id(&change->after) ||
		   (is_set_id(&change->before) &&
		       change->after.type == change->before.type)) &&
	    refuse(path, ITEM_NEVER, ST_PERMISSION,
		"it is set-user-ID or set-group-ID");
}

static void
judge_by_base(const struct changeset *set, struct draft_path *path)
{
	const struct base *base = &set->private->base;
	const struct change *change = &path->item.change;
	const char *why = "you have changed it since the draft began";

	if (base_has(base, change->path, path->stamp) ||
	    base_has(base, change->path, stamp_of_state(&change->before)) ||
	    set->private->request.overwrite)
		return;

	/* The box has only copied it up, and the one change is the user's. */
	if (change->before.type == change->after.type &&
	    base_has(base, change->path, stamp_of_state(&change->after))) {
		path->item.class = ITEM_UNCHANGED;
		return;
	}
	if (change->before.type == FT_ABSENT)
		why = "you have deleted it since the draft began";
	else if (base_has(base, change->path,
		     stamp_of_state(&(struct file_state){ FT_ABSENT })))
		why = "you have made it since the draft began";
	refuse(path, ITEM_CONFLICT, ST_CONFLICT, why);
}

/* What is new in a directory that cannot be made shares its fate. */
static void
inherit_obstacle(struct draft_path *path)
{
	const struct draft_path *parent = path->parent;

	if (parent == NULL || parent->item.class > ITEM_CONFLICT ||
	    parent->item.change.before.type == FT_DIRECTORY)
		return;
	path->item.class = parent->item.class;
	path->refusal = parent->refusal;
	item_note(&path->item, "its directory cannot be made");
}

static void
classify(const struct changeset *set, struct draft_path *path)
{
	struct item *item = &path->item;
	struct change *change = &item->change;

	path->in_git = (path->parent != NULL && path->parent->in_git) ||
	    policy_hides_name(set->policy, path_name(change->path)) ==
		REASON_GIT;

	/* A directory keeps this bit, or takes it from its parent. */
	if (change->after.type == FT_DIRECTORY)
		change->after.mode = (change->after.mode & ~(uint32_t)S_ISGID) |
		    (change->before.type == FT_DIRECTORY ?
			    change->before.mode & S_ISGID :
			    0);
	if (is_unchanged(set, path)) {
		item->class = ITEM_UNCHANGED;
	} else if (path->examined == EXAMINED_UNNAMED) {
		item->class = ITEM_UNNAMED;
	} else if (path->examined == EXAMINED_IGNORED) {
		item->class = ITEM_IGNORED;
	} else if (!refuse_by_policy(set, path, &change->before) &&
	    !refuse_by_policy(set, path, &change->after) &&
	    !refuse_by_kind(path)) {
		item->class = ITEM_READY;
		judge_by_base(set, path);
		if (item->class == ITEM_READY)
			inherit_obstacle(path);
	}
	if (path->examined == EXAMINED_WHOLLY || item->changes == 0) {
		item->changes = 1;
		item->deletions = change->after.type == FT_ABSENT;
	}
	item->deletions +=
	    item->deletions == 0 && change->after.type == FT_ABSENT;
}

/* What a file keeps when it is moved: its name, its size or its directory. */
static void
blank_key(struct buf *key, const struct item *item, uint64_t size, size_t trait)
{
	const char *path = item->change.path, *name = path_name(path);

	key->len = 0;
	buf_put_u8(key, (uint8_t)trait);
	if (trait == 0)
		buf_add_str(key, name);
	else if (size > 0 && trait == 1)
		buf_put_u64(key, size);
	else
		buf_add(key, path, (size_t)(name - path));
}

/*
 * A stand-in is known by its hash. One that is blank has none, and is known by
 * its likeness to a masked file that the draft deletes.
 */
static void
refuse_stand_ins(const struct changeset *set)
{
	const struct changeset_private *p = set->private;
	autobuf struct buf key = { 0 };
	struct strmap gone = { 0 };

	for (size_t i = 0; i < p->count; i++) {
		const struct item *item = &p->paths[i]->item;

		if (item->change.after.type != FT_ABSENT ||
		    item->change.before.type != FT_FILE ||
		    !draft_masks(&set->draft, item->change.path))
			continue;
		for (size_t trait = 0; trait < 3; trait++) {
			blank_key(&key, item, item->old_size, trait);
			strmap_put(&gone, buf_span(&key), i);
		}
	}
	for (size_t i = 0; i < p->count; i++) {
		struct draft_path *path = p->paths[i];
		struct item *item = &path->item;
		const char *original;
		uint64_t index;

		if (item->class > ITEM_READY ||
		    item->change.after.type != FT_FILE)
			continue;
		original =
		    draft_stand_in(&set->draft, &item->change.after.hash);
		for (size_t trait = 0; original == NULL && path->blank &&
		     item->change.before.type == FT_ABSENT && trait < 2;
		     trait++) {
			blank_key(&key, item, item->new_size,
			    trait == 1 && item->new_size == 0 ? 2 : trait);
			if (strmap_get(&gone, buf_span(&key), &index))
				original = p->paths[index]->item.change.path;
		}
		if (original == NULL ||
		    strcmp(original, item->change.path) == 0)
			continue;
		item->class = ITEM_NEVER;
		path->refusal = ST_EXCLUDED;
		item_note(item,
		    "it is the stand-in for %s; if you want the real file here, move or copy it yourself",
		    original);
	}
	strmap_free(&gone);
}

void
classify_paths(struct changeset *set)
{
	const struct changeset_private *p = set->private;

	for (size_t i = 0; i < p->count; i++)
		classify(set, p->paths[i]);
	refuse_stand_ins(set);
	for (size_t i = p->count; i-- > 0;) {
		struct draft_path *path = p->paths[i];
		const struct change *change = &path->item.change;

		path->implied = path->holds_changes &&
		    path->item.class == ITEM_READY &&
		    (change->before.type == FT_ABSENT ||
			change->after.type == FT_ABSENT);
		if (path->parent != NULL)
			path->parent->holds_changes |=
			    path->item.class != ITEM_UNCHANGED;
	}
	find_renames(set);
}

/* Is it, or a directory above it, named? Those are then added to `found`. */
static bool
is_named(const struct changeset *set, const char *path, struct strmap *found)
{
	const struct strmap *named = &set->private->named;
	bool any = named->count == 0 || strmap_get(named, span_of("."), NULL);

	for (const char *end = path; named->count > 0 && *end != '\0';) {
		struct span start;
		uint64_t naming;

		end = strchrnul(end + 1, '/');
		start = SPAN(path, (size_t)(end - path));
		if (strmap_get(named, start, &naming) &&
		    naming == NAMING_ITSELF) {
			strmap_put(found, start, 0);
			any = true;
		}
	}
	return any;
}

/* The loose ignored files of a directory are listed as one. */
static bool
joins_sum(struct draft_path *path, struct draft_path **first)
{
	const struct change *change = &path->item.change;

	if (path->item.class != ITEM_IGNORED ||
	    change->before.type == FT_DIRECTORY ||
	    change->after.type == FT_DIRECTORY)
		return false;
	if (*first == NULL) {
		*first = path;
		return false;
	}
	(*first)->sums_siblings = true;
	(*first)->item.changes += path->item.changes;
	(*first)->item.deletions += path->item.deletions;
	(*first)->item.new_size += path->item.new_size;
	return true;
}

/* A hidden directory is listed for any path that is named in it. */
static bool
is_in_listed(const struct changeset *set, const char *name)
{
	for (const char *end = name; (end = strchr(end, '/')) != NULL; end++) {
		const struct draft_path *path =
		    find_path(set, SPAN(name, (size_t)(end - name)));

		if (path != NULL && path->listed && !path->entered)
			return true;
	}
	return false;
}

bool
list_items(struct changeset *set, struct error *error)
{
	const struct changeset_private *p = set->private;
	struct draft_path *first_in_root = NULL;
	struct strmap found = { 0 };
	bool ok = true;

	set->items = xcalloc(p->count, sizeof(struct item *));
	for (size_t i = 0; i < p->count; i++) {
		struct draft_path *path = p->paths[i];

		path->listed = path->item.class < ITEM_CLASS_COUNT &&
		    (is_named(set, path->item.change.path, &found) ||
			!path->entered) &&
		    !path->implied &&
		    !joins_sum(path,
			path->parent != NULL ? &path->parent->first_ignored :
					       &first_in_root);
		if (path->listed)
			set->items[set->count++] = &path->item;
	}
	for (size_t i = 0; ok && i < set->paths.count; i++) {
		const char *name = set->paths.items[i];

		ok = strcmp(name, ".") == 0 ||
		    strmap_get(&found, span_of(name), NULL) ||
		    is_in_listed(set, name) ||
		    fail(error,
			"draft %s does not change %.400s; `jailbox draft diff --stat %s` shows what it does",
			set->draft.id, name, set->draft.id);
	}
	strmap_free(&found);
	return ok;
}
