/* What the gateway asks to have logged before it acts: a MSG_BOX_ATTEMPT. */
#ifndef JBX_BOX_GATEWAY_ATTEMPT_H
#define JBX_BOX_GATEWAY_ATTEMPT_H

#include "jbx-box/net/address.h"

struct net_attempt {
	bool lookup; /* or else a connection */
	enum denial denial;
	const char
	    *name;     /* looked up, refused, or that last resolved to `to` */
	uint16_t type; /* of a lookup */
	struct endpoint to; /* of a connection */
};

void attempt_put(struct buf *out, const struct net_attempt *attempt);

/* Leaves the name pointing into `body`. */
must_check bool attempt_get(struct span body, struct net_attempt *attempt);

#endif
