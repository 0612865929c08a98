/*
 * What `jailbox run` never takes from the host, even if a link or a version
 * manager's variable leads there.
 */
#ifndef JBX_BOX_RUN_PRIVATE_H
#define JBX_BOX_RUN_PRIVATE_H

#include "jbx-box/plan.h"

/* Why the real path `path` must stay outside the box, or NULL. */
const char *private_objection(const struct box_plan *plan, const char *path);

#endif
