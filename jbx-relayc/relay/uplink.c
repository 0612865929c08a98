#include "jbx-relayc/relay/uplink.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/jsonw.h"
#include "common/wire/sio.h"
#include "jbx-relayc/relay/schedule.h"
#include "jbx-relayc/relay/websocket.h"

#define ENGINE_PATH "/ws/?EIO=4&transport=websocket"

/* What Engine.IO's server does unless it says otherwise. */
#define DEFAULT_MAX_PAYLOAD 1000000
#define DEFAULT_PING_INTERVAL_MS 25000
#define DEFAULT_PING_TIMEOUT_MS 20000

struct uplink {
	struct net *net;
	struct url url;
	struct buyer *buyer;
	void (*changed)(void *);
	void *arg;
	char *tokens[TOKEN_KIND_COUNT];
	struct schedule schedule;
	struct event *timer;
	bool held;
	bool last_try;
	bool over;
	uint64_t sent;

	/* Of one connection. */
	struct websocket *socket;
	bool opened; /* by Engine.IO */
	size_t max_payload;
	uint64_t silence;
	uint64_t pinged; /* the number in the ping that is out, or 0 */
};

static bool
is_connected(const struct uplink *link)
{
	return link->socket != NULL && link->schedule.phase == PHASE_CONNECTED;
}

static void
set_timer(struct uplink *link)
{
	const struct timeval delay =
	    interval_ms(schedule_delay(&link->schedule, now_ms()));

	if (!link->over)
		evtimer_add(link->timer, &delay);
}

static void
hang_up(struct uplink *link)
{
	websocket_free(link->socket);
	link->socket = NULL;
	link->opened = false;
	link->pinged = 0;
}

static void
finish(struct uplink *link, enum link_event how, const char *why)
{
	hang_up(link);
	link->over = true;
	event_del(link->timer);
	buyer_down(link->buyer, how, why);
	link->changed(link->arg);
}

/* End the connection or the attempt, and schedule the next, if any. */
static void
drop(struct uplink *link, const char *why)
{
	const bool was_connected = is_connected(link);
	autofree char *reason = xstrdup(why);
	struct error error;

	if (!link->last_try &&
	    schedule_failed(&link->schedule, now_ms(), randombytes_random())) {
		hang_up(link);
		set_timer(link);
		if (was_connected) {
			buyer_down(link->buyer, LINK_LOST, reason);
			link->changed(link->arg);
		}
	} else if (link->last_try || link->schedule.grace_end == 0) {
		finish(link, LINK_FAILED, reason);
	} else {
		/* The URL has worked, so drop the advice after the ";". */
		fail(&error,
		    "the relay stayed out of reach for %d minutes (%.*s); check the network, then start a new session",
		    SCHEDULE_GRACE_MS / 60000, (int)strcspn(reason, ";"),
		    reason);
		finish(link, LINK_FAILED, error.text);
	}
}

static void
ask_confirmation(struct uplink *link)
{
	if (link->pinged != 0)
		return;
	link->pinged = link->sent;
	websocket_ping(link->socket, link->pinged);
}

uint64_t
uplink_send(struct uplink *link, struct span packet)
{
	link->sent++;
	if (is_connected(link)) {
		if (packet.len <= link->max_payload)
			websocket_send(link->socket, packet);
		ask_confirmation(link);
	}
	return link->sent;
}

static void
on_pong(void *arg, uint64_t number)
{
	struct uplink *link = arg;

	if (link->pinged == 0 || number != link->pinged)
		return;
	link->pinged = 0;
	if (link->sent > number)
		ask_confirmation(link);
	buyer_confirmed(link->buyer, number);
	link->changed(link->arg);
}

static uint64_t
number_or(const json_t *object, const char *name, uint64_t fallback)
{
	const double value = json_number_value(json_object_get(object, name));

	if (value < 1)
		return fallback;
	return value < INT32_MAX ? (uint64_t)value : INT32_MAX;
}

static void
on_open(struct uplink *link, const json_t *terms)
{
	const char *token = link->tokens[TOKEN_RECONNECT];
	autobuf struct buf packet = { 0 };

	link->opened = true;
	link->max_payload =
	    (size_t)number_or(terms, "maxPayload", DEFAULT_MAX_PAYLOAD);
	link->silence =
	    number_or(terms, "pingInterval", DEFAULT_PING_INTERVAL_MS) +
	    number_or(terms, "pingTimeout", DEFAULT_PING_TIMEOUT_MS);

	sio_begin(&packet, SIO_CONNECT);
	buf_printf(&packet, "{\"type\":\"buyer\",\"%s\":",
	    token != NULL ? "reconnectToken" : "uid");
	jsonw_string(
	    &packet, span_of(token != NULL ? token : link->tokens[TOKEN_UID]));
	buf_add_str(&packet, "}");
	websocket_send(link->socket, buf_span(&packet));
}

static void
on_admitted(struct uplink *link, const json_t *answer)
{
	schedule_connected(&link->schedule, now_ms(), link->silence);
	set_timer(link);

	/* Whatever the relay says in greeting comes before this pong. */
	link->sent++;
	ask_confirmation(link);
	buyer_connected(link->buyer, answer, link->max_payload);
	link->changed(link->arg);
}

static void
forget_token(struct uplink *link, enum token_kind kind)
{
	char *token = link->tokens[kind];

	if (token != NULL)
		sodium_memzero(token, strlen(token));
	free(token);
	link->tokens[kind] = NULL;
}

