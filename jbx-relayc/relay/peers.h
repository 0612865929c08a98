/*
 * The monitor and the relay, as the session and its calls see them. Behind
 * these are sockets, or a test. None of them calls back.
 */
#ifndef JBX_RELAYC_RELAY_PEERS_H
#define JBX_RELAYC_RELAY_PEERS_H

#include "common/protocol/messages.h"

struct peers {
	/* As chan_send(). */
	void (*to_monitor)(
	    void *arg, enum msg_type type, uint32_t id, struct buf *body);

	/* News for the buyer. Notices may be dropped in a flood. */
	void (*report)(void *arg, enum link_event event, const char *detail);
	bool (*monitor_congested)(void *arg);

	/* As uplink_send() and uplink_congested(). */
	uint64_t (*to_relay)(void *arg, struct span packet);
	bool (*relay_congested)(void *arg);

	/* The relay gave a reconnect token. */
	void (*token)(void *arg, const char *token);
	void *arg;
};

#endif
