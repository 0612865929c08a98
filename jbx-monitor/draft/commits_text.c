/* What the user is told of a draft's commits: see commits.h. */
#include <stdlib.h>

#include "common/base/print.h"
#include "jbx-monitor/draft/commits.h"

#define PATHS_SHOWN_MAX 10

static const char *const concern_texts[CONCERN_COUNT] = {
	[CONCERN_RUNS] = "change files that run unasked",
	[CONCERN_HIDDEN] = "change hidden paths",
	[CONCERN_STAND_IN] = "hold the stand-in of a masked file",
	[CONCERN_OUTSIDE] = "change files outside the project",
	[CONCERN_LINK] = "make symbolic links",
};

static void
add_some(struct strlist *lines, const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count && i < PATHS_SHOWN_MAX; i++)
		strlist_printf(lines, "  %s", paths->items[i]);
	if (paths->count > PATHS_SHOWN_MAX)
		strlist_printf(
		    lines, "  and %zu more", paths->count - PATHS_SHOWN_MAX);
}

static void
add_branch(struct strlist *lines, const struct branch *branch,
    enum commits_tense tense)
{
	autofree char *count = xasprintf(
	    "%u commit%s", branch->count, branch->count == 1 ? "" : "s");
	const char *note = "";

	if (tense != COMMITS_LOST && branch->previous[0] != '\0')
		note = ", on top of the earlier ones";
	else if (tense != COMMITS_LOST && branch->renamed)
		note = ", as its usual name is taken";
	strlist_printf(lines, "  %s  %.7s  %s%s", branch->name, branch->commit,
	    branch->kind == BRANCH_STASH ? "a stash" : count, note);
}

static void
add_advice(struct strlist *lines, const struct branch *branch)
{
	if (branch->kind == BRANCH_STASH) {
		strlist_printf(lines, "To use the stash: git stash apply %s",
		    branch->name);
	} else if (branch->kind == BRANCH_HEAD && branch->follows) {
		strlist_printf(lines,
		    "To move your branch there, touching no file: git reset %s",
		    branch->name);
	} else if (branch->kind == BRANCH_HEAD) {
		strlist_printf(lines, "Your HEAD has commits that %s lacks.",
		    branch->name);
		strlist_printf(lines,
		    "Commit the applied files, and then: git merge %s",
		    branch->name);
	}
}

static void
add_branches(struct strlist *lines, const struct commits *commits,
    enum commits_tense tense)
{
	static const char *const headings[] = {
		[COMMITS_WAITING] =
		    "Commits, which arrive as branches when the draft is applied:",
		[COMMITS_ARRIVED] =
		    "Commits have arrived as branches, which undo leaves alone:",
		[COMMITS_LOST] = "Commits that go with the draft:",
	};
	const struct commits_report *report = &commits->report;

	strlist_printf(lines, "%s", headings[tense]);
	for (size_t i = 0; i < report->count; i++)
		add_branch(lines, &report->branches[i], tense);
	for (enum concern i = 0; tense != COMMITS_LOST && i < CONCERN_COUNT;
	     i++) {
		if (commits->concerns[i].count > 0)
			strlist_printf(lines,
			    "WARNING: look before you check out or merge; they %s:",
			    concern_texts[i]);
		add_some(lines, &commits->concerns[i]);
	}
	for (size_t i = 0; tense == COMMITS_ARRIVED && i < report->count; i++)
		add_advice(lines, &report->branches[i]);
}

void
commits_describe(const struct commits *commits, enum commits_tense tense,
    struct strlist *lines)
{
	const struct strlist *nested = &commits->report.nested;
	const char *why = commits->error.text;

	if (tense != COMMITS_LOST)
		tense = commits->delivered ? COMMITS_ARRIVED : COMMITS_WAITING;
	if (commits->report.count > 0)
		add_branches(lines, commits, tense);
	if (why[0] != '\0' && tense == COMMITS_ARRIVED)
		strlist_printf(
		    lines, "The draft keeps its own git state: %s", why);
	else if (why[0] != '\0' && tense == COMMITS_LOST)
		strlist_printf(
		    lines, "Any commits go with the draft, unread: %s", why);
	else if (why[0] != '\0')
		strlist_printf(lines,
		    "The draft's commits cannot arrive, and stay in it: %s",
		    why);
	if (nested->count > 0)
		strlist_printf(lines,
		    "Commits in other repositories, which %s the draft:",
		    tense == COMMITS_LOST ? "go with" : "stay in");
	add_some(lines, nested);
	if (nested->count > 0 && tense != COMMITS_LOST) {
		strlist_printf(lines,
		    "To get them out as a file, run in `jailbox box --continue %s`:",
		    commits->draft->id);
		strlist_printf(lines,
		    "  git --git-dir=PATH bundle create commits.bundle --all");
	}
}

void
commits_print(
    FILE *out, const struct commits *commits, enum commits_tense tense)
{
	struct strlist lines = { 0 };

	commits_describe(commits, tense, &lines);
	for (size_t i = 0; i < lines.count; i++)
		print_line_to(out, "%s", lines.items[i]);
	strlist_free(&lines);
}
