/*
 * jbx-broker: the one process of a box that holds the values of --secret. It
 * has no files, no signing key and no way to dial. The gateway hands it both
 * ends of each connection to a secret's host, and it sends no key until the
 * supervisor has logged the use.
 */
#include <errno.h>
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/confine/confine.h"
#include "common/confine/probe.h"
#include "common/ipc/descriptors.h"
#include "jbx-broker/connection.h"
#include "jbx-broker/decoy.h"

/* A peer that has gone has said why. Exit handlers would only cost time. */
static _Noreturn void
end(void)
{
	_exit(EXIT_SUCCESS);
}

static void
report(const struct broker_event *event)
{
	autobuf struct buf body = { 0 };
	struct msg reply = { 0 };

	broker_event_put(&body, event);
	if (!msg_send(IPC_FD, MSG_BROKER_EVENT, 0, &body) ||
	    !msg_receive(IPC_FD, &broker_protocol, &reply) ||
	    reply.type != MSG_BROKER_LOGGED)
		end();
	buf_free(&reply.body);
}

static void
receive_secrets(struct keyring *keyring)
{
	struct msg msg = { 0 };

	while (msg_receive(IPC_FD, &broker_protocol, &msg)) {
		if (msg.type == MSG_BROKER_START) {
			buf_free(&msg.body);
			return;
		}
		if (msg.type != MSG_BROKER_SECRET ||
		    !keyring_add(keyring, buf_span(&msg.body)))
			fatal("the supervisor broke the protocol");
	}
	end();
}

static void
on_gateway(evutil_socket_t fd, maybe_unused short what, void *arg)
{
	struct broker *broker = arg;
	struct msg msg = { 0 };
	struct cursor in;
	uint16_t port;
	int ends[2];

	if (descriptors_receive(fd, ends, nitems(ends)) != nitems(ends) ||
	    !msg_receive(fd, &broker_protocol, &msg) ||
	    msg.type != MSG_BROKER_CONNECTION) {
		/* The supervisor will say that the gateway has gone. */
		event_del(event_base_get_running_event(broker->base));
		return;
	}
	in = cursor_over(buf_span(&msg.body));
	if ((port = (uint16_t)cursor_u32(&in)) == 0)
		fatal("the gateway broke the protocol");
	connection_start(broker, ends[0], ends[1], port, in.rest);
	buf_free(&msg.body);
}

/* Once started, the supervisor never speaks first, so this is its end. */
static void
on_supervisor(maybe_unused evutil_socket_t fd, maybe_unused short what,
    maybe_unused void *arg)
{
	end();
}

static void
watch(struct broker *broker, int fd, event_callback_fn callback)
{
	event_add(xcheck(event_new(broker->base, fd, EV_READ | EV_PERSIST,
		      callback, broker)),
	    NULL);
}

static int
broker_main(maybe_unused int argc, maybe_unused char **argv)
{
	struct broker broker = { .report = report };
	autobuf struct buf certificate = { 0 };

	if (raise_descriptor_limit() < 2 * BROKERED_MAX + 16)
		fatal("the broker needs more open files; raise `ulimit -n`");
	broker.roots = tls_load();
	broker.base = xcheck(event_base_new());

	/* No secret is read while this process could still be traced. */
	confine_child(&(struct confinement){ ROLE_BROKER });
	receive_secrets(&broker.keyring);
	authority_make(&broker.authority, &broker.keyring);
	authority_put(&certificate, &broker.authority);
	if (!msg_send(IPC_FD, MSG_BROKER_AUTHORITY, 0, &certificate))
		end();
	broker.scrubber = scrubber_new(&broker.keyring);
	watch(&broker, IPC_FD, on_supervisor);
	watch(&broker, BROKER_GATEWAY_FD, on_gateway);
	event_base_dispatch(broker.base);
	fatal("the broker's event loop failed: %s", strerror(errno));
}

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} roles[] = {
	{ "broker", broker_main },
	{ "probe", probe_main },
	{ "decoy", decoy_main },
	{ "ask", ask_main },
};

int
main(int argc, char **argv)
{
	signal(SIGPIPE, SIG_IGN);
	if (sodium_init() == -1)
		fatal("cannot start libsodium");
	for (size_t i = 0; argc > 1 && i < nitems(roles); i++)
		if (strcmp(argv[1], roles[i].name) == 0)
			return roles[i].run(argc - 1, argv + 1);
	fatal_usage(
	    "this is a helper of jailbox(1); run `jailbox box --secret`");
}
