/* Reading git's index, versions 2 to 4: see gitformat-index(5). Pure. */
#ifndef JBX_SANDBOX_READER_GITINDEX_H
#define JBX_SANDBOX_READER_GITINDEX_H

#include "common/protocol/box_walk.h"

#define GITINDEX_MAX MIB(256)

/*
 * Call `visit` for each entry that should be in the work tree. Returns false,
 * and calls nothing, if the index is damaged or split over two files.
 */
must_check bool gitindex_read(struct span index,
    void (*visit)(void *arg, const struct index_entry *entry), void *arg);

#endif
