/* What the helper, the exporter and the importer share. */
#ifndef JBX_BOX_COMMITS_INTERNAL_H
#define JBX_BOX_COMMITS_INTERNAL_H

#include "jbx-box/commits/commits.h"

#define PACK_MAX MIB(1024)

/*
 * The exporter has three views of the project, and of a git directory outside
 * it: each is one of these, followed by PROJECT_TREE or OUTER_TREE.
 */
#define VIEW_DRAFT "/draft"   /* as the box left it */
#define VIEW_BEFORE "/before" /* as a new draft would have it */
#define VIEW_UPPER "/upper"   /* what the box wrote */
#define PROJECT_TREE "/project"
#define OUTER_TREE "/git"

/* The importer's git directory, and its socket to the exporter. */
#define USERS_REPOSITORY "/repository"
#define EXPORTER_FD 3

/* The arguments of either sandbox. */
struct job {
	enum commits_request request;
	const char *id;
	const char *outer;    /* the host's path for OUTER_TREE, or "" */
	const char *worktree; /* "/worktrees/NAME" in a linked one, or "" */
	const char *prefix; /* of the project in its work tree: "DIR/" or "" */
};

/* sandbox.c: run a request in a forked child, which this ends. */
_Noreturn void sandboxes_run(enum commits_request request,
    const struct draft *draft, const char *bwrap, const char *git,
    pid_t parent);

/* The first thing that a sandbox does: read its arguments, and confine it. */
void job_begin(struct job *job, int argc, char **argv);

/* git.c: a repository as git is shown it. Its strings are never freed. */
struct repository {
	const char *git_dir;
	const char *common;    /* ours, with links to the real one's parts */
	const char *objects;   /* where new ones go */
	const char *alternate; /* where else to find them, or "" */
};

bool is_repository(const char *dir);
struct repository git_repository_open(const char *dir, const char *worktree);

#define GIT(...) ((const char *const[]){ "git", __VA_ARGS__, NULL })

/* Start git with these standard input and output, and wait for its success. */
pid_t git_spawn(const struct repository *repository, int in, int out,
    const char *const *argv);
must_check bool git_wait(pid_t pid);

/* Start it with `input`, which may be NULL. The caller closes `*output`. */
pid_t git_start_reading(const struct repository *repository,
    const char *const *argv, const char *input, int *output);

/* Append git's output to `out`. Either `input` or `out` may be NULL. */
must_check bool git_run(const struct repository *repository,
    const char *const *argv, const char *input, struct buf *out);

/* The same, but add each line of the output to `lines`. */
must_check bool git_lines(const struct repository *repository,
    const char *const *argv, const char *input, struct strlist *lines);

/* The first line of the output, or "" on failure. It is never freed. */
const char *git_word(
    const struct repository *repository, const char *const *argv);
bool git_is_ancestor(
    const struct repository *repository, const char *old, const char *new);

/* Exit with `what`, and what the last git said of its failure. */
_Noreturn void git_fatal(const char *what);

/* tips.c: the refs of a draft that have commits of its own. */
struct tips {
	struct commits_report *report; /* gets a branch for each */
	const char *id;
	struct buf known; /* a line "^COMMIT" for each that the user has */
};

/* `before` may be NULL. False if git fails. */
must_check bool tips_find(struct tips *tips, const struct repository *draft,
    const struct repository *before);

/* exporter.c: open the repository at `tree` of each view, and find those. */
must_check bool draft_tips(struct tips *tips, struct repository *draft,
    const char *tree, const char *worktree);

/* paths.c: one change of `git log --raw -z`, which points into that text. */
struct raw_change {
	mode_t mode; /* 0 for a deletion */
	struct span blob;
	const char *path;
};

must_check bool raw_change_next(struct span *rest, struct raw_change *change);

/* Add to its paths what the commits change, and what adopting them would. */
void paths_list(struct commits_report *report,
    const struct repository *repository, const char *revisions,
    const char *prefix);

/* state.c: `upper` is the upper layer of the project's git directory. */
bool state_has_refs(const char *upper);
void state_clear(const char *upper, bool settings_too);
enum refresh state_refresh(const char *tree, const struct job *job);

#endif
