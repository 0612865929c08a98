/* What a box asks its readers for: walks, stand-ins and git's index. */
#ifndef COMMON_PROTOCOL_BOX_WALK_H
#define COMMON_PROTOCOL_BOX_WALK_H

#include "common/base/strmap.h"

/* A walk counts all hard links, and reports only the first few. */
#define HARD_LINKS_NAMED 20

/* Of the paths of each class that is no restriction. */
#define WALK_PATHS_MAX 10000

#define ADOPTED_FILES_MAX 5000
#define ADOPTED_BYTES_MAX MIB(64)

#define STAND_IN_MAX \
	MIB(1) /* of a file that is read for one, and of its text */
#define INDEX_BATCH KIB(64)

/* Git's settings in the box. Each repository's stand-in includes the masks. */
#define BOX_GIT "/run/jailbox/git"
#define BOX_GIT_MASKS BOX_GIT "/masks"
#define BOX_GIT_IDENTITY BOX_GIT "/identity"

enum walk_purpose {
	FOR_READ_ONLY, /* a project, after PRESCAN_FOR_BOX */
	FOR_WRITABLE,  /* likewise */
	FOR_DRAFT,     /* likewise */
	FOR_CHANGES,   /* a writable project again, once the box has ended */
	FOR_TOOLCHAIN, /* a tree given to --ro */
	WALK_PURPOSE_COUNT
};

struct walk_request {
	enum walk_purpose purpose;
	uint32_t prefix_len;    /* of the tree's own path in the box */
	bool git_directory;     /* the tree is one, and has had no pre-scan */
	struct strlist skipped; /* clean paths that the box will not see */
	bool movable; /* the box will be able to move what is restricted */
};

/* The restrictions come first, the strictest at the top. */
enum path_class {
	PATH_MASKED,    /* secret or hidden, and replaced by a stand-in */
	PATH_REDACTED,  /* one of git's own files, replaced likewise */
	PATH_READ_ONLY, /* runs on the host unasked */
	RESTRICTION_COUNT,

	PATH_HARD_LINKED = RESTRICTION_COUNT, /* writable, with other names */
	PATH_CHANGED,   /* may run unasked, and is new, changed or unreadable */
	PATH_DISPLACED, /* was restricted, and is gone or another file */

	/* An overlay cannot copy up what has another owner or group. */
	PATH_ADOPTED, /* the draft is to have a copy of it from the start */
	PATH_FOREIGN, /* too much to copy, so the draft cannot change it */
	PATH_CLASS_COUNT
};

/* What to make of a stand-in's text, unless git tracks the file. */
enum stand_in {
	STAND_IN_NONE,   /* mask the file with one that cannot be opened */
	STAND_IN_BARE,   /* show nothing of the original's size and time */
	STAND_IN_PADDED, /* give it both */
	STAND_IN_COUNT
};

struct index_entry {
	const char *path; /* from the top of the work tree */
	uint32_t mode;
	uint32_t size;
	uint32_t seconds;
	uint32_t nanoseconds;
	uint64_t object; /* the start of its name */
	bool stale;      /* git has yet to compare the file with the object */
};

void index_entry_put(struct buf *out, const struct index_entry *entry);

/* False if it is malformed, or has a path that git would not check out. */
must_check bool index_entry_get(struct cursor *in, struct index_entry *entry);

void walk_request_put(struct buf *out, const struct walk_request *request);

/* The caller frees request->skipped in any case. */
must_check bool walk_request_get(
    struct cursor *in, struct walk_request *request);

/* Read a MSG_WALK_PATH. NULL unless a walk for `purpose` could send it. */
const char *walk_path_get(
    struct cursor *in, enum walk_purpose purpose, enum path_class *class);

#endif
