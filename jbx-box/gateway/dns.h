/*
 * DNS in terms of the gateway's addresses. Pure.
 *
 * A query is never passed on as it came. It is read into a question, and a new
 * one is written from that, so the resolver sees nothing else of the box's.
 */
#ifndef JBX_BOX_GATEWAY_DNS_H
#define JBX_BOX_GATEWAY_DNS_H

#include "common/wire/dns.h"
#include "jbx-box/net/address.h"

/* Does `packet` answer `question`? Adds the addresses that it gives. */
must_check bool dns_get_reply(struct span packet,
    const struct question *question, struct prefixes *addresses);

/* The name servers of a resolv.conf(5), or else 127.0.0.1, as libc has it. */
size_t dns_servers(struct span text, struct ip servers[DNS_SERVERS_MAX]);

#endif
