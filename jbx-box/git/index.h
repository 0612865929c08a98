/* What git's index says of the files that the box does not have as they are. */
#ifndef JBX_BOX_GIT_INDEX_H
#define JBX_BOX_GIT_INDEX_H

#include "common/protocol/box_walk.h"
#include "common/spawn/spawn.h"

/* The most files that the box has only as git's index describes them. */
#define TRACKED_MAX 500000

/*
 * Git takes a file for unchanged if its mode, size and time are those in the
 * index. So a stand-in for a tracked file is given these.
 */
struct tracked {
	char *path; /* in the box */
	uint32_t mode;
	uint32_t size;
	uint32_t seconds;
	char *text; /* a link's target, or what a file starts with */
};

struct tracked_list {
	struct tracked *items;
	size_t count;
	size_t capacity;
};

/*
 * Ask `reader` for the index in `git_dir`, which is at or below its `root`, and
 * visit each entry. False if it cannot be read whole.
 */
must_check bool index_list(const struct child *reader, const char *root,
    const char *git_dir,
    void (*visit)(void *arg, const struct index_entry *entry), void *arg);

/*
 * Add the file that is at `path` in the box and at `outside` on the host.
 * Returns whether it has grown beyond the size that its stand-in gets.
 */
bool tracked_add(struct tracked_list *list, const char *path,
    const char *outside, const struct index_entry *entry);

/* Add to `list` a copy of `file`. Fatal past TRACKED_MAX. */
void tracked_append(struct tracked_list *list, const struct tracked *file);
void tracked_free(struct tracked_list *list);

#endif
