/*
 * A worktree that the host adds while the box runs is out of the box's sight
 * too, and `git worktree prune` there would destroy it. So its back-link gets a
 * stand-in, as the reader arranged for those that were there at the start.
 */
#include <stdlib.h>

#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"

#define WORKTREES_MAX 1000

static bool
is_restricted(const struct overmounts *mounts, const char *path)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (strcmp(mounts->items[i].path, path) == 0)
			return true;
	return false;
}

void
worktrees_protect_new(struct overmounts *mounts, const struct box_plan *plan)
{
	const bool outer = plan->outer.top != NULL;
	struct restricted_tree *tree = &mounts->trees[outer];
	const char *below = outer ? "worktrees" : ".git/worktrees";
	autofree char *inside = xasprintf("%s/%s", tree->top, below);
	autoclose const int dir = open_in_box(inside);
	struct strlist names = { 0 };
	const bool listed = dir != -1 && list_names(dir, ".", &names);

	for (size_t i = 0; listed && i < names.count && i < WORKTREES_MAX &&
	     mounts->count < RESTRICTIONS_MAX;
	     i++) {
		autofree char *path =
		    xasprintf("%s/%s/gitdir", inside, names.items[i]);
		autofree char *git_dir = xasprintf("%s/%s/%s",
		    outer ? tree->top : plan->project.path, below,
		    names.items[i]);

		if (is_restricted(mounts, path) ||
		    !is_worktree_elsewhere(git_dir, plan->project.path))
			continue;
		mounts->items = xgrow(mounts->items, mounts->count,
		    &mounts->capacity, sizeof(*mounts->items));
		mounts->items[mounts->count++] =
		    (struct overmount){ PATH_REDACTED, xstrdup(path), tree };
	}
	strlist_free(&names);
}
