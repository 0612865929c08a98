/* What git needs in a draft, besides what it needs in any box: see git.h. */
#include <sys/stat.h>

#include <stdlib.h>

#include "common/spawn/launch.h"
#include "jbx-box/commits/commits.h"
#include "jbx-box/report.h"

static bool
restricts_any(const struct restrictions *found, const char *dir)
{
	for (enum path_class class = 0; class < RESTRICTION_COUNT; class ++)
		for (size_t i = 0; i < found->paths[class].count; i++)
			if (host_path_within(found->paths[class].items[i], dir))
				return true;
	return restriction_of(found, dir) != UNRESTRICTED;
}

void
git_borrow_objects(struct box_git *git, const struct box_plan *plan,
    const struct restrictions *found)
{
	char *objects = plan->outer.top != NULL ?
	    xasprintf("%s/objects", plan->outer.common.path) :
	    xasprintf("%s/.git/objects", plan->view.project);
	autofree char *outside = host_path_of(plan, objects);
	autofree char *real = realpath(outside, NULL);
	autofree char *packs = xasprintf("%s/pack", objects);
	autofree char *alternates = xasprintf("%s/info/alternates", objects);
	struct stat st;

	if (real == NULL || strcmp(real, outside) != 0 ||
	    stat(real, &st) == -1 || !S_ISDIR(st.st_mode) ||
	    restricts_any(found, objects)) {
		free(objects);
		return;
	}
	git->objects = objects;
	tracked_append(&git->tracked,
	    &(struct tracked){ packs, S_IFDIR, .text = (char *)"" });
	tracked_append(&git->tracked,
	    &(struct tracked){
		alternates, S_IFREG, .text = (char *)BOX_OBJECTS "\n" });
}

void
git_refresh_draft(const struct box_plan *plan)
{
	const enum refresh done = commits_refresh(&plan->draft, plan);

	if (done == REFRESH_ALL && !plan->options->quiet)
		say("git",
		    "your repository has changed, and the draft now follows it");
	if (done == REFRESH_INDEX)
		say("git",
		    "HEAD and the index are now yours; the draft's commits stay on their branches");
	if (done == REFRESH_BEHIND)
		say("WARNING",
		    "the draft's HEAD lacks commits that you have made since");
	if (done == REFRESH_FAILED)
		say("WARNING",
		    "your repository has changed, and git cannot compare the draft with it");
	if (done == REFRESH_BEHIND || done == REFRESH_FAILED) {
		say("",
		    "inside, your changes look uncommitted, so the agent may revert them;");
		say("", "to avoid that, first run `jailbox draft apply %s`",
		    plan->draft.id);
	}
}
