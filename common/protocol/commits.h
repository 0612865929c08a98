/*
 * What the monitor and the helpers that run git say of a draft's commits. The
 * reader of each message takes its writer to be hostile.
 */
#ifndef COMMON_PROTOCOL_COMMITS_H
#define COMMON_PROTOCOL_COMMITS_H

#include "common/base/digest.h"
#include "common/base/strmap.h"

#define COMMITS_BRANCHES_MAX 100
#define COMMITS_COUNT_MAX 100000
#define COMMITS_NESTED_MAX 100
#define COMMITS_REPORT_MAX MIB(32)
#define COMMITS_SECONDS_MAX 120 /* for one request */

#define BRANCH_PREFIX "jailbox/"
#define BRANCH_NAME_MAX 120
#define OBJECT_ID_MAX 64 /* hex digits */

enum commits_request {
	COMMITS_CHECK,   /* report, and change nothing */
	COMMITS_DELIVER, /* the same; then MSG_COMMITS_AGREED sets the branches
			  */
	COMMITS_CLEAR,   /* remove the draft's git state */
	COMMITS_REFRESH, /* fit that state to a repository that has changed */
	COMMITS_REQUEST_COUNT
};

enum branch_kind {
	BRANCH_HEAD,
	BRANCH_OTHER, /* another ref, or a worktree's detached HEAD */
	BRANCH_STASH,
	BRANCH_KIND_COUNT
};

struct branch {
	enum branch_kind kind;
	char name[BRANCH_NAME_MAX + 1]; /* below refs/heads/ */
	char commit[OBJECT_ID_MAX + 1];
	char previous[OBJECT_ID_MAX + 1]; /* "" for a new branch */
	uint32_t count; /* of its commits that the user lacks */
	bool renamed;   /* its usual name is taken */
	bool follows;   /* the user's HEAD is an ancestor, or unborn */
};

enum committed_kind {
	COMMITTED_FILE, /* or the deletion of anything */
	COMMITTED_LINK,
	COMMITTED_OUTSIDE, /* of the project; its path is from the work tree's
			      top */
	COMMITTED_KIND_COUNT
};

/* A path that a commit changes. */
struct committed {
	enum committed_kind kind;
	const char *path;
	struct digest hash; /* of a file's new contents, or all zeros */
};

/* Owns its parts. All zeros is an empty one. */
struct commits_report {
	struct branch branches[COMMITS_BRANCHES_MAX];
	size_t count;
	struct strlist nested; /* other repositories that have commits */
	struct buf paths;      /* a run of committed_put() */
};

/* Is it 40 or 64 hex digits, in lower case? */
bool object_id_valid(const char *id);

/* Append what a branch's name can safely hold of the untrusted `text`. */
void branch_name_add(struct buf *name, const char *text);

void committed_put(struct buf *out, const struct committed *path);
must_check bool committed_get(struct cursor *in, struct committed *path);

void commits_report_put(struct buf *out, const struct commits_report *report);

/* Fill in an empty report. Fails too for a branch that is not draft `id`'s. */
must_check bool commits_report_get(
    struct span body, const char *id, struct commits_report *report);
void commits_report_free(struct commits_report *report);

#endif
