/* What a box gets in place of a masked file, and what git's index says of it.
 */
#ifndef JBX_SANDBOX_READER_STAND_IN_H
#define JBX_SANDBOX_READER_STAND_IN_H

#include "jbx-sandbox/reader/box_walk.h"

/* Append a regular file of at most `max` bytes, whatever the policy says. */
must_check bool load_unjudged(
    struct view *view, const char *path, size_t max, struct buf *out);

/* Answer MSG_MAKE_STAND_IN and MSG_LIST_INDEX. Both paths are clean. */
void send_stand_in(struct view *view, uint32_t id, struct box_notes *notes,
    const char *path, const char *top);
void send_index(struct view *view, uint32_t id, const char *path);

#endif
