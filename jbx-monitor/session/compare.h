/*
 * Having the differ compare the two sides of changes. It gets one file at a
 * time, so that the monitor's share of the work is spread over many turns of
 * its loop.
 */
#ifndef JBX_MONITOR_SESSION_COMPARE_H
#define JBX_MONITOR_SESSION_COMPARE_H

#include "jbx-monitor/judge/comparison.h"
#include "jbx-monitor/session/dispatch.h"

struct comparing {
	uint32_t request;         /* that the differ has, or 0 */
	bool checking;            /* its reply has come, and is being checked */
	struct comparisons *list; /* that it is for; NULL if no longer wanted */

	/* For the console's `diff`, until it is shown. */
	struct comparisons *net;
	size_t net_bytes;
	bool stat;
};

message_handler compare_on_compared;

/* Take `list` further, if the differ is free. Returns true once it is over. */
bool compare_step(struct session *s, struct comparisons *list);

/* Check more of the differ's reply, if that was put off until this turn. */
void compare_check_more(struct session *s);

/* Free *list, whole or not, unless it is NULL, and make it NULL. */
void compare_drop(struct session *s, struct comparisons **list);

/* Begin the console's `diff`, of changes whose contents are in the store. */
void compare_show(struct session *s, const struct changes *net, bool stat);

/* Take that further. Returns true unless it is still being prepared. */
bool compare_advance(struct session *s);

#endif
