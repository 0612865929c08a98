/*
 * The copies of the user's settings and instructions in an agent's kept home.
 * A file is copied when it is new or has changed on the host, and removed when
 * it has gone from there; otherwise what the box has made of it stays.
 */
#ifndef JBX_BOX_RUN_COPIES_H
#define JBX_BOX_RUN_COPIES_H

#include "jbx-box/plan.h"

/*
 * Bring them up to date. Warns of each file that cannot be copied whole. Fatal
 * if the agent's program is a script that holds a key.
 */
void copies_update(const struct box_plan *plan);

#endif
