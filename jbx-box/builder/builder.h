/*
 * The builder builds the box, and stays to keep its masks in place.
 *
 * It makes a user namespace that owns the box's network and mounts, and starts
 * bubblewrap, which puts the box in a second one below that. So even root in
 * the box has no say over the rules, and finds every mount locked.
 */
#ifndef JBX_BOX_BUILDER_BUILDER_H
#define JBX_BOX_BUILDER_BUILDER_H

#include "jbx-box/plan.h"

/*
 * The builder's socket takes each MSG_BOX_RESTRICT and then MSG_BOX_BUILD,
 * and for a draft replies up to MSG_BOX_MOUNTED. Then the box's init has it.
 * From then until it ends, the builder alone talks on `reader`, the socket of
 * the project's reader. It sends the gateway's listeners on `handover`. It puts
 * the box, but not itself, in `cgroup`. Any of the three may be -1. On SIGTERM
 * it kills the box, and ends once that is gone.
 */
must_check bool builder_start(struct child *builder,
    const struct box_plan *plan, int handover, int reader, int cgroup,
    struct error *error);

/*
 * Wait until the last process of a box that is ending has gone, but not for the
 * builder's exit. That unmounts a draft, and the kernel then syncs the whole
 * file system of the state directory, which can take minutes.
 */
void builder_await_box(struct child *builder);

/* Become root of a new user namespace, with new ones of `others`. Or fatal. */
void enter_namespaces(int others);

/* Mount `lower` and the layers whose paths begin with `layers`. Or fatal. */
void overlay_mount(const char *lower, const char *layers, const char *point);

/* How a message from one of our own processes begins. */
#define OWN_PREFIX "jbx-box: "

/* Turn what the builder printed as the box failed to start into a cause. */
void builder_explain(const char *output, struct error *error);

#endif
