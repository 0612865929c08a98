/* Summing up a text so that a moved and edited copy of it can be found. */
#ifndef JBX_SANDBOX_DRAFT_SKETCH_H
#define JBX_SANDBOX_DRAFT_SKETCH_H

#include "common/protocol/draft.h"

/* Indentation and blank lines do not count. */
struct sketch sketch_of(struct span text);

#endif
