#include "jbx-box/gateway/gateway.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/confine/confine.h"
#include "jbx-box/gateway/filter.h"
#include "jbx-box/net/link.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/net/tunnel.h"
#include "jbx-box/protocol.h"

/* For both families; the kernel's headers for it clash with libc's. */
#define ORIGINAL_DESTINATION 80
#define SPARE_DESCRIPTORS 32

void
gateway_report(const struct net_attempt *attempt)
{
	autobuf struct buf body = { 0 };
	struct msg reply = { 0 };

	attempt_put(&body, attempt);
	if (!msg_send(IPC_FD, MSG_BOX_ATTEMPT, 0, &body) ||
	    !msg_receive(IPC_FD, &box_protocol, &reply) ||
	    reply.type != MSG_BOX_LOGGED)
		exit(EXIT_SUCCESS);
	buf_free(&reply.body);
}

/* Where it was bound before the rules turned it; else it came straight here. */
static struct endpoint
destination(int fd)
{
	union address address = { 0 };
	socklen_t len = sizeof(address);

	if (getsockname(fd, &address.any, &len) == 0)
		getsockopt(fd,
		    address.any.sa_family == AF_INET ? SOL_IP : SOL_IPV6,
		    ORIGINAL_DESTINATION, &address, &len);
	return endpoint_from(&address);
}

static void
connect_through(struct gateway *gateway, int inside, const struct endpoint *to)
{
	const int outside = socket_dial(to, SOCK_STREAM);

	if (outside == -1)
		socket_abort(inside);
	else
		filter_start(gateway,
		    tunnel_start(
			gateway->base, inside, outside, &gateway->connections),
		    to);
}

static bool
is_full(const struct gateway *gateway)
{
	return gateway->connections.count >= gateway->connections_max;
}

/* Returns false if none was waiting. */
static bool
take_connection(struct gateway *gateway, int listener)
{
	const struct ip resolver = ip_of(BOX_RESOLVER);
	const int inside = socket_accept(listener);
	struct net_attempt attempt = { 0 };

	if (inside == -1)
		return false;
	attempt.to = destination(inside);
	if (attempt.to.port == DNS_PORT &&
	    ip_equal(&attempt.to.ip, &resolver)) {
		resolver_take_stream(gateway, inside);
		return true;
	}
	attempt.name = access_name_of(&gateway->access, &attempt.to.ip);
	attempt.denial = access_judge(&gateway->access, &attempt.to,
	    neighbours_now(&gateway->neighbours));
	if (attempt.denial == DENY_NONE && is_full(gateway))
		attempt.denial = DENY_BUSY;
	gateway_report(&attempt);
	if (attempt.denial == DENY_NONE)
		connect_through(gateway, inside, &attempt.to);
	else
		socket_abort(inside);
	return true;
}

static void
on_probed(evutil_socket_t fd, short what, void *paused)
{
	struct gateway *gateway = event_get_callback_arg(paused);

	(void)fd;
	(void)what;
	if (is_full(gateway))
		tunnels_reclaim(&gateway->connections);

	/* If that made no room, all who have waited are refused together. */
	for (int i = 0; i < SOMAXCONN && is_full(gateway); i++)
		if (!take_connection(gateway, event_get_fd(paused)))
			break;
	event_add(paused, NULL);
}

/* At the limit, a connection waits while closed ones are looked for. */
static void
on_connection(evutil_socket_t listener, short what, void *arg)
{
	const struct timeval wait = interval_ms(TUNNEL_PROBE_MS);
	struct gateway *gateway = arg;
	struct event *self = event_base_get_running_event(gateway->base);

	(void)what;
	if (is_full(gateway) && tunnels_probe(&gateway->connections)) {
		event_del(self);
		event_base_once(
		    gateway->base, -1, EV_TIMEOUT, on_probed, self, &wait);
	} else {
		take_connection(gateway, listener);
	}
}

