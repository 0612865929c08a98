#include "jbx-box/net/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"

static const struct prefix mapped = { { { [10] = 0xff, 0xff } },
	IPV4_OFFSET_BITS };

bool
ip_from_bytes(struct ip *ip, struct span bytes)
{
	if (bytes.len != 4 && bytes.len != sizeof(ip->bytes))
		return false;
	*ip = mapped.ip;
	memcpy(
	    ip->bytes + sizeof(ip->bytes) - bytes.len, bytes.data, bytes.len);
	return true;
}

bool
ip_parse(struct ip *ip, const char *text)
{
	*ip = mapped.ip;
	return inet_pton(AF_INET, text, ip->bytes + 12) == 1 ||
	    inet_pton(AF_INET6, text, ip->bytes) == 1;
}

struct ip
ip_of(const char *literal)
{
	struct ip ip;

	if (!ip_parse(&ip, literal))
		fatal("%s is not an address", literal);
	return ip;
}

struct ip_text
ip_format(const struct ip *ip)
{
	struct ip_text out = { "" };

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip->bytes + 12, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, ip->bytes, out.text, sizeof(out.text));
	return out;
}

bool
prefix_holds(const struct prefix *prefix, const struct ip *ip)
{
	const unsigned int whole = prefix->bits / 8, rest = prefix->bits % 8;

	return memcmp(prefix->ip.bytes, ip->bytes, whole) == 0 &&
	    (rest == 0 ||
		(prefix->ip.bytes[whole] ^ ip->bytes[whole]) >> (8 - rest) ==
		    0);
}

bool
ip_is_v4(const struct ip *ip)
{
	return prefix_holds(&mapped, ip);
}

bool
ip_equal(const struct ip *a, const struct ip *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

void
prefixes_add(struct prefixes *list, const struct prefix *prefix)
{
	list->items =
	    xgrow(list->items, list->count, &list->capacity, sizeof(*prefix));
	list->items[list->count++] = *prefix;
}

bool
prefixes_hold(const struct prefixes *list, const struct ip *ip)
{
	for (size_t i = 0; i < list->count; i++)
		if (prefix_holds(&list->items[i], ip))
			return true;
	return false;
}

bool
port_parse(uint16_t *port, const char *text)
{
	const size_t digits = strspn(text, "0123456789");
	const unsigned long number = strtoul(text, NULL, 10);

	*port = (uint16_t)number;
	return text[digits] == '\0' && number >= 1 && number <= UINT16_MAX;
}

bool
endpoint_parse(struct endpoint *endpoint, const char *text)
{
	autofree char *copy = xstrdup(text);
	char *colon = strrchr(copy, ':');
	const bool bracketed = copy[0] == '[';

	if (colon == NULL || (bracketed && colon[-1] != ']'))
		return false;
	colon[bracketed ? -1 : 0] = '\0';
	return bracketed == (strchr(copy, ':') != NULL) &&
	    ip_parse(&endpoint->ip, copy + bracketed) &&
	    port_parse(&endpoint->port, colon + 1);
}

struct endpoint
endpoint_from(const union address *address)
{
	struct endpoint endpoint = { mapped.ip, ntohs(address->v4.sin_port) };

	if (address->any.sa_family == AF_INET)
		memcpy(endpoint.ip.bytes + 12, &address->v4.sin_addr, 4);
	else
		memcpy(endpoint.ip.bytes, &address->v6.sin6_addr, 16);
	return endpoint;
}

socklen_t
endpoint_to(const struct endpoint *endpoint, union address *address)
{
	memset(address, 0, sizeof(*address));
	address->v4.sin_port = htons(endpoint->port);
	if (ip_is_v4(&endpoint->ip)) {
		address->any.sa_family = AF_INET;
		memcpy(&address->v4.sin_addr, endpoint->ip.bytes + 12, 4);
		return sizeof(address->v4);
	}
	address->any.sa_family = AF_INET6;
	memcpy(&address->v6.sin6_addr, endpoint->ip.bytes, 16);
	return sizeof(address->v6);
}

const char *
denial_name(enum denial denial)
{
	static const char *const names[DENY_COUNT] = {
		[DENY_NONE] = "ok",
		[DENY_LOOPBACK] = "loopback",
		[DENY_PRIVATE] = "private",
		[DENY_LINK_LOCAL] = "link-local",
		[DENY_SHARED] = "carrier-nat",
		[DENY_MULTICAST] = "multicast",
		[DENY_RESERVED] = "reserved",
		[DENY_UNIQUE_LOCAL] = "unique-local",
		[DENY_ON_LINK] = "on-link",
		[DENY_UNLISTED] = "unlisted",
		[DENY_INVALID] = "invalid",
		[DENY_BUSY] = "busy",
		[DENY_OTHER_NAME] = "other-name",
		[DENY_NO_NAME] = "no-name",
		[DENY_UNREADABLE] = "unreadable",
	};

	return names[denial];
}
