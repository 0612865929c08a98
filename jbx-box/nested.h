/*
 * --nested: programs in the box may make user namespaces, and mount in them.
 *
 * The kernel locks the box's mounts there, so masks and read-only mounts hold.
 * It does not keep a name in place for a namespace that has dropped the mount
 * on it, so in a writable project a restricted file can be moved or replaced.
 */
#ifndef JBX_BOX_NESTED_H
#define JBX_BOX_NESTED_H

#include "jbx-box/plan.h"

/* Does the box nest in the host's kernel? A guest's always allows it. */
bool nested_on_host(const struct box_options *options);

/* Can the box move or remove a masked or read-only file? */
bool nested_moves_masks(const struct box_options *options);

/* Is `uid` the root of the host, and not only that of a user namespace? */
bool is_host_root(uid_t uid);

/* Does a mask hold when its file is moved? Not on Linux 6.1. `project` may be
 * NULL. */
must_check bool nested_may_write(
    const struct project *project, struct error *error);

/* Fatal if this box must not be nested. */
void nested_check(const struct box_plan *plan);

/* Can this user have it on this host? If not, why? Changes namespace. */
must_check bool nested_available(struct error *error);

/* Add the banner's lines, if any. */
void nested_describe(const struct box_options *options, struct strlist *lines);

#endif
