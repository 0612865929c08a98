/* Carrying out an undo, as a logged session that can itself be undone. */
#ifndef JBX_MONITOR_UNDO_RESTORE_H
#define JBX_MONITOR_UNDO_RESTORE_H

#include "jbx-monitor/undo/steps.h"

/*
 * A step that fails is reported, and the rest go on. This fails if the log or
 * the worker does, or at SIGINT, SIGTERM or SIGHUP. `dir` is the new session's.
 */
must_check bool undo_restore(const struct state *state,
    const struct session_dir *dir, const struct target *target,
    const struct undo_steps *steps, struct worker *worker,
    struct undo_report *report, struct error *error);

#endif
