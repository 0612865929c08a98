/* A cgroup v2 for a box, made below the one that this process is in. */
#ifndef JBX_BOX_LIMITS_CGROUP_H
#define JBX_BOX_LIMITS_CGROUP_H

#include "jbx-box/options.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Owns its paths. */
struct cgroups {
	char *own; /* where this process started */
	char *box;

	/*
	 * Only the root cgroup may have both processes and limited children.
	 * In any other, the processes outside the box move here. Else NULL.
	 */
	char *outside;
};

/* The name of the controller that enforces a limit. */
const char *cgroup_controller(enum limit limit);

/* Fill in the paths, and make nothing. Fails on a host without cgroup v2. */
must_check bool cgroups_locate(struct cgroups *cgroups, struct error *error);

/* Is the cgroup ours to divide, given that we are `processes` in number? */
must_check bool cgroups_check(const struct cgroups *cgroups,
    const struct limits *limits, size_t processes, struct error *error);

/* Returns a descriptor for cgroup_enter(), or -1. */
must_check int cgroups_create(const struct cgroups *cgroups,
    const struct limits *limits, struct error *error);

/* Move this process into the box's cgroup. Sets errno. */
must_check bool cgroup_enter(int fd);

/* A bit for each enum limit that the box has run into. */
uint8_t cgroups_hits(
    const struct cgroups *cgroups, const struct limits *limits);

/* Undo as much of cgroups_create() as was done, once the box has gone. */
must_check bool cgroups_remove(
    const struct cgroups *cgroups, const struct limits *limits);
void cgroups_free(struct cgroups *cgroups);

#endif
