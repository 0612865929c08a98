#include "jbx-box/gateway/neighbours.h"

#include <sys/socket.h>

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "common/base/log.h"

/*
 * A shorter route with no router is a tunnel's way of taking the place of the
 * default one, and says nothing of neighbours.
 */
#define LINK_BITS_MIN_V4 8
#define LINK_BITS_MIN_V6 16

/* Netlink is in the host's byte order, and pads everything to four bytes. */
static bool
take_struct(struct cursor *in, void *out, size_t size)
{
	const struct span bytes = cursor_raw(in, size);

	if (!in->bad)
		memcpy(out, bytes.data, size);
	return !in->bad;
}

static struct span
take_payload(struct cursor *in, size_t total, size_t header)
{
	const struct span payload = cursor_raw(in, total - header);
	const size_t padding = -total % 4;

	if (padding <= in->rest.len)
		cursor_raw(in, padding);
	return payload;
}

static struct span
attribute(struct cursor in, unsigned short type)
{
	struct rtattr header;

	while (take_struct(&in, &header, sizeof(header))) {
		const struct span payload =
		    take_payload(&in, header.rta_len, sizeof(header));

		if (header.rta_type == type)
			return payload;
	}
	return SPAN("", 0);
}

/* `bits` counts in the address's own family, and is cut down to its size. */
static void
add(struct prefixes *list, struct span bytes, unsigned int bits)
{
	const unsigned int size = (unsigned int)bytes.len * 8;
	struct prefix prefix = { .bits =
				     bits < size ? 128 - size + bits : 128 };

	if (!ip_from_bytes(&prefix.ip, bytes) ||
	    bits < (size == 32 ? LINK_BITS_MIN_V4 : LINK_BITS_MIN_V6))
		return;
	if (prefix.bits < 128 || !prefixes_hold(list, &prefix.ip))
		prefixes_add(list, &prefix);
}

static void
take_address(struct prefixes *list, struct cursor in)
{
	struct ifaddrmsg header;

	if (!take_struct(&in, &header, sizeof(header)))
		return;
	add(list, attribute(in, IFA_ADDRESS), header.ifa_prefixlen);
	add(list, attribute(in, IFA_ADDRESS), 128);
	add(list, attribute(in, IFA_LOCAL), 128);
}

static void
take_route(struct prefixes *list, struct cursor in)
{
	static const unsigned short routed[] = { RTA_GATEWAY, RTA_VIA,
		RTA_MULTIPATH };
	struct rtmsg header;

	if (!take_struct(&in, &header, sizeof(header)) ||
	    (header.rtm_flags & RTM_F_CLONED) != 0)
		return;
	add(list, attribute(in, RTA_GATEWAY), 128);
	for (size_t i = 0; i < nitems(routed); i++)
		if (attribute(in, routed[i]).len > 0)
			return;
	if (header.rtm_type >= RTN_UNICAST && header.rtm_type <= RTN_ANYCAST)
		add(list, attribute(in, RTA_DST), header.rtm_dst_len);
}

void
neighbours_take(struct prefixes *list, uint16_t type, struct span body)
{
	if (type == RTM_NEWADDR)
		take_address(list, cursor_over(body));
	else if (type == RTM_NEWROUTE)
		take_route(list, cursor_over(body));
}

static _Noreturn void
cannot_list(void)
{
	fatal("cannot list the host's addresses: %s", strerror(errno));
}

/* Returns whether the list has come to its end. */
static bool
take_datagram(struct prefixes *list, struct span datagram)
{
	struct cursor in = cursor_over(datagram);
	struct nlmsghdr header;

	while (take_struct(&in, &header, sizeof(header))) {
		struct cursor body = cursor_over(
		    take_payload(&in, header.nlmsg_len, sizeof(header)));
		int code = 0;

		if (header.nlmsg_type != NLMSG_DONE &&
		    header.nlmsg_type != NLMSG_ERROR) {
			neighbours_take(list, header.nlmsg_type, body.rest);
			continue;
		}
		if (take_struct(&body, &code, sizeof(code)) && (errno = -code))
			cannot_list();
		return true;
	}
	if (list->count > NEIGHBOURS_MAX)
		fatal("this host has more than %d links; use --no-net",
		    NEIGHBOURS_MAX);
	return false;
}

static void
list_all(struct neighbours *neighbours, uint16_t type)
{
	const struct {
		struct nlmsghdr header;
		struct rtmsg any_family;
	} request = { { sizeof(request), type, NLM_F_REQUEST | NLM_F_DUMP } };
	uint8_t datagram[KIB(32)];
	ssize_t len;

	if (send(neighbours->asker, &request, sizeof(request), 0) == -1)
		cannot_list();
	do {
		len = recv(neighbours->asker, datagram, sizeof(datagram), 0);
		if (len <= 0)
			cannot_list();
	} while (
	    !take_datagram(&neighbours->prefixes, SPAN(datagram, (size_t)len)));
}

/* News that overflowed the socket is news all the same. */
static bool
has_news(const struct neighbours *neighbours)
{
	bool any = false;
	char byte;

	while (recv(neighbours->news, &byte, 1, MSG_DONTWAIT) != -1 ||
	    errno == ENOBUFS)
		any = true;
	return any;
}

const struct prefixes *
neighbours_now(struct neighbours *neighbours)
{
	/* A change in the middle of a list could make it skip a row. */
	for (bool stale = neighbours->prefixes.items == NULL;
	     has_news(neighbours) || stale; stale = false) {
		neighbours->prefixes.count = 0;
		list_all(neighbours, RTM_GETADDR);
		list_all(neighbours, RTM_GETROUTE);
	}
	return &neighbours->prefixes;
}

void
neighbours_open(struct neighbours *neighbours)
{
	const struct sockaddr_nl groups = { AF_NETLINK,
		.nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
		    RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE | RTMGRP_LINK };

	*neighbours = (struct neighbours){
		.news = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),
		.asker = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE),
	};
	if (neighbours->news == -1 || neighbours->asker == -1 ||
	    bind(neighbours->news, (const struct sockaddr *)&groups,
		sizeof(groups)) == -1)
		cannot_list();
}
