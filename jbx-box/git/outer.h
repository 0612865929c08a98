/*
 * The outer repository: the git directory of a project that is a linked
 * worktree, a submodule or a subdirectory, and so has it outside itself. The
 * box gets that directory, with a reader of its own, and nothing else of the
 * checkout that it belongs to.
 *
 * Nothing in a project widens rights. A .git file is followed only to a git
 * directory that names the project in return, and no commondir is ever read.
 */
#ifndef JBX_BOX_GIT_OUTER_H
#define JBX_BOX_GIT_OUTER_H

#include "jbx-box/git/index.h"

struct box_plan;

/* Its paths are real, and the same in the box. They are NULL without one. */
struct outer_repository {
	char *top;             /* of the work tree: the project, or above it */
	char *git_dir;         /* that work tree's own, at or below `common` */
	struct project common; /* what the box gets */
	struct child reader;   /* of `common` */

	/* Its files that are in the project, from the project's root. */
	struct strlist hooks;
	struct strlist includes;

	/* Blank in the box, so that git does not take them for deleted. */
	struct tracked_list outside;

	const char *refusal; /* why the box does not get it, or NULL */
};

/* Fill in plan->outer, and add it to the view. */
void outer_find(struct box_plan *plan);
void outer_free(struct outer_repository *outer);

/* The real path of the directory that `top`/.git is or names, or NULL. */
char *git_dir_of(const char *top);

/* Do `git_dir` and a worktree that is not in `project` name each other? */
bool is_worktree_elsewhere(const char *git_dir, const char *project);

#endif
