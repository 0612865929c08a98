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

struct sovguard {
	struct event_base *base;
	struct chan *monitor;
	struct sovguard_client *client;
	bool started;
};

static void
answer(void *arg, uint32_t id, enum sovguard_outcome outcome, uint8_t score,
    const char *detail)
{
	const struct sovguard *role = arg;
	struct buf body = { 0 };

	buf_put_u8(&body, (uint8_t)outcome);
	buf_put_u8(&body, score);
	buf_put_string(&body, detail);
	chan_send(role->monitor, MSG_SOVGUARD_VERDICT, id, &body);
}

static bool
on_start(struct sovguard *role, uint32_t id, struct cursor *in)
{
	const char *url = cursor_string(in, LIMIT_PATH);
	const char *key = cursor_string(in, LIMIT_PATH);
	const char *encryption_key = cursor_string(in, LIMIT_PATH);

	if (!cursor_end(in) || role->started)
		return false;
	role->started = true;
	sovguard_client_start(role->client, id, url, key, encryption_key);
	return true;
}

static bool
on_scan(struct sovguard *role, uint32_t id, struct cursor *in)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	const bool write = cursor_bool(in);
	const bool runs_on_host = cursor_bool(in);
	const struct span content = cursor_bytes(in, LIMIT_FILE);

	if (!cursor_end(in))
		return false;
	sovguard_client_scan(
	    role->client, id, path, write, runs_on_host, content);
	return true;
}

static bool
on_report(struct sovguard *role, uint32_t id, struct cursor *in)
{
	const char *path = cursor_string(in, LIMIT_PATH);
	const struct digest hash = cursor_digest(in);
	const uint8_t score = cursor_enum(in, SCORE_MAX + 1);

	if (!cursor_end(in))
		return false;
	sovguard_client_report(role->client, id, path, &hash, score);
	return true;
}

static void
on_message(void *arg, struct msg *msg)
{
	static bool (*const handlers[MSG_COUNT])(
	    struct sovguard *, uint32_t, struct cursor *) = {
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
	const struct sovguard *role = arg;

	if (violation != NULL)
		fatal("%s", violation);
	event_base_loopbreak(role->base);
}

int
sovguard_main(int argc, char **argv)
{
	static const struct chan_ops ops = { on_message, on_closed };
	struct sovguard role = { 0 };
	struct net *net;

	if (argc > 1)
		fatal_usage("%s takes no arguments", argv[0]);
	role.base = xcheck(event_base_new());
	net = net_new(role.base);
	confine_child(&(struct confinement){ ROLE_NETWORK });

	role.client = sovguard_client_new(net, answer, &role);
	role.monitor =
	    chan_new(role.base, IPC_FD, &session_protocol, &ops, &role);
	event_base_dispatch(role.base);

	sovguard_client_free(role.client);
	chan_free(role.monitor);
	net_free(net);
	event_base_free(role.base);
	return EXIT_SUCCESS;
}
