/* Which child may send which message, and when. All else is a violation. */
#ifndef JBX_MONITOR_SESSION_DISPATCH_H
#define JBX_MONITOR_SESSION_DISPATCH_H

#include "jbx-monitor/session/peer.h"

/* A message that has passed the table. */
struct delivery {
	struct peer *peer;
	uint32_t id;
	struct cursor in;
	struct buf *body; /* what `in` reads; a handler may take it */
	enum msg_type type;
};

/* A handler returns false if the message is malformed or answers nothing. */
typedef bool message_handler(struct session *s, struct delivery *d);

void dispatch(struct peer *peer, struct msg *msg);

#endif
