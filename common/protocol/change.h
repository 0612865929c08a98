/*
 * A change takes one path from one state to another. Every tool that writes
 * comes down to a list of them, and so does undo. The buyer is shown changes,
 * the log records them, and the writer applies one only while the path is
 * still in its `before` state.
 */
#ifndef COMMON_PROTOCOL_CHANGE_H
#define COMMON_PROTOCOL_CHANGE_H

#include "common/base/digest.h"

enum file_type {
	FT_ABSENT,
	FT_FILE,
	FT_DIRECTORY,
	FT_SYMLINK,
	FT_OTHER,
	FT_COUNT
};

/* As the log and the tools' results spell it. */
const char *file_type_name(enum file_type type);

struct file_state {
	enum file_type type;
	uint32_t mode;       /* the low 12 bits; 0 when absent */
	struct digest hash;  /* of a file; otherwise zero */
	struct span content; /* of a file, borrowed, where it is at hand */
};

/*
 * With `from`, the file there, which is in state `after`, moves to `path`,
 * which is absent. A change never turns a file into a directory or back.
 */
struct change {
	char *path;
	char *from;
	struct file_state before;
	struct file_state after;
};

/* Owns the paths of its changes, not their contents. All zeros is empty. */
struct changes {
	struct change *items;
	size_t count;
	size_t capacity;
};

/*
 * Same type and mode, and for files the same hash. A directory's set-group-ID
 * bit does not count: a new one takes it from its parent.
 */
bool state_equal(const struct file_state *a, const struct file_state *b);

/* The change that takes `change` back. It borrows the paths. */
struct change change_inverse(const struct change *change);

/* Append a copy. */
void changes_add(struct changes *list, const struct change *change);
void changes_drop_last(struct changes *list);
void changes_free(struct changes *list);

#endif
