#include "jbx-box/report.h"

#include "jbx-box/git/git.h"

#define HELD_BACK_SHOWN_MAX 20

void
git_report_start(const struct box_git *git, const struct box_plan *plan)
{
	const struct outer_repository *outer = &plan->outer;

	if (outer->refusal != NULL)
		say("git", "the repository is left out: %s", outer->refusal);
	if (outer->top != NULL)
		say("git",
		    "%s, with its whole history; --exclude .git hides it",
		    outer->common.path);
	if (git->in_history.count > 0)
		say("WARNING",
		    "the box can read these masked files in git's history:");
	say_some("", &git->in_history);
	if (git->shortened.count > 0)
		say("note",
		    "these stand-ins are cut to the size that git last saw:");
	say_some("", &git->shortened);
	if (git->info_directories.count > 0 &&
	    plan->options->sharing == SHARE_WRITE) {
		say("note",
		    "read-only, so that no filter can commit a stand-in:");
		say_some("", &git->info_directories);
	}
	if (git->unread.count > 0)
		say("WARNING",
		    "masked files may look changed to git, as the index is split or damaged in:");
	say_some("", &git->unread);
}

void
git_report_end(const struct box_git *git)
{
	const struct strlist *held = &git->held_back;

	if (held->count > 0) {
		say(NULL,
		    "Held back: git changed these in its index, but the box could not write them.");
		say(NULL,
		    "See `git status` and `git diff`; then `git restore` them, or remove the untracked:");
	}
	for (size_t i = 0; i < held->count && i < HELD_BACK_SHOWN_MAX; i++)
		say(NULL, "  %s", project_path(held->items[i]));
	if (held->count > HELD_BACK_SHOWN_MAX)
		say(NULL, "  and %zu more", held->count - HELD_BACK_SHOWN_MAX);
	if (git->config_held_back) {
		say(NULL,
		    "Held back: a change to git's configuration, which the box cannot write.");
		say(NULL,
		    "Repeat it here: `git remote add`, `git config`, or `git branch -u` for `push -u`.");
	}
}
