/*
 * A session among the others on its project. One of `jailbox mcp` gives way to
 * a console, and a console names those that stay outside it.
 */
#ifndef JBX_MONITOR_SESSION_OTHERS_H
#define JBX_MONITOR_SESSION_OTHERS_H

#include <stdbool.h>

struct session;

/* All zeros in a session that gives way to nobody. */
struct giving_way {
	struct event *console_opened;
	int log_lock; /* tells a console that it need not name this session */
	bool begun;   /* the client's MCP server outlives this session */
};

/* Once the log is open: watch for a console, if the client follows consoles. */
void others_watch(struct session *s);

/* End the session if a console has opened. No call may advance before this. */
void others_give_way(struct session *s);

/* Call the clients of other sessions, before the console says it is active. */
void others_summon(struct session *s);

/* At a console, name each live session or box that it does not govern. */
void others_name(struct session *s);

/* Before the children are stopped: release a server that outlives us. */
void others_finish(struct session *s);

#endif
