#include "common/wire/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/base/buf.h"

static struct span
bytes_of(const union address *address)
{
	if (address->any.sa_family == AF_INET)
		return SPAN(&address->v4.sin_addr, sizeof(struct in_addr));
	return SPAN(&address->v6.sin6_addr, sizeof(struct in6_addr));
}

bool
address_parse(union address *address, const char *text)
{
	memset(address, 0, sizeof(*address));
	if (strchr(text, ':') != NULL) {
		address->v6.sin6_family = AF_INET6;
		return inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1;
	}
	address->v4.sin_family = AF_INET;
	return inet_pton(AF_INET, text, &address->v4.sin_addr) == 1;
}

bool
address_is_loopback(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		return bytes_of(address).data[0] == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(v6) ||
	    (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

bool
address_in_prefix(
    const union address *address, const union address *prefix, size_t bits)
{
	const struct span a = bytes_of(address), b = bytes_of(prefix);

	if (a.len != b.len)
		return false;
	for (size_t i = 0; i < bits && i < a.len * 8; i++)
		if ((a.data[i / 8] ^ b.data[i / 8]) & (0x80 >> i % 8))
			return false;
	return true;
}

socklen_t
address_with_port(union address *address, uint16_t port)
{
	if (address->any.sa_family == AF_INET) {
		address->v4.sin_port = htons(port);
		return sizeof(address->v4);
	}
	address->v6.sin6_port = htons(port);
	return sizeof(address->v6);
}

bool
name_is_localhost(const char *name)
{
	const char *dot = strrchr(name, '.');

	return strcmp(dot != NULL ? dot + 1 : name, "localhost") == 0;
}

bool
host_is_loopback(const char *host)
{
	union address address;

	return address_parse(&address, host) ? address_is_loopback(&address) :
					       name_is_localhost(host);
}