static void
on_datagram(evutil_socket_t listener, short what, void *arg)
{
	(void)what;
	resolver_take_datagram(arg, listener);
}

/* The supervisor never speaks first, so this is its end. */
static void
on_supervisor(evutil_socket_t fd, short what, void *arg)
{
	(void)fd;
	(void)what;
	(void)arg;
	exit(EXIT_SUCCESS);
}

/* The supervisor has logged the host already. */
static void
on_allow(evutil_socket_t fd, short what, void *arg)
{
	struct gateway *gateway = arg;
	struct msg msg = { 0 };
	struct cursor in;

	(void)what;
	if (!msg_receive(fd, &box_protocol, &msg) || msg.type != MSG_BOX_ALLOW)
		exit(EXIT_SUCCESS);
	in = cursor_over(buf_span(&msg.body));
	strlist_add(&gateway->access.hosts, cursor_string(&in, in.rest.len));
	if (!msg_send(fd, MSG_BOX_ALLOWED, msg.id, &msg.body))
		exit(EXIT_SUCCESS);
	buf_free(&msg.body);
}

static void
watch(struct gateway *gateway, int fd, event_callback_fn callback)
{
	event_add(xcheck(event_new(gateway->base, fd, EV_READ | EV_PERSIST,
		      callback, gateway)),
	    NULL);
}

static void
take_listeners(struct gateway *gateway)
{
	int fds[LISTENER_COUNT];
	const size_t count = descriptors_receive(HANDOVER_FD, fds, nitems(fds));

	/* If the builder has failed and sent none, it is the one to say so. */
	for (size_t i = 0; i < count; i++)
		watch(gateway, fds[i],
		    i == LISTENER_DNS ? on_datagram : on_connection);
	close(HANDOVER_FD);
}

static void
read_servers(struct gateway *gateway)
{
	autoclose const int fd = open("/etc/resolv.conf", O_RDONLY);
	char text[KIB(64)];
	const ssize_t len = fd != -1 ? read_full(fd, text, sizeof(text)) : 0;

	gateway->nservers = dns_servers(
	    SPAN(text, len > 0 ? (size_t)len : 0), gateway->servers);
}

static size_t
connections_possible(void)
{
	const size_t others = 2 * LOOKUPS_MAX + SPARE_DESCRIPTORS;
	const size_t limit = raise_descriptor_limit();

	if (limit < others + 2)
		fatal("the gateway needs more open files; raise `ulimit -n`");
	return (limit - others) / 2 < CONNECTIONS_MAX ? (limit - others) / 2 :
							CONNECTIONS_MAX;
}

static void
read_arguments(struct gateway *gateway, int argc, char **argv)
{
	int i = 1;

	for (; i < argc && strcmp(argv[i], BROKERED_MARK) != 0; i++)
		strlist_add(strchr(argv[i], ':') != NULL ?
			&gateway->access.exceptions :
			&gateway->access.hosts,
		    argv[i]);
	while (++i < argc)
		strlist_add(&gateway->brokered, argv[i]);
}

int
gateway_main(int argc, char **argv)
{
	struct gateway gateway = { .connections_max = connections_possible() };
	autobuf struct buf walls = { 0 };

	read_arguments(&gateway, argc, argv);
	signal(SIGPIPE, SIG_IGN);
	if (sodium_init() == -1)
		fatal("cannot start libsodium");
	read_servers(&gateway);
	neighbours_open(&gateway.neighbours);
	gateway.base = xcheck(event_base_new());

	buf_put_u32(&walls, confine(&(struct confinement){ ROLE_GATEWAY }));
	neighbours_now(&gateway.neighbours);
	if (!msg_send(IPC_FD, MSG_READY, 0, &walls))
		return EXIT_FAILURE;
	take_listeners(&gateway);
	watch(&gateway, IPC_FD, on_supervisor);
	watch(&gateway, ALLOW_FD, on_allow);
	event_base_dispatch(gateway.base);
	fatal("the gateway's event loop failed: %s", strerror(errno));
}
