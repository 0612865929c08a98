/* From the choices made about a draft's items to the steps of a transaction. */
#include <stdlib.h>

#include "jbx-monitor/batch/order.h"
#include "jbx-monitor/draft/internal.h"

void
changeset_take_ready(struct changeset *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i]->class == ITEM_READY)
			set->items[i]->choice = CHOICE_TAKE;
}

void
plan_choose(struct changeset *set)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct item *item = set->items[i];

		path_of(item)->chosen = item->choice == CHOICE_APPROVE ?
		    item->class == ITEM_READY || item->class == ITEM_RISKY :
		    item->choice == CHOICE_TAKE && item->class == ITEM_READY;
		if (item->from != NULL)
			path_of(item->from)->chosen = path_of(item)->chosen;
	}
}

void
plan_drop(struct draft_path *path, const char *fmt, ...)
{
	autobuf struct buf why = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&why, fmt, ap);
	va_end(ap);
	if (path->failure == NULL)
		path->failure = xstrdup(buf_cstr(&why));
	path->chosen = false;
	if (path->item.from != NULL)
		path_of(path->item.from)->chosen = false;
}

struct change
plan_change(const struct draft_path *path)
{
	struct change change = path->item.change;

	if (path->item.in_part)
		change.after.hash = digest_of(buf_span(&path->item.part));
	return change;
}

static bool
is_to_be_made(const struct draft_path *dir)
{
	return dir != NULL && !dir->chosen &&
	    dir->item.change.before.type != FT_DIRECTORY;
}

/* Choose the new directories above a path, unless one is an item left behind.
 */
static void
choose_parents(struct draft_path *path)
{
	struct draft_path *dir;

	for (dir = path->parent; is_to_be_made(dir); dir = dir->parent) {
		if (!dir->implied) {
			plan_drop(path, "%s has to become a directory first",
			    dir->item.change.path);
			return;
		}
	}
	for (dir = path->parent; is_to_be_made(dir); dir = dir->parent)
		dir->chosen = true;
}

/* A directory goes only with all that is in it. Call it on children first. */
static void
choose_removal(struct draft_path *path)
{
	const struct change *change = &path->item.change;

	if (change->before.type == FT_DIRECTORY &&
	    change->after.type != FT_DIRECTORY) {
		if (path->implied)
			path->chosen = !path->stays_occupied;
		else if (path->chosen && path->stays_occupied)
			plan_drop(path, "the directory would still hold files");
	}
	if (path->parent != NULL && !path->chosen)
		path->parent->stays_occupied = true;
}

size_t *
plan_steps(struct changeset *set, struct changes *steps)
{
	const struct changeset_private *p = set->private;
	struct net_changes effect = { 0 };
	struct changes way_back = { 0 }; /* of each rename */
	size_t *needs;

	for (size_t i = 0; i < p->count; i++)
		if (p->paths[i]->chosen)
			choose_parents(p->paths[i]);
	for (size_t i = p->count; i-- > 0;)
		choose_removal(p->paths[i]);
	for (size_t i = 0; i < p->count; i++) {
		const struct draft_path *path = p->paths[i],
					*dir = path->parent;
		struct change change;

		if (!path->chosen)
			continue;
		if (path->item.from != NULL)
			changes_add(&way_back,
			    &(struct change){ path->item.from->change.path,
				path->item.change.path });
		change = plan_change(path);
		net_changes_add(&effect, &change);
		if (dir == NULL || dir->chosen ||
		    !is_read_only_directory(&dir->item.change.before))
			continue;
		change = dir->item.change;
		change.after = change.before;
		net_changes_add(&effect, &change);
	}
	needs = order_steps(steps, &effect, &way_back);
	changes_free(&way_back);
	net_changes_free(&effect);
	return needs;
}
