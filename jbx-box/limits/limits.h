/*
 * --memory, --cpus and --pids without --vm.
 *
 * Bubblewrap and all below it go in a cgroup of their own. The supervisor and
 * its other children stay outside, and so outlive what the limits kill. The
 * supervisor can open no file, and may itself be killed, so a child of its own,
 * the cleaner, removes the cgroup. The cleaner reads no message from anyone.
 */
#ifndef JBX_BOX_LIMITS_LIMITS_H
#define JBX_BOX_LIMITS_LIMITS_H

#include "common/spawn/spawn.h"
#include "jbx-box/options.h"

struct limiter {
	struct child cleaner; /* pid -1 in a box with no cgroup */
	int cgroup;           /* for cgroup_enter(), or -1 */
};

/*
 * Call this before anything else is started: it may run box_main() anew, with
 * `argv`, in another cgroup. Fatal if a limit cannot be enforced.
 */
void limits_start(
    struct limiter *limiter, const struct box_options *options, char **argv);

/* Once the box has gone. Returns a bit for each enum limit that it hit. */
uint8_t limits_finish(struct limiter *limiter);

/* Could a child of this process's parent have all the limits? If not, why? */
must_check bool limits_available(struct error *error);

/* Add the limits that were asked for to the banner's line, if any. */
void limits_describe(const struct box_options *options, struct strlist *parts);

/* For the log's first and last entries. */
void limits_record(struct buf *record, const struct limits *limits);
void limits_record_hits(struct buf *record, uint8_t hits);

/* Say which limits were hit, and what that did. --quiet omits mere slowing. */
void limits_report(const struct box_options *options, uint8_t hits);

#endif
