#include "jbx-box/git/outer.h"

#include <sys/stat.h>

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/policy/path.h"
#include "common/policy/policy.h"
#include "common/spawn/launch.h"
#include "jbx-box/files.h"
#include "jbx-box/git/settings.h"
#include "jbx-box/plan.h"

/* The type of `dir`/`name` itself, or 0 if there is none. */
static mode_t
type_of(const char *dir, const char *name)
{
	autofree char *path = xasprintf("%s/%s", dir, name);
	struct stat st;

	return lstat(path, &st) == 0 ? st.st_mode & S_IFMT : 0;
}

static char *
real_from(const char *dir, const char *path)
{
	autofree char *joined =
	    xasprintf("%s/%s", path[0] == '/' ? "" : dir, path);

	return realpath(joined, NULL);
}

/* The real path that the file `dir`/`name` gives after `prefix`, or NULL. */
static char *
read_pointer(const char *dir, const char *name, const char *prefix)
{
	autofree char *path = xasprintf("%s/%s", dir, name);
	autobuf struct buf text = { 0 };

	if (!read_real_file(path, LIMIT_PATH, &text) ||
	    strncmp(buf_cstr(&text), prefix, strlen(prefix)) != 0)
		return NULL;
	text.len = strcspn(buf_cstr(&text), "\r\n");
	return real_from(dir, buf_cstr(&text) + strlen(prefix));
}

char *
git_dir_of(const char *top)
{
	return type_of(top, ".git") == S_IFDIR ?
	    xasprintf("%s/.git", top) :
	    read_pointer(top, ".git", "gitdir: ");
}

static bool
is_same(const char *path, const char *other)
{
	return path != NULL && strcmp(path, other) == 0;
}

bool
is_worktree_elsewhere(const char *git_dir, const char *project)
{
	autofree char *top = read_pointer(git_dir, "gitdir", "");
	autofree char *named = NULL;

	if (top == NULL || host_path_within(top, project))
		return false;
	*strrchr(top, '/') = '\0';
	named = git_dir_of(top);
	return is_same(named, git_dir);
}

/* The repository that `git_dir` is part of, if that names `top` in return. */
static char *
follow_back_link(const char *git_dir, const char *top)
{
	autofree char *dot_git = xasprintf("%s/.git", top);
	autofree char *config = xasprintf("%s/config", git_dir);
	autofree char *named = read_pointer(git_dir, "gitdir", "");
	autofree char *parent = real_from(git_dir, "..");
	struct git_settings settings = { 0 };

	if (is_same(git_dir, dot_git))
		return xstrdup(git_dir);
	if (is_same(named, dot_git) && parent != NULL &&
	    strcmp(path_name(parent), "worktrees") == 0)
		return real_from(parent, "..");
	free(named);
	named = NULL;
	if (type_of(git_dir, "config") == S_IFREG)
		git_settings_read(&settings, config, NULL);
	if (settings.work_tree != NULL)
		named = real_from(git_dir, settings.work_tree);
	git_settings_free(&settings);
	return is_same(named, top) ? xstrdup(git_dir) : NULL;
}

/* By name too, since a box on another project can forge all else there. */
static bool
is_git_directory(const char *path)
{
	return (fnmatch("*.git", path, 0) == 0 ||
		   fnmatch("*/.bare", path, 0) == 0 ||
		   fnmatch("*.git/*modules/*", path, 0) == 0) &&
	    type_of(path, "HEAD") != 0 && type_of(path, "objects") != 0 &&
	    type_of(path, ".git") == 0;
}

static bool
is_excluded(const struct box_options *options)
{
	struct policy *policy = policy_new();
	struct error error;
	bool excluded = false;

	for (size_t i = 0; i < options->exclude.count; i++)
		excluded |= !policy_add(
		    policy, RULE_EXCLUDE, options->exclude.items[i], &error);
	excluded |= policy_hides(policy, ".git", true) == REASON_EXCLUDE;
	policy_free(policy);
	return excluded;
}

/* The nearest directory from the project up that has a .git, or NULL. */
static char *
find_top(const struct box_plan *plan)
{
	const char *home =
	    plan->users_home != NULL ? plan->users_home : plan->view.home;
	char *top = xstrdup(plan->project.path);

	/* A repository of the user's dotfiles is none of the project's. */
	for (; top[0] != '\0' && view_objection(top) == NULL &&
	     !host_path_within(home, top);
	     *strrchr(top, '/') = '\0')
		if (type_of(top, ".git") != 0)
			return top;
	free(top);
	return NULL;
}

struct checkout {
	struct box_plan *plan;
	bool tracks_project;
};

/* The rules of a .gitignore or .gitattributes above the project apply in it. */
static void
copy_rules(struct tracked *file, const char *project)
{
	const char *name = path_name(file->path);
	autofree char *dir =
	    xstrndup(file->path, (size_t)(name - file->path) - 1);
	autobuf struct buf text = { 0 };

	if ((strcmp(name, ".gitignore") == 0 ||
		strcmp(name, ".gitattributes") == 0) &&
	    host_path_within(project, dir) && S_ISREG(file->mode) &&
	    read_real_file(file->path, LIMIT_IGNORE_FILE, &text)) {
		free(file->text);
		file->text = xstrdup(buf_cstr(&text));
	}
}

