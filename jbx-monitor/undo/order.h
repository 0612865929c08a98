/* Putting an undo's steps in an order in which a failure loses no file. */
#ifndef JBX_MONITOR_UNDO_ORDER_H
#define JBX_MONITOR_UNDO_ORDER_H

#include "jbx-monitor/undo/steps.h"

/* Fill in the changes and needs, from net_changes_list() and the moves. */
void undo_order(struct undo_steps *steps, const struct changes *net,
    const struct changes *moves);

#endif
