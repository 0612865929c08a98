/*
 * The joiner connects to the project's live session for a process that has no
 * right to dial: the supervisor of a --tools-only box, or the MCP server of
 * `jailbox mcp`. A request has no content, and so cannot choose what is
 * dialled.
 */
#ifndef COMMON_SPAWN_JOINER_H
#define COMMON_SPAWN_JOINER_H

#include "common/spawn/spawn.h"

enum joiner_start {
	JOINER_AT_ONCE,  /* it confines itself and sends MSG_READY */
	JOINER_ON_DEMAND /* it sleeps until its first request, and then confines
			    itself */
};

must_check bool joiner_start(struct child *joiner, const char *project,
    enum joiner_start start, struct error *error);

/* Ask on the joiner's socket for whichever session is live now; or -1. */
int joiner_connect(int joiner);

#endif
