/*
 * Host names to addresses, by /etc/hosts and DNS. libevent's resolver does the
 * work, as getaddrinfo(3) blocks, and opens files that confinement takes away.
 */
#ifndef JBX_RELAYC_NET_RESOLVER_H
#define JBX_RELAYC_NET_RESOLVER_H

#include "common/wire/address.h"

#define RESOLVER_MAX_ADDRESSES 16

struct event_base;
struct lookup;
struct resolver;

/* In the order to try them: the two families take turns. */
struct addresses {
	union address items[RESOLVER_MAX_ADDRESSES];
	size_t count;
};

struct resolver *resolver_new(struct event_base *base);
void resolver_free(struct resolver *resolver);

/*
 * Call `done` once, and never from here; with no addresses, `why` says why.
 * The lookup is gone by then. If DNS fails for the name that was last
 * resolved, its old addresses are given: a laptop that wakes on another
 * network cannot learn of its new name servers.
 */
struct lookup *lookup_start(struct resolver *resolver, const char *host,
    void (*done)(void *arg, const struct addresses *found, const char *why),
    void *arg);

/* Safe on NULL. */
void lookup_cancel(struct lookup *lookup);

#endif
