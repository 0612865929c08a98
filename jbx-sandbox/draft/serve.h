/* The reader of a draft, which sees the project and the draft's upper layer. */
#ifndef JBX_SANDBOX_DRAFT_SERVE_H
#define JBX_SANDBOX_DRAFT_SERVE_H

#include "jbx-sandbox/draft/layers.h"

/*
 * Answer the monitor until it closes `socket`. `git` is the repository's
 * directory if that is outside the project, or -1. Returns false if the monitor
 * broke the protocol.
 */
must_check bool draft_serve(
    int socket, const struct layers *root, int git, const char *host_path);

#endif
