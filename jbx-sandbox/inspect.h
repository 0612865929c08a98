/*
 * What is at a path, byte for byte and with no link followed. Paths start from
 * the working directory, which is the project.
 */
#ifndef JBX_SANDBOX_INSPECT_H
#define JBX_SANDBOX_INSPECT_H

#include "common/base/status.h"
#include "common/protocol/change.h"

/*
 * Open the directory that holds `path` with O_PATH. Gives ST_NOT_FOUND if there
 * is none and ST_LINK if a link is on the way. The caller closes *dir.
 */
must_check enum status open_parent(const char *path, int *dir);

/*
 * The state of `name` in `dir`. A file above LIMIT_FILE, which no change can
 * have made, gets a hash of zeros. For a file, *file is left open for the
 * caller to close, whatever the status; otherwise it is -1.
 */
must_check enum status inspect_at(
    int dir, const char *name, struct file_state *state, int *file);

/*
 * Answer the body of a MSG_INSPECT with that of a MSG_INSPECTED. Returns false
 * if the message is malformed.
 */
bool inspect_reply(struct cursor *in, struct buf *out);

#endif
