/*
 * The joiner connects to the project's live session for a --tools-only box, so
 * that the supervisor needs no right to dial. A request has no content, and so
 * cannot choose what is dialled.
 */
#ifndef JBX_BOX_JOINER_H
#define JBX_BOX_JOINER_H

#include "common/spawn/spawn.h"

must_check bool joiner_start(
    struct child *joiner, const char *project, struct error *error);

/* A connection to whichever session is live now, or -1. */
int joiner_connect(const struct child *joiner);

#endif
