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

/* The content of a symbolic link is its target. */
struct file_state {
	enum file_type type;
	uint32_t mode;       /* the low 12 bits; 0 when absent */
	struct digest hash;  /* of its content; otherwise zero */
	struct span content; /* borrowed, where it is at hand */
	bool other_owner;    /* than it would have if undo made it anew */
};

/*
 * With `from`, the file there, which is in state `after`, moves to `path`,
 * which is absent. A change of type is a removal and then a creation.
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
 * Same type, mode and content. A directory's set-group-ID
 * bit does not count: a new one takes it from its parent.
 */
bool state_equal(const struct file_state *a, const struct file_state *b);

/* Is it a file or a symbolic link? */
bool state_has_content(const struct file_state *state);

/* Does it put content at its path, other than by a move? */
bool change_writes_content(const struct change *change);

/*
 * Was a change of an interrupted intent made, given what is `found` at its
 * path? If so, it takes the mode that the file system gave it.
 */
bool change_settle(struct change *change, const struct file_state *found);

/* A copy that owns its paths. */
struct change change_copy(const struct change *change);
void change_free(const struct change *change);

/* The change that takes `change` back. It borrows the paths. */
struct change change_inverse(const struct change *change);

/* Append a copy. */
void changes_add(struct changes *list, const struct change *change);
void changes_drop_last(struct changes *list);
void changes_free(struct changes *list);

#endif
