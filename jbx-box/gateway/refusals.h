/* The hosts that a box was refused, for its closing summary. Pure. */
#ifndef JBX_BOX_GATEWAY_REFUSALS_H
#define JBX_BOX_GATEWAY_REFUSALS_H

#include "jbx-box/gateway/attempt.h"

#define REFUSALS_MAX 10
#define REFUSAL_LINE_MAX 600

/* All zeros is none. */
struct refusals {
	/* Each is the flag that would allow one host, and perhaps a remark. */
	char lines[REFUSALS_MAX][REFUSAL_LINE_MAX];
	size_t count;
	bool more; /* than there are lines for */
};

/* Ignores what was allowed, is listed already, or no flag would allow. */
void refusals_note(
    struct refusals *refusals, const struct net_attempt *attempt);

/* Drop the names that `host`, as --allow-host takes it, has since allowed. */
void refusals_forget(struct refusals *refusals, const char *host);

#endif
