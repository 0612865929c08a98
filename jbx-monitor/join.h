/* What `jailbox mcp` and `jailbox call` share: join a session, or run one. */
#ifndef JBX_MONITOR_JOIN_H
#define JBX_MONITOR_JOIN_H

#include "jbx-monitor/follow.h"
#include "jbx-monitor/options.h"

/*
 * Open the project and return a connection to its live session, or -1 if the
 * caller is to run its own. Exits if the flags cannot be honoured either way.
 * A `client` is made to follow consoles, unless its flags rule that out.
 */
int join_session(struct options *options, struct project *project,
    struct sole_client *client);

#endif
