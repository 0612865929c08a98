/*
 * What is at a path, byte for byte and with no link followed. Paths start from
 * the working directory, which is the project.
 */
#ifndef JBX_SANDBOX_INSPECT_H
#define JBX_SANDBOX_INSPECT_H

#include <sys/stat.h>

#include "common/base/status.h"
#include "common/protocol/change.h"

struct inspection {
	struct file_state state;
	struct stat st; /* from before it was read */
	int fd;         /* as open_entry() leaves it */
};

/*
 * Open the directory that holds `path` with O_PATH. Gives ST_NOT_FOUND if there
 * is none and ST_LINK if a link is on the way. The caller closes *dir.
 */
must_check enum status open_parent(const char *path, int *dir);

/*
 * Find `name` in `dir`; *st is all zeros if it is absent. For a regular file,
 * *fd is left open for the caller to close, whatever the status. Otherwise it
 * is -1.
 */
must_check enum status open_entry(
    int dir, const char *name, struct stat *st, int *fd);

/* The same with its state. A file above `largest` gets a hash of zeros. */
must_check enum status inspect_at(
    int dir, const char *name, uint64_t largest, struct inspection *found);

/* Is `name` in `dir` still the file that `then` describes, and unchanged? */
bool is_untouched(int dir, const char *name, const struct stat *then);

/*
 * Answer the body of a MSG_INSPECT with that of a MSG_INSPECTED. Returns false
 * if the message is malformed.
 */
bool inspect_reply(struct cursor *in, struct buf *out);

#endif
