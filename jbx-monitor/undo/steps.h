/* Working out, from a session's log and the files as they are, what to do. */
#ifndef JBX_MONITOR_UNDO_STEPS_H
#define JBX_MONITOR_UNDO_STEPS_H

#include "jbx-monitor/batch/worker.h"
#include "jbx-monitor/undo/report.h"
#include "jbx-monitor/undo/target.h"

struct undo_steps {
	struct strlist strays; /* the temporary files of a crash, to go first */
	struct changes changes; /* in order, without contents or moves */

	/* For each step that removes or overwrites a moved file, one more than
	 * the index of the step that first puts it back; else 0. */
	size_t *needs;
};

/*
 * Changes nothing in the project. Settles the target's open intent, and reports
 * the paths that must stay. The steps are of no use if the worker was lost.
 */
void undo_steps_plan(struct undo_steps *steps, struct target *target,
    struct worker *worker, struct undo_report *report);
void undo_steps_free(struct undo_steps *steps);

#endif
