/* Stamping a project for a draft's base: see common/spawn/draft_base.h. */
#ifndef JBX_SANDBOX_DRAFT_STAMPS_H
#define JBX_SANDBOX_DRAFT_STAMPS_H

#include "jbx-sandbox/draft/layers.h"

/* Send every MSG_DRAFT_STAMPS. False if the parent has gone. */
must_check bool stamps_send(int socket, const struct layers *root);

#endif
