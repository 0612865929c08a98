/* All that connections need from the system, loaded before confinement. */
#ifndef JBX_RELAYC_NET_NET_H
#define JBX_RELAYC_NET_NET_H

#include "common/base/util.h"

struct net {
	struct event_base *base;
	struct resolver *resolver;
	struct tls *tls;
	const char *proxy;    /* HTTPS_PROXY, or "" */
	const char *no_proxy; /* NO_PROXY, or "" */
};

/* Call this before confine(). SIGPIPE must be ignored. */
struct net *net_new(struct event_base *base);

/* Cancel every dial and fetch first. */
void net_free(struct net *net);

#endif
