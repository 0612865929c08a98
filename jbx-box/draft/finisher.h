/*
 * The finisher runs `jailbox draft finish` on the supervisor's terminal when a
 * draft's box has ended. A confined supervisor can start no program, so this
 * child is forked early, and waits. It is told only when to go on, and whether
 * to ask the user anything.
 */
#ifndef JBX_BOX_DRAFT_FINISHER_H
#define JBX_BOX_DRAFT_FINISHER_H

#include "jbx-box/plan.h"

/* Fatal on failure. If the supervisor ends first, the finisher does nothing. */
void finisher_start(struct child *finisher, const struct box_plan *plan);

/* Close `draft`, which lifts its lock, and wait for the finisher to be done. */
void finisher_run(struct child *finisher, struct draft *draft, bool may_ask);

#endif
