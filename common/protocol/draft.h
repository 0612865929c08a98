/* What the monitor and a box say to a draft's reader and to its pruner. */
#ifndef COMMON_PROTOCOL_DRAFT_H
#define COMMON_PROTOCOL_DRAFT_H

#include <sys/stat.h>

#include "common/base/limits.h"
#include "common/base/strmap.h"
#include "common/protocol/change.h"

/* Where a draft's reader finds its trees, below its root. */
#define DRAFT_READER_PROJECT "project"
#define DRAFT_READER_UPPER "upper"
#define DRAFT_READER_GIT "git" /* only if it is outside the project */

/* In an overlay, a directory with this set to "y" hides the one below it. */
#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

/* See jailbox-draft(1), LIMITS. A directory that is summed up is one entry. */
#define LIMIT_DRAFT_ENTRIES 500000
#define LIMIT_DRAFT_TEXT MIB(256) /* their encoded paths and notes together */
#define LIMIT_DRAFT_DEPTH 256
#define LIMIT_DRAFT_FILE (UINT64_C(1) << 30)
#define LIMIT_DRAFT_BYTES (UINT64_C(8) << 30)
#define LIMIT_DRAFT_NAMED MIB(4) /* the encoded paths that the user names */

#define LIMIT_DRAFT_OUTER MIB(1) /* the .gitignore files above a project */
#define LIMIT_SKETCHED MIB(1)    /* a file that is compared with deleted ones */

#define ENTRY_BATCH KIB(64)

/* Of the paths of a project whose state is recorded. */
#define LIMIT_STAMPS 16000000
#define STAMP_BATCH KIB(256)

/* How far the reader looked. Only after the first are there hashes. */
enum examined {
	EXAMINED_WHOLLY,
	EXAMINED_HIDDEN, /* has the hash of a new file, and never of an old one
			  */
	EXAMINED_IGNORED,
	EXAMINED_UNNAMED,
	EXAMINED_REPOSITORY, /* a .git directory that both layers have */
	EXAMINED_UNREADABLE,
	EXAMINED_TOO_DEEP,
	EXAMINED_TOO_LARGE,
	EXAMINED_TOO_MUCH, /* LIMIT_DRAFT_BYTES was used up */
	EXAMINED_COUNT
};

/* Where a link ends, once every link on the way has been followed. */
enum reach {
	REACH_IN_PROJECT, /* the new link, if it alone were applied */
	REACH_IN_BOX,     /* the new link, as the box sees it */
	REACH_OLD,        /* the link that the project has */
	REACH_COUNT
};

/*
 * The least hash of a text's lines, under each of several hash functions
 * (MinHash). Two texts agree in about as large a share of these as they have
 * lines in common. All zeros is no sketch.
 */
#define SKETCH_SIZE 32
struct sketch {
	uint32_t least[SKETCH_SIZE];
};

/*
 * A path that is in the upper layer, or that the upper layer hides. Entries
 * come depth first, each directory before what it holds.
 */
struct draft_entry {
	const char *path;
	enum examined examined;
	struct file_state before; /* in the project */
	struct file_state after;  /* as the box sees it */
	uint64_t old_size;
	uint64_t new_size;
	uint64_t stamp; /* of the project's side */
	bool in_upper;
	bool covers;  /* a directory that shows nothing of the project's */
	bool entered; /* entries follow for what it holds */

	/* At the path, and below it unless it is entered. */
	uint64_t changes;
	uint64_t deletions;

	/* Of a new file. */
	uint8_t score;
	const char *flags;
	bool blank; /* empty or ending in a hole, as a stand-in may be */
	uint64_t lines_added;
	uint64_t lines_removed;

	struct sketch sketch; /* of a text file that is created or deleted */

	/* Of links; else "". A place outside the project is "" too. */
	const char *old_target;
	const char *new_target;
	const char *reaches[REACH_COUNT];
};

void draft_entry_put(struct buf *out, const struct draft_entry *entry);

/* False unless it is one that a sound reader could send. */
must_check bool draft_entry_get(struct cursor *in, struct draft_entry *entry);

/* The values of a map of the paths that the user named. */
enum naming {
	NAMING_ON_THE_WAY,
	NAMING_ITSELF
};

/* Add a clean path, and the directories on the way to it. */
void naming_add(struct strmap *named, const char *path);

enum rendering {
	RENDER_PATCH,
	RENDER_ADDITIONS, /* the lines that it adds, or all of a binary file */
	RENDER_LINE_COUNTS, /* u64 added, u64 removed */
	RENDER_COUNT
};

enum prune {
	PRUNE_HIDE,   /* make the path itself hide the project's */
	PRUNE_MERGE,  /* let a directory show the project's again */
	PRUNE_REMOVE, /* unless it is a directory that holds something */
	PRUNE_COUNT
};

/*
 * A stamp is a hash of a path's state, by which a later change shows. The first
 * kind needs no look at the content; the second outlasts touch(1). For anything
 * but a file or a link the two are equal. See jailbox-draft(5).
 */
uint64_t stamp_of_stat(const struct stat *st);
uint64_t stamp_of_state(const struct file_state *state);
uint64_t stamp_of_path(const char *path);

/* In MSG_DRAFT_STAMPS: the draft has touched the path, so its old stamps stay.
 */
#define STAMP_KEPT 0

#endif
