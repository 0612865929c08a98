/*
 * The commits in a draft, which arrive in the user's repository as branches
 * below jailbox/. Sandboxed helpers run git (jbx-box/commits/); this module
 * asks them, judges the paths that the commits change, and words the result.
 */
#ifndef JBX_MONITOR_DRAFT_COMMITS_H
#define JBX_MONITOR_DRAFT_COMMITS_H

#include <stdio.h>

#include "common/policy/policy.h"
#include "common/protocol/commits.h"
#include "common/spawn/spawn.h"
#include "common/state/draft.h"

/* For `drop` and `list`, which only name commits: a box can make git stall. */
#define COMMITS_SECONDS_BRIEF 10

struct log_writer;

enum commits_tense {
	COMMITS_WAITING, /* taken for the next, once that holds */
	COMMITS_ARRIVED, /* commits_deliver() has succeeded */
	COMMITS_LOST     /* the draft is being dropped */
};

/* What a checkout of the commits would do with no review. */
enum concern {
	CONCERN_RUNS,
	CONCERN_HIDDEN,
	CONCERN_STAND_IN,
	CONCERN_OUTSIDE,
	CONCERN_LINK,
	CONCERN_COUNT
};

/* All zeros is one with no commits, for which every function is harmless. */
struct commits {
	const struct draft *draft;
	struct child helper;
	unsigned int seconds; /* how long to wait for each answer */
	bool touched;         /* the project's repository may have new ones */
	bool delivered;
	struct commits_report report;
	struct strlist concerns[CONCERN_COUNT]; /* paths */
	struct error error; /* why they cannot be read or delivered, or "" */
};

/* Start the helper, which stays idle. Call it before confine(). */
void commits_start(struct commits *commits, const struct draft *draft,
    const struct project *project, unsigned int seconds);

/*
 * Find and check the commits, changing nothing. `nested` says that the draft
 * has a .git below its root. Git runs only if refs were written. A failure is
 * kept for commits_describe(), and counts as commits that remain. With a NULL
 * `policy`, no path is judged.
 */
void commits_check(
    struct commits *commits, const struct policy *policy, bool nested);

/* Is there a branch for commits_deliver() to set? */
bool commits_can_arrive(const struct commits *commits);

/* Would removing the draft lose commits? */
bool commits_remain(const struct commits *commits);

/*
 * Copy the checked objects, log each branch and set it, and then clear the
 * draft's git state. The caller holds the draft's lock, and has asked
 * commits_can_arrive(). A failure is kept as above.
 */
void commits_deliver(struct commits *commits, struct log_writer *log);

/* Append lines for a person. They hold untrusted text, and are not escaped. */
void commits_describe(const struct commits *commits, enum commits_tense tense,
    struct strlist *lines);

/* Print those lines, escaped. */
void commits_print(
    FILE *out, const struct commits *commits, enum commits_tense tense);
void commits_close(struct commits *commits);

#endif
