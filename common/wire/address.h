/* IPv4 and IPv6 addresses, as inet_pton(3) reads them. */
#ifndef COMMON_WIRE_ADDRESS_H
#define COMMON_WIRE_ADDRESS_H

#include <netinet/in.h>

#include "common/base/util.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Fails if `text` is a name rather than an address. */
must_check bool address_parse(union address *address, const char *text);
bool address_is_loopback(const union address *address);

/* Are they of one family, and alike in their first `bits` bits? */
bool address_in_prefix(
    const union address *address, const union address *prefix, size_t bits);

/* Set the port and return the length that connect(2) wants. */
socklen_t address_with_port(union address *address, uint16_t port);

/* Is this "localhost" or a name under it, which no resolver is asked about? */
bool name_is_localhost(const char *name);

/* Is this such a name, or a loopback address? */
bool host_is_loopback(const char *host);

#endif
