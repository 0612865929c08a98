/* What --ro adds to the box, and what the user should add with it. */
#ifndef JBX_BOX_TOOLCHAINS_H
#define JBX_BOX_TOOLCHAINS_H

#include "jbx-box/plan.h"

/* Why the real path `path` cannot be a toolchain, or NULL. */
const char *toolchain_objection(const struct box_plan *plan, const char *path);

/* Fill in plan->toolchains, and add them to the view. Fatal on a bad one. */
void toolchains_find(struct box_plan *plan);

/*
 * Give the box the links on the way to a toolchain's programs. Warn of each
 * program, and each virtual environment of the project, that leads to a path
 * which the box does not have.
 */
void toolchains_follow_links(struct box_plan *plan);

/* Append the toolchains' part of PATH, with a colon after each directory. */
void toolchains_put_path(struct buf *path, const struct box_plan *plan);

#endif
