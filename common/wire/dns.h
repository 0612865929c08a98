/* The little of DNS (RFC 1035) that Jailbox reads and writes. Pure. */
#ifndef COMMON_WIRE_DNS_H
#define COMMON_WIRE_DNS_H

#include "common/base/buf.h"

#define DNS_PORT 53
#define DNS_NAME_MAX 253
#define DNS_DATAGRAM_MAX 1232
#define DNS_SERVERS_MAX 3

enum dns_type {
	DNS_TYPE_A = 1,
	DNS_TYPE_AAAA = 28,
	DNS_TYPE_SVCB = 64,
	DNS_TYPE_HTTPS = 65
};

enum dns_code {
	DNS_NO_ERROR = 0,
	DNS_FAILURE = 2,
	DNS_NO_SUCH_NAME = 3,
	DNS_NOT_IMPLEMENTED = 4,
	DNS_REFUSED = 5
};

struct question {
	uint16_t id;
	uint16_t type;
	uint16_t datagram_max;       /* from EDNS, or 0 */
	char name[DNS_NAME_MAX + 1]; /* in the case asked; "" is the root */
};

/* Has it labels of 1 to 63 letters, digits, hyphens and underscores? */
bool dns_name_valid(const char *name);

/* Copy `text` in lower case and without a final dot, if it is a valid name. */
must_check bool dns_name_plain(char name[DNS_NAME_MAX + 1], struct span text);

/* Is `name` the same as `pattern`, or under it if that starts with "*."? */
bool dns_name_matches(const char *name, const char *pattern);

/*
 * Takes only an ordinary query for one valid name. On failure the name is empty
 * and the id is set.
 */
must_check bool dns_get_query(struct span packet, struct question *question);
void dns_put_query(struct buf *out, const struct question *question);

/* A question of type 0 is left out of the answer. */
void dns_put_error(
    struct buf *out, const struct question *question, enum dns_code code);

/* Does `packet` answer `question`? `found` gets each address: 4 or 16 bytes. */
must_check bool dns_read_reply(struct span packet,
    const struct question *question,
    void (*found)(void *arg, struct span address), void *arg);

/* Is this a reply after which libc would ask the next name server? */
bool dns_server_failed(struct span reply);

/* Is this a reply to ask for again over TCP? */
bool dns_truncated(struct span reply);

#endif
