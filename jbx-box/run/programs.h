/*
 * What `jailbox run` takes from the host unasked: the agent, its interpreter
 * and the version managers' toolchains. They are found by their paths alone,
 * and never through the project; nothing is run.
 */
#ifndef JBX_BOX_RUN_PROGRAMS_H
#define JBX_BOX_RUN_PROGRAMS_H

#include "jbx-box/plan.h"
#include "jbx-box/run/agent.h"

/* The agent's program, or NULL. `project` may be NULL. The caller frees it. */
char *program_locate(const struct agent *agent, const char *project);

/* Fill in plan->found, and add it to the view. Fatal without the agent. */
void programs_find(struct box_plan *plan);
void programs_free(struct found_programs *found);

#endif
