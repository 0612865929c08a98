#include "jbx-box/draft/trial.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-box/builder/builder.h"

#define TRIAL "trial"
#define TRIAL_MOVED "trial-moved"

/* The kernel mounts an overlay without these, and then it half works. */
bool
draft_holds_overlay(const struct draft *draft, struct error *error)
{
	const int dir = draft->fd;
	autoclose const int fd =
	    (unlinkat(dir, TRIAL, 0) == 0 || errno == ENOENT) ?
	    openat(dir, TRIAL, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
	    -1;
	const bool holds = fd != -1 &&
	    fsetxattr(fd, "user.jailbox", "y", 1, 0) == 0 &&
	    renameat2(dir, TRIAL, dir, TRIAL_MOVED, RENAME_WHITEOUT) == 0;
	const int cause = errno;

	unlinkat(dir, TRIAL, 0);
	unlinkat(dir, TRIAL_MOVED, 0);
	if (!holds && (cause == ENOSPC || cause == EDQUOT))
		return fail(error,
		    "there is no room for a draft in %s; make some, or set "
		    "XDG_STATE_HOME",
		    draft->path);
	return holds ||
	    fail(error,
		"the state directory cannot hold a draft, since its file system "
		"lacks user attributes or whiteouts (%s); set XDG_STATE_HOME to "
		"a place on ext4, XFS or Btrfs",
		strerror(cause));
}

static _Noreturn void
try_mount(const struct draft *draft)
{
	const char *const names[] = { DRAFT_UPPER, DRAFT_WORK, DRAFT_MASKS,
		TRIAL };

	if (fchdir(draft->fd) == -1)
		launch_fail("enter the draft");
	for (size_t i = 0; i < nitems(names); i++)
		if (mkdir(names[i], 0700) == -1)
			launch_fail("make a draft's layers");
	enter_namespaces(CLONE_NEWNS);
	overlay_mount(TRIAL, "", TRIAL);
	_exit(EXIT_SUCCESS);
}

static bool
can_mount(const struct draft *draft, struct error *error)
{
	struct child child;
	struct error said;
	const pid_t pid = launch_fork(&child, error);

	if (pid == 0)
		try_mount(draft);
	if (pid == -1 || child_verdict(&child, &said))
		return pid != -1;
	builder_explain(said.text, error);
	return false;
}

bool
draft_available(struct error *error)
{
	autodraft struct draft draft = { 0 };
	struct error unheeded;
	struct state state;
	bool available;

	if (!state_open(&state, true, error))
		return false;
	available = draft_create(&draft, &state, "/", error) &&
	    draft_holds_overlay(&draft, error) && can_mount(&draft, error);
	state_close(&state);
	return draft.path != NULL &&
	    draft_remove(&draft, available ? error : &unheeded) && available;
}
