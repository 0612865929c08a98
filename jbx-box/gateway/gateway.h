/*
 * The gateway: the one process that touches both networks. It lives in the
 * host's and holds listeners that were made in the box's. It parses what the
 * box sends, has no key and no files, and does nothing until the supervisor has
 * logged it.
 */
#ifndef JBX_BOX_GATEWAY_GATEWAY_H
#define JBX_BOX_GATEWAY_GATEWAY_H

#include "jbx-box/gateway/access.h"
#include "jbx-box/gateway/attempt.h"
#include "jbx-box/gateway/dns.h"
#include "jbx-box/gateway/neighbours.h"
#include "jbx-box/net/tunnel.h"

/* A socket on which the builder sends the listeners, in this order. */
#define HANDOVER_FD 3
enum listener {
	LISTENER_DNS,
	LISTENER_IPV4,
	LISTENER_IPV6, /* left out if the box has no IPv6 */
	LISTENER_COUNT
};

/* A socket on which the supervisor sends the hosts of `box allow`. */
#define ALLOW_FD 4

/* With --secret, a socket on which connections are handed to the broker. */
#define BROKER_FD 5
#define BROKERED_MARK "="

#define CONNECTIONS_MAX 1024
#define LOOKUPS_MAX 256

struct gateway {
	struct event_base *base;
	struct access access;
	struct strlist brokered; /* the hosts of all secrets */
	struct neighbours neighbours;
	struct ip servers[DNS_SERVERS_MAX];
	size_t nservers;
	struct tunnels connections;
	size_t connections_max;
	size_t lookups;
};

/* Returns once `attempt` is in the log, and exits if it never will be. */
void gateway_report(const struct net_attempt *attempt);

/* Answer one datagram that waits on `listener`. */
void resolver_take_datagram(struct gateway *gateway, int listener);

/* Take over a connection, and answer the queries that come on it. */
void resolver_take_stream(struct gateway *gateway, int fd);

/*
 * Its arguments are the --allow-host names and the --allow-addr endpoints, then
 * BROKERED_MARK and the hosts of the secrets.
 */
int gateway_main(int argc, char **argv);

#endif
