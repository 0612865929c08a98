/*
 * The exporter: the sandbox that sees the draft. It sends the importer a
 * MSG_COMMITS that has only names and commits, and then a pack.
 */
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/protocol/messages.h"
#include "common/spawn/launch.h"
#include "jbx-box/commits/internal.h"
#include "jbx-box/files.h"

#define DEPTH_MAX 256
#define OPEN_DIRECTORIES 32

/* For note_written(), to which nftw(3) passes nothing. */
static struct job job;
static const char *main_tree;  /* the git directory whose commits arrive */
static struct strlist written; /* the others that have new refs */
static struct commits_report report;

bool
draft_tips(struct tips *tips, struct repository *draft, const char *tree,
    const char *worktree)
{
	autofree char *now = xasprintf(VIEW_DRAFT "%s", tree);
	autofree char *then = xasprintf(VIEW_BEFORE "%s", tree);
	struct repository before;

	*draft = git_repository_open(now, worktree);
	if (!is_repository(then))
		return tips_find(tips, draft, NULL);
	before = git_repository_open(then, worktree);
	draft->alternate = before.objects;
	return tips_find(tips, draft, &before);
}

/* One that git cannot read is taken to have some. */
static bool
has_commits(const char *tree)
{
	autofree struct commits_report *found = xcalloc(1, sizeof(*found));
	struct tips tips = { found, job.id };
	struct repository draft;

	return !draft_tips(&tips, &draft, tree, "") || found->count > 0;
}

static bool
is_outer(const char *tree)
{
	return host_path_within(tree, OUTER_TREE);
}

static int
note_written(const char *upper, const struct stat *st, int type, struct FTW *at)
{
	const char *tree = upper + strlen(VIEW_UPPER);
	autofree char *draft = xasprintf(VIEW_DRAFT "%s", tree);
	autofree char *before = xasprintf(VIEW_BEFORE "%s", tree);

	if (at->level > DEPTH_MAX || strlen(upper) > LIMIT_PATH / 2)
		return FTW_SKIP_SUBTREE;

	/* A new repository of another name is only files, and is applied. */
	if (!is_outer(tree) && strstr(tree, "/.git/") == NULL &&
	    strcmp(upper + at->base, ".git") != 0 &&
	    !(type == FTW_D && at->level > 1 && is_repository(before)))
		return FTW_CONTINUE;
	if (type == FTW_F && S_ISFIFO(st->st_mode))
		fatal("git would wait for ever on the FIFO %s", tree);
	if (strcmp(tree, main_tree) != 0 &&
	    (type == FTW_DNR ||
		(type == FTW_D && is_repository(draft) &&
		    state_has_refs(upper))))
		strlist_add(&written, tree);
	return FTW_CONTINUE;
}

static void
find_nested(void)
{
	if (nftw(VIEW_UPPER, note_written, OPEN_DIRECTORIES,
		FTW_PHYS | FTW_ACTIONRETVAL) == -1)
		fatal("cannot search the draft: %s", strerror(errno));
	strlist_sort(&written);
	for (size_t i = 0;
	     i < written.count && report.nested.count < COMMITS_NESTED_MAX;
	     i++) {
		const char *tree = written.items[i];

		if (has_commits(tree))
			strlist_add(&report.nested,
			    is_outer(tree) ? xasprintf("%s%s", job.outer,
						 tree + strlen(OUTER_TREE)) :
					     tree + strlen(PROJECT_TREE "/"));
	}
}

static void
send_commits(const char *upper)
{
	struct tips tips = { &report, job.id };
	struct buf body = { 0 };
	struct repository draft;

	find_nested();
	if (main_tree[0] != '\0' && state_has_refs(upper) &&
	    !draft_tips(&tips, &draft, main_tree, job.worktree))
		git_fatal("git cannot read the draft's repository");
	commits_report_put(&body, &report);
	if (!msg_send(IPC_FD, MSG_COMMITS, 0, &body) || report.count == 0)
		return;
	for (size_t i = 0; i < report.count; i++)
		buf_printf(&tips.known, "%s\n", report.branches[i].commit);
	if (!git_wait(git_spawn(&draft, text_descriptor(buf_cstr(&tips.known)),
		IPC_FD,
		GIT("pack-objects", "--quiet", "--revs", "--stdout",
		    "--delta-base-offset"))))
		git_fatal("git cannot pack them");
}

int
exporter_main(int argc, char **argv)
{
	struct buf body = { 0 };
	const char *upper;

	job_begin(&job, argc, argv);
	main_tree = job.outer[0] != '\0' ? OUTER_TREE : PROJECT_TREE "/.git";
	upper = xasprintf(VIEW_UPPER "%s", main_tree);
	if (!is_repository(xasprintf(VIEW_BEFORE "%s", main_tree)))
		main_tree = "";
	if (job.request == COMMITS_CLEAR) {
		state_clear(upper, true);
	} else if (job.request != COMMITS_REFRESH) {
		send_commits(upper);
	} else {
		const enum refresh done = main_tree[0] != '\0' ?
		    state_refresh(main_tree, &job) :
		    REFRESH_NONE;

		buf_put_u8(&body, (uint8_t)done);
		return !msg_send(IPC_FD, MSG_COMMITS_REFRESHED, 0, &body);
	}
	return EXIT_SUCCESS;
}
