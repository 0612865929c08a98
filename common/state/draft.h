/*
 * Drafts in the state directory: making, finding, locking and removing them,
 * and their records. jailbox-draft(5) describes the files.
 *
 * A draft exists once it has a record. A directory without one is still being
 * made, or is the remains of a draft, which the next draft_create() removes.
 */
#ifndef COMMON_STATE_DRAFT_H
#define COMMON_STATE_DRAFT_H

#include "common/base/digest.h"
#include "common/state/state.h"

/* An id is this many random hex digits, of which the first is a letter. */
#define DRAFT_ID_LEN 8

/* In the state directory. */
#define DRAFTS_NAME "drafts"

/* In a draft's directory. The layers belong to the user that the box runs as.
 */
#define DRAFT_RECORD "draft"
#define DRAFT_BASE "base"
#define DRAFT_UPPER "upper" /* written by the box, and so hostile */
#define DRAFT_WORK "work"
#define DRAFT_MASKS "masks"

/* Before those three: the layers over a git directory outside the project. */
#define DRAFT_GIT "git-"

/* Owns its strings. All zeros is a closed draft. */
struct draft {
	char id[DRAFT_ID_LEN + 1];
	char *path;
	int fd;

	/* The record. Times are as timestamp_now() gives them. */
	char *project;
	char *git;   /* the directory below the DRAFT_GIT layers, or NULL */
	char *agent; /* of `jailbox run`, or NULL */
	uint64_t made;
	uint64_t used;           /* when its last box started */
	struct strlist exclude;  /* the rules of all its boxes */
	struct strlist allow;    /* likewise */
	struct strlist runs;     /* hooks that git's settings outside it name */
	struct strlist sessions; /* the ids of its boxes' logs, oldest first */

	/* Files and directories that any box masked, from the project's root.
	 */
	struct strlist masked;
	struct strlist stand_ins; /* each "sha256:HEX PATH" */
};

#define autodraft __attribute__((cleanup(draft_close)))
void draft_close(struct draft *draft);

/* Make a directory and lock it. It is a draft after the first draft_save(). */
must_check bool draft_create(struct draft *draft, const struct state *state,
    const char *project, struct error *error);

/* Write the record, whole or not at all. The caller holds the lock. */
must_check bool draft_save(const struct draft *draft, struct error *error);

/* Append the id of each draft, damaged ones too, in no useful order. */
must_check bool draft_ids(
    const struct state *state, struct strlist *ids, struct error *error);

/*
 * Does an operand mean a draft, and not a path, which can always begin with
 * "./"? It does if it has an id's form, or is four or more digits of one.
 */
bool names_draft(const struct state *state, const char *operand);

/* Open the directory of a draft by its id, or the start of it. */
must_check bool draft_open(struct draft *draft, const struct state *state,
    const char *id, struct error *error);

/* Read the record of an open draft. Take the lock first, if it is wanted. */
must_check bool draft_load(struct draft *draft, struct error *error);

struct draft_query {
	const char *dir;   /* a real path */
	bool within;       /* `dir` may also be below the project's root */
	const char *agent; /* NULL if any draft will do */
	bool idle;         /* pass over those that are locked */
};

/*
 * The id of the matching draft that was used last, of the innermost project
 * that has one; or NULL. The caller frees it.
 */
char *draft_latest(const struct state *state, const struct draft_query *query);

/*
 * Take the lock until the draft is closed here and in every child. A box holds
 * it while it runs, and so does whatever reviews, applies or removes the draft.
 */
must_check bool draft_lock(const struct draft *draft, struct error *error);

/* Does any open draft hold the lock, this one included? */
bool draft_is_locked(const struct draft *draft);

/*
 * Remove a locked draft, loaded or not. The record goes first, so the draft is
 * gone even if this then fails, as it does for a confined root.
 */
must_check bool draft_remove(const struct draft *draft, struct error *error);

/*
 * Has a box written `name` in the project's git directory, or for "" anything
 * there? Only names are looked up, through no link.
 */
bool draft_has_git_state(const struct draft *draft, const char *name);

/* Is a path from the project's root masked, or below a masked directory? */
bool draft_masks(const struct draft *draft, const char *path);

/* Is any masked path in this directory? */
bool draft_masks_below(const struct draft *draft, const char *dir);

/*
 * The path whose stand-in had these contents, or NULL. A stand-in that is empty
 * or over 1 MiB has no hash.
 */
const char *draft_stand_in(
    const struct draft *draft, const struct digest *hash);

#endif
