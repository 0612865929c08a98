/*
 * Addresses, and which of them the box may dial. Pure.
 *
 * An IPv4 address is held in its IPv4-mapped form, so the two spellings of it
 * can never be judged apart.
 */
#ifndef JBX_BOX_NET_ADDRESS_H
#define JBX_BOX_NET_ADDRESS_H

#include "common/base/buf.h"
#include "common/wire/address.h"

struct ip {
	uint8_t bytes[16];
};

#define IPV4_OFFSET_BITS 96

struct prefix {
	struct ip ip;
	unsigned int bits; /* of 128 */
};

struct prefixes {
	struct prefix *items;
	size_t count;
	size_t capacity;
};

struct endpoint {
	struct ip ip;
	uint16_t port;
};

struct ip_text {
	char text[INET6_ADDRSTRLEN];
};

/* From the 4 or 16 bytes of either family. */
must_check bool ip_from_bytes(struct ip *ip, struct span bytes);
must_check bool ip_parse(struct ip *ip, const char *text);

/* An address that the program itself spells out. */
struct ip ip_of(const char *literal);
struct ip_text ip_format(const struct ip *ip);
bool ip_is_v4(const struct ip *ip);
bool ip_equal(const struct ip *a, const struct ip *b);

bool prefix_holds(const struct prefix *prefix, const struct ip *ip);
void prefixes_add(struct prefixes *list, const struct prefix *prefix);
bool prefixes_hold(const struct prefixes *list, const struct ip *ip);

/* From 1 to 65535, in decimal. */
must_check bool port_parse(uint16_t *port, const char *text);

/* ADDR:PORT, with an IPv6 address in brackets. */
must_check bool endpoint_parse(struct endpoint *endpoint, const char *text);
struct endpoint endpoint_from(const union address *address);

/* Returns the length that bind(2) and connect(2) want. */
socklen_t endpoint_to(const struct endpoint *endpoint, union address *address);

/* Why the gateway turns something down. */
enum denial {
	DENY_NONE,
	DENY_LOOPBACK,
	DENY_PRIVATE,
	DENY_LINK_LOCAL,
	DENY_SHARED,
	DENY_MULTICAST,
	DENY_RESERVED,
	DENY_UNIQUE_LOCAL,
	DENY_ON_LINK,  /* the host's own, or a neighbour's */
	DENY_UNLISTED, /* by --allow-host */
	DENY_INVALID,  /* not a DNS query that is passed on */
	DENY_BUSY,
	DENY_OTHER_NAME, /* TLS or HTTP for a name that is not listed */
	DENY_NO_NAME,    /* TLS or HTTP that names no host */
	DENY_UNREADABLE, /* TLS or HTTP whose name cannot be told */
	DENY_COUNT
};

/* The word that the audit log uses. */
const char *denial_name(enum denial denial);

/* `host` has the host's addresses and the prefixes of its links. */
enum denial ip_classify(const struct ip *ip, const struct prefixes *host);

#endif
