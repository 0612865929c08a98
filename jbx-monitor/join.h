/* What `jailbox mcp` and `jailbox call` share: join a session, or run one. */
#ifndef JBX_MONITOR_JOIN_H
#define JBX_MONITOR_JOIN_H

#include "common/spawn/spawn.h"
#include "jbx-monitor/options.h"

/*
 * Open the project and return a connection to its live session, or -1 if the
 * caller is to run its own. Exits if the flags cannot be honoured either way.
 */
int join_session(struct options *options, struct project *project);

/*
 * Copy standard input to that connection and its answers to standard output,
 * unparsed, until the session has closed it and every answer is written.
 * Neither direction ever waits for the other.
 */
void join_copy_stdio(int session);

#endif
