/* What the files behind changeset.h share. */
#ifndef JBX_MONITOR_DRAFT_INTERNAL_H
#define JBX_MONITOR_DRAFT_INTERNAL_H

#include "common/spawn/draft_base.h"
#include "common/spawn/scan.h"
#include "common/txn/store.h"
#include "jbx-monitor/batch/worker.h"
#include "jbx-monitor/draft/changeset.h"
#include "jbx-monitor/settings.h"

/* Every path that the reader has reported, whether it is listed or not. */
struct draft_path {
	struct item item;          /* first, so that path_of() can cast */
	struct draft_path *parent; /* NULL in the project's root */

	/* From the reader: see struct draft_entry. */
	enum examined examined;
	uint64_t stamp;
	bool in_upper;
	bool covers;
	bool entered;
	bool blank;
	struct sketch sketch;
	char *reaches[REACH_COUNT];

	/* From classify_paths() and assess_risks(). */
	bool hidden;         /* no content of the project's may be shown */
	bool in_git;         /* it is a .git, or is below one */
	enum status refusal; /* for the log, unless it is ITEM_READY */
	bool holds_changes;  /* it is a directory with a change in it */
	bool implied;        /* it comes or goes with what it holds */
	bool listed;         /* it is among the changeset's items */
	struct draft_path *first_ignored; /* sums up the ignored files in it */
	bool sums_siblings;

	/* While it is applied. */
	bool chosen;
	bool stays_occupied; /* something in this directory is not removed */
	size_t steps_left;
	char *failure; /* why it was chosen and not applied, or NULL */
};

struct changeset_private {
	struct changeset_request request;
	struct strmap named;      /* as naming_add() fills it */
	struct buf outer_ignores; /* encoded for MSG_DRAFT_SURVEY */
	struct scan scan;
	struct base base;
	struct settings sovguard_settings;
	bool consulted;
	size_t group_size; /* for the transaction */

	struct worker reader;
	struct worker writer;
	struct worker pruner;
	struct worker sovguard;
	struct child remover;

	struct draft_path **paths; /* each directory before what it holds */
	size_t count;
	size_t capacity;
	struct strmap index; /* from a path to its place there */
};

static inline struct draft_path *
path_of(const struct item *item)
{
	return (struct draft_path *)item;
}

/* changeset.c. NULL if the reader has not reported it. */
struct draft_path *find_path(const struct changeset *set, struct span path);

/* Add an entry. False unless it is new, and follows its directory. */
must_check bool take_entry(struct changeset *set, struct cursor *in);

/* Say that the reader is lost. Returns false. */
bool reader_lost(struct error *error);

/* classify.c. Add to an item's note. */
void item_note(struct item *item, const char *fmt, ...) printf_like(2, 3);

/* Why the policy, or the box's masks, hide a path; or NULL. */
const char *why_hidden(
    const struct changeset *set, const char *path, bool directory);

/* Give each path its class, but for ITEM_RISKY, and find the renames. */
void classify_paths(struct changeset *set);

/* Fill in the changeset's items. Fails if a named path has none. */
must_check bool list_items(struct changeset *set, struct error *error);

/* renames.c. Set the `from` of each new file that is like a deleted one. */
void find_renames(struct changeset *set);

/* risks.c. Find the items that need an answer, or are called out. */
must_check bool assess_risks(struct changeset *set, struct error *error);

/* Make a ready item ITEM_RISKY. */
void item_needs_answer(struct item *item, enum status refusal);

/* contents.c. Stream what applying the item needs into `store`. */
must_check enum status contents_save(struct changeset *set,
    const struct item *item, struct store *store, struct error *error);

/*
 * Save the small contents of the chosen items from `first` on, in one exchange.
 * Returns the next item. What fails is left for contents_save() to explain.
 */
size_t contents_prefetch(
    struct changeset *set, size_t first, struct store *store);
must_check bool contents_render(struct changeset *set, const struct item *item,
    enum rendering rendering, struct buf *out, struct error *error);

/* Count the lines that a rename's edit changes, if they can be read. */
void contents_count_lines(struct changeset *set, struct item *item);

/* sovguard.c. Start its client, if the user has a key. */
must_check bool sovguard_spawn(struct changeset *set, struct error *error);

/* plan.c. Give up a chosen path, saying why. */
void plan_drop(struct draft_path *path, const char *fmt, ...) printf_like(2, 3);

/* The change that a chosen path is to get. It borrows the item's path. */
struct change plan_change(const struct draft_path *path);

/* Mark the paths that the items' choices allow. */
void plan_choose(struct changeset *set);

/*
 * Add the directories that come or go with those, drop what cannot be done
 * alone, and list the steps. Returns their `needs`, for the caller to free.
 */
size_t *plan_steps(struct changeset *set, struct changes *steps);

/* prune.c. Take out of the draft what the project now has too. */
must_check bool prune_draft(struct changeset *set, struct error *error);

/* Has the draft nothing more to give at this path? */
bool path_is_settled(const struct draft_path *path);

#endif
