/*
 * Asking for the sandboxes. A confined monitor can start nothing, so it keeps
 * a helper that does. A box that continues a draft asks by itself.
 */
#include <sys/stat.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/directory.h"
#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/commits/internal.h"
#include "jbx-box/plan.h"

/* One of these changes with each commit, switch, reset and gc. */
static const char *const telltales[] = { "HEAD", "logs/HEAD", "COMMIT_EDITMSG",
	"packed-refs", "refs/heads", "reftable", "objects/pack" };

/* File times come from a coarser clock than timestamp_now(). */
#define CLOCK_SLACK_US 10000

/* Its arguments are a draft's id, path, project and git, and two programs. */
int
commits_main(int argc, char **argv)
{
	const pid_t self = getpid();
	struct draft draft = { 0 };
	struct msg msg = { 0 };
	int status = 0;

	if (argc != 7)
		fatal_usage("run `jailbox draft`");
	snprintf(draft.id, sizeof(draft.id), "%s", argv[1]);
	draft.path = argv[2];
	draft.project = argv[3];
	draft.git = is_given(argv[4]) ? argv[4] : NULL;
	while (status == 0 && msg_receive(IPC_FD, &session_protocol, &msg)) {
		struct cursor in = cursor_over(buf_span(&msg.body));
		const enum commits_request request =
		    cursor_enum(&in, COMMITS_REQUEST_COUNT);
		pid_t pid;

		if (msg.type != MSG_COMMITS_REQUEST || !cursor_end(&in))
			break;
		if ((pid = fork()) == 0)
			sandboxes_run(request, &draft, argv[5], argv[6], self);
		if (pid == -1 || waitpid(pid, &status, 0) == -1 ||
		    (status == 0 &&
			!msg_send(IPC_FD, MSG_COMMITS_DONE, 0, NULL)))
			break;
	}
	buf_free(&msg.body);
	return EXIT_SUCCESS;
}

static bool
has_changed(const char *git_dir, uint64_t since)
{
	autoclose const int dir =
	    git_dir != NULL ? open_directory(AT_FDCWD, git_dir) : -1;
	struct stat st;

	for (size_t i = 0; dir != -1 && i < nitems(telltales); i++)
		if (fstatat(dir, telltales[i], &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		    (uint64_t)st.st_ctim.tv_sec * 1000000 +
			    (uint64_t)st.st_ctim.tv_nsec / 1000 +
			    CLOCK_SLACK_US >
			since)
			return true;
	return false;
}

enum refresh
commits_refresh(const struct draft *draft, const struct box_plan *plan)
{
	autofree char *own = xasprintf("%s/.git", draft->project);
	autofree char *git = system_program("git", &plan->project);
	const pid_t self = getpid();
	enum refresh outcome = REFRESH_FAILED;
	struct msg msg = { 0 };
	struct error error;
	struct child child;

	if (!draft_has_git_state(draft, "") ||
	    !(has_changed(draft->git != NULL ? draft->git : own, draft->used) ||
		has_changed(plan->outer.git_dir, draft->used)))
		return REFRESH_NONE;
	if (launch_fork(&child, &error) == 0) {
		launch_keep(NULL, 0);
		sandboxes_run(COMMITS_REFRESH, draft, plan->bwrap,
		    git != NULL ? git : "/usr/bin/git", self);
	}
	if (child.pid != -1 &&
	    child_receive(
		&child, &msg, now_ms() + COMMITS_SECONDS_MAX * 1000) &&
	    msg.type == MSG_COMMITS_REFRESHED && msg.body.len == 1 &&
	    msg.body.data[0] < REFRESH_COUNT)
		outcome = msg.body.data[0];
	buf_free(&msg.body);
	child_stop(&child);
	return outcome;
}