static void
on_refused(struct uplink *link, const json_t *answer)
{
	const char *said = json_cstring(json_object_get(answer, "message"));
	struct error error;

	if (said == NULL)
		said = "no reason given";
	if (strcasestr(said, "authentication") == NULL) {
		fail(&error,
		    "the relay refused the session (%.200s); check the URL and the token",
		    said);
		drop(link, error.text);
	} else if (link->tokens[TOKEN_RECONNECT] != NULL &&
	    link->tokens[TOKEN_UID] != NULL) {
		/* A newer token may have been lost, so try the uid. */
		forget_token(link, TOKEN_RECONNECT);
		hang_up(link);
		schedule_hurry(&link->schedule);
		set_timer(link);
	} else {
		/* Trying on would only get this address locked out. */
		fail(&error, "the relay refused the token (%.200s); %s", said,
		    link->schedule.grace_end == 0 ?
			"check it, or get a new one: it may be spent or expired" :
			"it has ended the session meanwhile, so get a new one");
		finish(link, LINK_FAILED, error.text);
	}
}

static void
on_handshake(struct uplink *link, const struct sio_packet *packet)
{
	struct error error;
	json_t *data = json_parse(packet->data, &error);

	if (!link->opened && packet->type == SIO_OPEN && json_is_object(data))
		on_open(link, data);
	else if (!link->opened)
		drop(link,
		    "the server does not speak Engine.IO 4; check the URL");
	else if (packet->type == SIO_CONNECT)
		on_admitted(link, data);
	else if (packet->type == SIO_CONNECT_ERROR)
		on_refused(link, data);
	json_decref(data);
}

static void
on_message(void *arg, struct span text, bool cut)
{
	struct uplink *link = arg;
	const struct sio_packet packet = sio_parse(text);
	autobuf struct buf pong = { 0 };

	if (packet.type == SIO_PING) {
		sio_begin(&pong, SIO_PONG);
		websocket_send(link->socket, buf_span(&pong));
	} else if (packet.type == SIO_CLOSE) {
		drop(link, "the relay closed the connection");
	} else if (!is_connected(link)) {
		on_handshake(link, &packet);
	} else if (packet.type == SIO_DISCONNECT) {
		finish(
		    link, LINK_CLOSED, "the relay disconnected this session");
	} else if (packet.type == SIO_EVENT) {
		buyer_event(link->buyer, packet.data, cut);
		link->changed(link->arg);
	}
}

static void
on_heard(void *arg)
{
	struct uplink *link = arg;

	schedule_heard(&link->schedule, now_ms());
}

static void
on_drained(void *arg)
{
	const struct uplink *link = arg;

	if (is_connected(link))
		link->changed(link->arg);
}

static void
on_closed(void *arg, const char *why)
{
	drop(arg, why);
}

static void
on_timer(maybe_unused int fd, maybe_unused short what, void *arg)
{
	static const struct websocket_ops ops = { .message = on_message,
		.pong = on_pong,
		.heard = on_heard,
		.drained = on_drained,
		.closed = on_closed };
	struct uplink *link = arg;
	autobuf struct buf ping = { 0 };

	switch (schedule_duty(&link->schedule, now_ms())) {
	case DUTY_DIAL:
		link->socket = websocket_open(link->net, &link->url,
		    ENGINE_PATH, SCHEDULE_DIAL_MS, &ops, link);
		websocket_hold(link->socket, link->held);
		break;
	case DUTY_PING:
		sio_begin_event(&ping, "jailbox:ping", false);
		sio_end_event(&ping);
		uplink_send(link, buf_span(&ping));
		break;
	case DUTY_TIME_OUT:
		drop(link,
		    is_connected(link) ?
			"the relay's heartbeats stopped" :
			"the relay did not answer in time; check the URL and the network");
		break;
	case DUTY_NONE:
		break;
	}
	set_timer(link);
}

struct uplink *
uplink_new(struct net *net, const struct url *url, const char *uid,
    const char *reconnect_token, struct buyer *buyer, void (*changed)(void *),
    void *arg)
{
	struct uplink *link = xcalloc(1, sizeof(*link));

	link->net = net;
	link->url = *url;
	link->buyer = buyer;
	link->changed = changed;
	link->arg = arg;
	if (reconnect_token[0] != '\0')
		link->tokens[TOKEN_RECONNECT] = xstrdup(reconnect_token);
	if (uid[0] != '\0' || reconnect_token[0] == '\0')
		link->tokens[TOKEN_UID] = xstrdup(uid);
	link->timer = xcheck(evtimer_new(net->base, on_timer, link));
	set_timer(link);
	return link;
}

void
uplink_free(struct uplink *link)
{
	if (link == NULL)
		return;
	hang_up(link);
	event_free(link->timer);
	forget_token(link, TOKEN_UID);
	forget_token(link, TOKEN_RECONNECT);
	free(link);
}

bool
uplink_congested(const struct uplink *link)
{
	return !is_connected(link) || websocket_congested(link->socket);
}

void
uplink_hold(struct uplink *link, bool held)
{
	link->held = held;
	if (link->socket != NULL)
		websocket_hold(link->socket, held);
}

bool
uplink_set_token(struct uplink *link, const char *reconnect_token)
{
	const char *old = link->tokens[TOKEN_RECONNECT];

	if (old != NULL && strcmp(old, reconnect_token) == 0)
		return false;
	forget_token(link, TOKEN_RECONNECT);
	link->tokens[TOKEN_RECONNECT] = xstrdup(reconnect_token);
	return true;
}

void
uplink_last_try(struct uplink *link)
{
	link->last_try = true;
	if (link->opened)
		return;

	/* An attempt that has got nowhere yet may be stalled. */
	hang_up(link);
	schedule_hurry(&link->schedule);
	set_timer(link);
}