static void
note_entry(void *arg, const struct index_entry *entry)
{
	struct checkout *checkout = arg;
	struct tracked_list *outside = &checkout->plan->outer.outside;
	const char *project = checkout->plan->project.path;
	autofree char *path =
	    xasprintf("%s/%s", checkout->plan->outer.top, entry->path);

	if (host_path_within(path, project)) {
		checkout->tracks_project = true;
	} else if (!host_path_within(project, path)) {
		tracked_add(outside, path, path, entry);
		copy_rules(&outside->items[outside->count - 1], project);
	}
}

/* Returns why the box must not have the repository above it, or NULL. */
static const char *
list_checkout(struct box_plan *plan)
{
	struct outer_repository *outer = &plan->outer;
	struct checkout checkout = { plan };
	autofree char *dot_git = xasprintf("%s/.git", outer->top);
	autofree char *pointer = xasprintf("gitdir: %s\n", outer->git_dir);

	if (!index_list(&outer->reader, outer->common.path, outer->git_dir,
		note_entry, &checkout))
		return "its index is split or damaged; try `git update-index "
		       "--no-split-index`";
	if (!checkout.tracks_project)
		return "it tracks no file of the project; `git add` one";
	if (!is_same(outer->git_dir, dot_git))
		tracked_append(&outer->outside,
		    &(struct tracked){ dot_git, S_IFREG, .text = pointer });
	return NULL;
}

static void
add_if_in_project(struct strlist *list, const struct box_plan *plan,
    const char *dir, const char *path)
{
	autofree char *real = real_from(dir, path);
	const char *project = plan->project.path;

	if (real != NULL && host_path_within(real, project) &&
	    !is_same(real, project))
		strlist_add(list, real + strlen(project) + 1);
}

/* The project's reader cannot see what the repository runs of the project. */
static void
find_runs(struct box_plan *plan)
{
	struct outer_repository *outer = &plan->outer;
	autofree char *shared = xasprintf("%s/config", outer->common.path);
	autofree char *own = xasprintf("%s/config.worktree", outer->git_dir);
	struct git_settings settings = { 0 };
	struct strlist names = { 0 };
	autofree char *hooks = NULL;

	git_settings_read(&settings, shared, outer->git_dir);
	git_settings_read(&settings, own, outer->git_dir);
	for (size_t i = 0; i < settings.files.count; i++)
		add_if_in_project(
		    &outer->includes, plan, "", settings.files.items[i]);
	hooks = settings.hooks != NULL ? real_from(outer->top, settings.hooks) :
					 real_from(outer->common.path, "hooks");
	if (hooks != NULL && list_names(AT_FDCWD, hooks, &names))
		strlist_add(&names, ".");
	for (size_t i = 0; i < names.count; i++)
		add_if_in_project(&outer->hooks, plan, hooks, names.items[i]);
	strlist_free(&names);
	git_settings_free(&settings);
}

/* Returns why the box must not have the repository, or NULL. */
static const char *
open_outer(struct box_plan *plan)
{
	struct outer_repository *outer = &plan->outer;
	const char *project = plan->project.path;
	autofree char *common = outer->git_dir != NULL ?
	    follow_back_link(outer->git_dir, outer->top) :
	    NULL;
	struct error error;

	if (common == NULL)
		return ".git leads to no git directory that names it in return; "
		       "try `git worktree repair`";
	if (!is_git_directory(common))
		return "its directory is not a git directory named *.git or .bare";
	if (host_path_within(project, common) ||
	    view_objection(common) != NULL ||
	    !project_open(&outer->common, common, &error))
		return "its directory holds more than the repository, or is out "
		       "of reach";
	if (outer->common.uid != plan->project.uid)
		return "it belongs to another user than the project does";
	if (!spawn_worker(
		&outer->reader, &outer->common, ROLE_READER, false, &error) ||
	    !child_await(&outer->reader, &error))
		fatal("%s", error.text);
	return is_same(outer->top, project) ? NULL : list_checkout(plan);
}

void
outer_find(struct box_plan *plan)
{
	struct outer_repository *outer = &plan->outer;
	const enum sharing sharing = plan->options->sharing;
	const char *refusal = NULL;

	*outer = (struct outer_repository){ .common.fd = -1,
		.reader = { -1, -1, -1 } };
	if (sharing == SHARE_TOOLS_ONLY ||
	    (outer->top = find_top(plan)) == NULL)
		return;
	outer->git_dir = git_dir_of(outer->top);
	if ((outer->git_dir != NULL &&
		host_path_within(outer->git_dir, plan->project.path)) ||
	    is_excluded(plan->options) ||
	    (refusal = open_outer(plan)) != NULL) {
		outer_free(outer);
		outer->refusal = refusal;
		return;
	}
	find_runs(plan);
	view_share(&plan->view, outer->common.path, sharing == SHARE_WRITE);
}

void
outer_free(struct outer_repository *outer)
{
	child_stop(&outer->reader);
	project_close(&outer->common);
	strlist_free(&outer->hooks);
	strlist_free(&outer->includes);
	tracked_free(&outer->outside);
	free(outer->top);
	free(outer->git_dir);
	outer->top = outer->git_dir = NULL;
}
