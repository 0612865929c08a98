/*
 * The two TLS sessions of a brokered connection, and the moving of bytes
 * between them and its exchange. A side is read only while the other keeps up,
 * so memory is bounded.
 */
#ifndef JBX_BROKER_CONNECTION_H
#define JBX_BROKER_CONNECTION_H

#include <sys/queue.h>

#include "common/wire/tls.h"
#include "jbx-broker/authority.h"
#include "jbx-broker/scrub.h"

#define BROKERED_MAX 400

struct broker {
	struct event_base *base;
	struct keyring keyring;
	struct scrubber *scrubber;
	struct authority authority;
	struct tls *roots;

	/* Must return only once the event is in the log. */
	void (*report)(const struct broker_event *event);

	SSL_CTX *context; /* towards the box; made when first needed */
	LIST_HEAD(, connection) connections;
	size_t count;
};

/*
 * Take over both sockets, which must not block. `hello` is what has been read
 * from the box's already.
 */
void connection_start(struct broker *broker, int box, int server, uint16_t port,
    struct span hello);

#endif
