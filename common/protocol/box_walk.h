/* The walks that the reader makes for a box, and the paths that they report. */
#ifndef COMMON_PROTOCOL_BOX_WALK_H
#define COMMON_PROTOCOL_BOX_WALK_H

#include "common/base/strmap.h"

/* A walk counts all hard links, and reports only the first few. */
#define HARD_LINKS_NAMED 20

enum walk_purpose {
	FOR_READ_ONLY, /* a project, after PRESCAN_FOR_BOX */
	FOR_WRITABLE,  /* likewise */
	FOR_CHANGES,   /* that writable project again, once the box has ended */
	FOR_TOOLCHAIN, /* a tree given to --ro */
	WALK_PURPOSE_COUNT
};

struct walk_request {
	enum walk_purpose purpose;
	uint32_t prefix_len;    /* of the tree's own path in the box */
	struct strlist skipped; /* clean paths that the box will not see */
};

/* The restrictions come first, the strictest at the top. */
enum path_class {
	PATH_MASKED,    /* there, but unreadable */
	PATH_READ_ONLY, /* runs on the host unasked */
	PATH_REDACTED,  /* read-only, and replaced by the reader's stand-in */
	RESTRICTION_COUNT,

	PATH_HARD_LINKED = RESTRICTION_COUNT, /* writable, with other names */
	PATH_CHANGED, /* may run unasked, and is new, changed or unreadable */
	PATH_CLASS_COUNT
};

void walk_request_put(struct buf *out, const struct walk_request *request);

/* The caller frees request->skipped in any case. */
must_check bool walk_request_get(
    struct cursor *in, struct walk_request *request);

/* Read a MSG_WALK_PATH. NULL unless a sound walk for `purpose` could send it.
 */
const char *walk_path_get(
    struct cursor *in, enum walk_purpose purpose, enum path_class *class);

#endif
