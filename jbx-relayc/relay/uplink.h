/*
 * The buyer's place in the relay's namespace, kept up across connections:
 * the WebSocket and Socket.IO handshakes, heartbeats, and reconnecting.
 *
 * The protocol has no acknowledgements, so packets are numbered here and
 * followed by a WebSocket ping. Its pong confirms that the relay has read them.
 */
#ifndef JBX_RELAYC_RELAY_UPLINK_H
#define JBX_RELAYC_RELAY_UPLINK_H

#include "common/wire/url.h"
#include "jbx-relayc/net/net.h"
#include "jbx-relayc/relay/buyer.h"

struct uplink;

/*
 * One of the two tokens may be empty. News from the relay goes to `buyer`.
 * `changed` runs after each piece of it and when congestion ends, but never
 * from a uplink_*() call; it must not free the link.
 */
struct uplink *uplink_new(struct net *net, const struct url *url,
    const char *uid, const char *reconnect_token, struct buyer *buyer,
    void (*changed)(void *), void *arg);

/* Safe on NULL. */
void uplink_free(struct uplink *link);

/*
 * Send a packet while connected, and return its number. Numbers only grow. A
 * packet above the relay's limit would cost the connection and is dropped.
 */
uint64_t uplink_send(struct uplink *link, struct span packet);

/* Is so much waiting to be sent that whatever can wait should? */
bool uplink_congested(const struct uplink *link);

/* Stop or resume reading, to push back on the relay. */
void uplink_hold(struct uplink *link, bool held);

/* Rejoin with this from now on. Returns false if it is no news. */
bool uplink_set_token(struct uplink *link, const char *reconnect_token);

/* If there is no connection, try once more, at once. After that, never. */
void uplink_last_try(struct uplink *link);

#endif
