/* A draft's git state: what its upper layer has of the git directory. */
#include <sys/stat.h>
#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/directory.h"
#include "common/base/log.h"
#include "jbx-box/commits/internal.h"

static const char *const ref_parts[] = { "HEAD", "packed-refs", "refs",
	"reftable", NULL };
static const char *const settings[] = { "config", "config.worktree", "hooks",
	"info", NULL };
static const char *const operations[] = { "MERGE_HEAD", "CHERRY_PICK_HEAD",
	"REVERT_HEAD", "rebase-merge", "rebase-apply", NULL };

/* A deletion is a device in the upper layer, and counts too. */
static bool
has_any(const char *dir, const char *const *names)
{
	struct stat st;

	for (; *names != NULL; names++) {
		autofree char *path = xasprintf("%s/%s", dir, *names);

		if (lstat(path, &st) == 0 || errno == EACCES)
			return true;
	}
	return false;
}

/* The directories of the linked worktrees that the box has written. */
static struct strlist
worktrees_of(const char *upper)
{
	autofree char *dir = xasprintf("%s/worktrees", upper);
	struct strlist names = { 0 }, paths = { 0 };

	if (list_names(AT_FDCWD, dir, &names))
		for (size_t i = 0; i < names.count; i++)
			strlist_add(
			    &paths, xasprintf("%s/%s", dir, names.items[i]));
	return paths;
}

bool
state_has_refs(const char *upper)
{
	const struct strlist worktrees = worktrees_of(upper);

	for (size_t i = 0; i < worktrees.count; i++)
		if (has_any(worktrees.items[i], ref_parts))
			return true;
	return has_any(upper, ref_parts);
}

static bool
is_among(const char *name, const char *const *names)
{
	while (*names != NULL && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

static bool
remove_tree(int at, const char *name)
{
	autoclose int dir = -1;

	return unlinkat(at, name, 0) == 0 ||
	    (errno == EISDIR && fchmodat(at, name, 0700, 0) == 0 &&
		(dir = open_directory(at, name)) != -1 &&
		empty_directory(dir) && unlinkat(at, name, AT_REMOVEDIR) == 0);
}

/*
 * Submodules keep their state. The objects go last, so that no ref is ever
 * without them, and a kill leaves a draft that git can read.
 */
static void
clear_directory(const char *path, bool settings_too)
{
	autoclose const int dir = open_directory(AT_FDCWD, path);
	struct strlist names = { 0 };
	bool good = dir == -1 || list_names(dir, ".", &names);

	for (size_t i = 0; good && i < names.count; i++) {
		const char *name = names.items[i];

		if (strcmp(name, "modules") != 0 &&
		    strcmp(name, "objects") != 0 &&
		    strcmp(name, "worktrees") != 0 &&
		    (settings_too || !is_among(name, settings)))
			good = remove_tree(dir, name);
	}
	if (!good ||
	    (strlist_has(&names, "objects") && !remove_tree(dir, "objects")))
		fatal(
		    "cannot clear the draft's git state: %s", strerror(errno));
	fremovexattr(dir, "user.overlay.opaque");
	rmdir(path);
}

void
state_clear(const char *upper, bool settings_too)
{
	const struct strlist worktrees = worktrees_of(upper);
	autofree char *parent = xasprintf("%s/worktrees", upper);

	for (size_t i = 0; i < worktrees.count; i++) {
		unlink(worktrees.items[i]);
		clear_directory(worktrees.items[i], settings_too);
	}
	(void)remove(parent);
	clear_directory(upper, settings_too);
}

static bool
has_own_worktree(const char *upper)
{
	const struct strlist worktrees = worktrees_of(upper);

	for (size_t i = 0; i < worktrees.count; i++) {
		autofree char *before = xasprintf(
		    VIEW_BEFORE "%s", worktrees.items[i] + strlen(VIEW_UPPER));

		if (access(before, F_OK) == -1)
			return true;
	}
	return false;
}

static const char *
head_of(const struct repository *repository)
{
	return git_word(
	    repository, GIT("rev-parse", "--verify", "--quiet", "HEAD"));
}

/* The branch, or the commit if HEAD is detached. */
static const char *
place_of(const struct repository *repository)
{
	const char *branch =
	    git_word(repository, GIT("symbolic-ref", "--quiet", "HEAD"));

	return branch[0] != '\0' ? branch : head_of(repository);
}

enum refresh
state_refresh(const char *tree, const struct job *job)
{
	const char *upper = xasprintf(VIEW_UPPER "%s", tree);
	const struct repository before = git_repository_open(
	    xasprintf(VIEW_BEFORE "%s", tree), job->worktree);
	struct tips tips = { xcalloc(1, sizeof(*tips.report)), job->id };
	const char *users, *drafts;
	struct repository draft;
	bool apart;

	if (!draft_tips(&tips, &draft, tree, job->worktree))
		return REFRESH_FAILED;
	apart = strcmp(place_of(&draft), place_of(&before)) != 0 ||
	    has_any(xasprintf("%s%s", upper, job->worktree), operations);
	if (tips.report->count == 0 && !apart && !has_own_worktree(upper)) {
		state_clear(upper, false);
		return REFRESH_ALL;
	}
	users = head_of(&before);
	drafts = head_of(&draft);
	if (!apart && strcmp(users, drafts) == 0)
		return unlink(xasprintf("%s%s/index", upper, job->worktree)) ==
			0 ?
		    REFRESH_INDEX :
		    REFRESH_NONE;
	return users[0] == '\0' || git_is_ancestor(&draft, users, drafts) ?
	    REFRESH_NONE :
	    REFRESH_BEHIND;
}
