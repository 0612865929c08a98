/* A reader's pre-scan from start to end, for a caller with no event loop. */
#ifndef COMMON_SPAWN_SCAN_H
#define COMMON_SPAWN_SCAN_H

#include "common/base/strmap.h"
#include "common/protocol/findings.h"
#include "common/spawn/spawn.h"

/* Set the first group of members, and leave the rest zero. */
struct scan {
	struct child reader;    /* from spawn_worker() */
	bool showing_progress;  /* on standard error */
	struct policy *ignores; /* if not NULL, gets each .jailboxignore */

	struct buf rules;
	struct msg last; /* `result` points into it */
	struct prescan result;
	struct findings findings; /* sorted */
	struct strlist runs; /* paths that run unasked under another name */
};

/* Have the scan follow a rule. Its form is a rule_visitor's, and never fails.
 */
bool scan_add_rule(void *scan, enum rule_kind kind, const char *text);

/* Stops the reader, whatever the outcome. */
must_check bool scan_run(struct scan *scan, struct error *error);
void scan_free(struct scan *scan);

#endif
