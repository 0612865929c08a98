/* What passes between a box's broker, its supervisor and its gateway. */
#ifndef COMMON_WIRE_BROKER_H
#define COMMON_WIRE_BROKER_H

#include "common/base/strmap.h"
#include "common/ipc/msg.h"

#define SECRETS_MAX 16
#define SECRET_NAME_MAX 128
#define SECRET_HOSTS_MAX 16

/* A shorter value could stand in a response by chance. */
#define SECRET_VALUE_MIN 12
#define SECRET_VALUE_MAX KIB(8)

/* Of a method, a path or a cause in the log. */
#define BROKER_TEXT_MAX KIB(1)

#define HTTPS_PORT 443

/* In the broker: the socket on which the gateway hands it connections. */
#define BROKER_GATEWAY_FD 3

extern const struct protocol broker_protocol;

enum broker_msg {
	/* The supervisor to the broker, for each secret. */
	MSG_BROKER_SECRET = MSG_FIRST, /* string name, string placeholder,
					  u8 count, that many string hosts;
					  the rest is the value */
	MSG_BROKER_START,              /* that was the last */

	/* The reply: the certificate of the box's CA. */
	MSG_BROKER_AUTHORITY, /* bytes PEM, bytes DER */

	/* The broker to the supervisor, and the reply. */
	MSG_BROKER_EVENT, /* {broker_event} */
	MSG_BROKER_LOGGED,

	/* The gateway to the broker, after the box's socket and the server's.
	 */
	MSG_BROKER_CONNECTION, /* u32 port; the rest is what the box has sent */

	MSG_BROKER_COUNT
};

enum broker_verdict {
	BROKER_USED,       /* a secret is about to be sent */
	BROKER_BUSY,       /* too many connections */
	BROKER_HANDSHAKE,  /* with the box */
	BROKER_UNVERIFIED, /* no verified TLS with the server */
	BROKER_OTHER_NAME, /* a request for another host than the connection's
			    */
	BROKER_REQUEST,    /* one that is not safe to pass on */
	BROKER_RESPONSE,   /* one that cannot be scrubbed */
	BROKER_VERDICTS
};

/* The word that the audit log uses. */
const char *broker_verdict_name(enum broker_verdict verdict);

/* What the broker asks to have logged. Whatever does not apply is empty. */
struct broker_event {
	enum broker_verdict verdict;
	struct span secret; /* its name */
	struct span host;
	struct span method;
	struct span path; /* without the query, which may hold a token */
	struct span cause;
};

/* Cuts each text to BROKER_TEXT_MAX. */
void broker_event_put(struct buf *out, const struct broker_event *event);

/* Leaves the texts pointing into `body`. */
must_check bool broker_event_get(struct span body, struct broker_event *event);

/* One of a secret's hosts is NAME or *.NAME, then :PORT unless that is 443. */
uint16_t secret_host_port(const char *host);

/* The NAME or *.NAME of such a host. The caller frees it. */
char *secret_host_pattern(const char *host);

/* Is `name` at `port` one of `hosts`? A NULL name or a port of 0 is any. */
bool secret_hosts_match(
    const struct strlist *hosts, const char *name, uint16_t port);

#endif
