/*
 * The SovGuard role: a process of its own, so that the one that faces the agent
 * never holds the API key. See jailbox-guard(7).
 */
#include <event2/event.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/confine/confine.h"
#include "common/ipc/chan.h"
#include "common/protocol/messages.h"
#include "jbx-relayc/roles.h"
#include "jbx-relayc/sovguard/client.h"

struct server {
	struct event_base *base;
	struct chan *monitor;
	struct sovguard_client *client;
	bool started;
};

static void
answer(void *arg, uint32_t id, enum sovguard_outcome outcome, uint8_t score,
    const char *detail)
{
	const struct server *server = arg;
	struct buf body = { 0 };

	buf_put_u8(&body, (uint8_t)outcome);
	buf_put_u8(&body, score);
	buf_put_string(&body, detail);
	chan_send(server->monitor, MSG_SOVGUARD_VERDICT, id, &body);
}

static bool
on_start(struct server *server, uint32_t id, struct cursor *in)
{
	const char *url = cursor_string(in, LIMIT_PATH);
	const char *key = cursor_string(in, LIMIT_PATH);
	const char *encryption_key = cursor_string(in, LIMIT_PATH);

	if (!cursor_end(in) || server->started)
		return false;
	server->started = true;
	sovguard_client_start(server->client, id, url, key, encryption_key);
	return true;
}

static bool
on_scan(struct server *server, uint32_t id, struct cursor *in)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	const bool runs_on_host = cursor_bool(in);
	const struct span content = cursor_bytes(in, LIMIT_FILE);

	if (!cursor_end(in))
		return false;
	sovguard_client_scan(server->client, id, path, runs_on_host, content);
	return true;
}

static bool
on_report(struct server *server, uint32_t id, struct cursor *in)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	const struct digest hash = cursor_digest(in);
	const uint8_t score = cursor_enum(in, SCORE_MAX + 1);

	if (!cursor_end(in))
		return false;
	sovguard_client_report(server->client, id, path, &hash, score);
	return true;
}

static void
on_message(void *arg, struct msg *msg)
{
	static bool (*const handlers[MSG_COUNT])(
	    struct server *, uint32_t, struct cursor *) = {
		[MSG_SOVGUARD_START] = on_start,
		[MSG_SOVGUARD_SCAN] = on_scan,
		[MSG_SOVGUARD_REPORT] = on_report,
	};
	struct cursor in = cursor_over(buf_span(&msg->body));

	if (handlers[msg->type] == NULL ||
	    !handlers[msg->type](arg, msg->id, &in))
		fatal("unexpected or malformed %s", msg->name);
}

static void
on_closed(void *arg, const char *violation)
{
	const struct server *server = arg;

	if (violation != NULL)
		fatal("%s", violation);
	event_base_loopbreak(server->base);
}

int
sovguard_main(int argc, char **argv)
{
	static const struct chan_ops ops = { on_message, on_closed };
	struct server server = { 0 };
	struct net *net;

	if (argc > 1)
		fatal_usage("%s takes no arguments", argv[0]);
	server.base = xcheck(event_base_new());
	net = net_new(server.base);
	confine_child(&(struct confinement){ ROLE_NETWORK });

	server.client = sovguard_client_new(net, answer, &server);
	server.monitor =
	    chan_new(server.base, IPC_FD, &session_protocol, &ops, &server);
	event_base_dispatch(server.base);

	sovguard_client_free(server.client);
	chan_free(server.monitor);
	net_free(net);
	event_base_free(server.base);
	return EXIT_SUCCESS;
}
