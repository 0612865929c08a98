/* Asking systemd for a cgroup, where the one that we are in is not ours. */
#ifndef JBX_BOX_LIMITS_SCOPE_H
#define JBX_BOX_LIMITS_SCOPE_H

#include "common/spawn/spawn.h"
#include "jbx-box/options.h"

/*
 * Would a new scope have the controllers for `limits`? No systemd-run(1) in
 * `project`, which may be NULL, is used.
 */
must_check bool scope_try(const struct project *project,
    const struct limits *limits, struct error *error);

/* Start box_main() again in a new scope. Returns only on failure. */
void scope_restart(
    const struct project *project, char **argv, struct error *error);

/* Is this the process that scope_restart() started? */
bool scope_entered(void);

/* What those two run in the scope. */
int scope_trial_main(int argc, char **argv);
int scope_main(int argc, char **argv);

#endif
