/*
 * A second try at a lookup, made as libc would. libevent 2.1's resolver drops a
 * truncated answer, and may ask a failing name server again instead of the
 * next.
 */
#ifndef JBX_RELAYC_NET_DNS_RETRY_H
#define JBX_RELAYC_NET_DNS_RETRY_H

#include "jbx-relayc/net/resolver.h"

struct dns_retry;
struct evdns_base;

/*
 * Ask the first three name servers of `dns` in turn, for two seconds each, and
 * for two more over TCP if the answer is truncated. Put the answer in `found`
 * if it has addresses. Call `done` once, and never from here. Returns NULL if
 * `host` is not a name that DNS can carry. No search domain is added to it.
 */
struct dns_retry *dns_retry_start(struct event_base *base,
    struct evdns_base *dns, const char *host, struct addresses *found,
    void (*done)(void *arg), void *arg);

/* Safe on NULL, and before `done`, but not from within it. */
void dns_retry_free(struct dns_retry *query);

#endif
