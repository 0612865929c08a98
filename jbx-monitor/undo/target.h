/* Which session to undo, and which of its paths. */
#ifndef JBX_MONITOR_UNDO_TARGET_H
#define JBX_MONITOR_UNDO_TARGET_H

#include "common/state/state.h"
#include "common/txn/log_changes.h"
#include "common/txn/store.h"

struct target {
	struct session_dir dir;
	bool live;    /* and so not locked; target_open() then fails */
	bool guessed; /* the buyer has not pointed to its project */
	struct log_changes logged;
	struct store *store;  /* NULL if it changed nothing */
	struct strlist paths; /* clean; none stands for all */

	/* Where a crash, of it or of an undo of it, may have left a file. */
	struct strlist temporaries;
};

/*
 * Read the command's operands, [SESSION] [PATH...], and open, lock and replay
 * the session that they mean. `project`, unless it is NULL, is where a named
 * session's project is now. Close the target even if this fails.
 */
must_check bool target_open(struct target *target, const struct state *state,
    const struct strlist *operands, const char *project, struct error *error);
void target_close(struct target *target);

/* Is clean `path` among those to undo? */
bool target_covers(const struct target *target, const char *path);

/*
 * An absolute path as one within the project, or NULL. The way to the project
 * may lead through links, and the path itself may be gone. The caller frees it.
 */
char *within_project(const char *path, const char *project);

#endif
