#include "jbx-box/gateway/refusals.h"

#include <ctype.h>
#include <stdio.h>

#include "jbx-box/gateway/dns.h"

#define HOST_FLAG "--allow-host "

/* Those of Alibaba, Oracle, Amazon and Google that are not link-local. */
static const char *const metadata[] = { "100.100.100.200", "192.0.0.192",
	"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "fd00:c1::a9fe:a9fe" };

/* An IPv4 address is looked for in all 16 bytes, for NAT64 and 6to4. */
static bool
may_be_metadata(const struct net_attempt *attempt)
{
	for (size_t i = 0; i < nitems(metadata); i++) {
		const struct ip ip = ip_of(metadata[i]);
		const size_t skip = ip_is_v4(&ip) ? IPV4_OFFSET_BITS / 8 : 0;

		if (memmem(attempt->to.ip.bytes, sizeof(ip.bytes),
			ip.bytes + skip, sizeof(ip.bytes) - skip) != NULL)
			return true;
	}
	return attempt->denial == DENY_LINK_LOCAL;
}

/* The box chose the name, and the user may paste it into a shell. */
static void
suggest_host(struct buf *line, const char *name)
{
	struct ip ip;

	if (!dns_name_valid(name) || ip_parse(&ip, name) ||
	    dns_name_matches(name, "*.arpa"))
		return;
	buf_add_str(line, HOST_FLAG);
	for (; *name != '\0'; name++)
		buf_put_u8(line, (uint8_t)tolower((unsigned char)*name));
}

static void
suggest_address(struct buf *line, const struct net_attempt *attempt)
{
	const struct endpoint *to = &attempt->to;

	buf_printf(line,
	    ip_is_v4(&to->ip) ? "--allow-addr %s:%u" : "--allow-addr '[%s]:%u'",
	    ip_format(&to->ip).text, to->port);
	if (may_be_metadata(attempt))
		buf_add_str(line,
		    " (CAUTION: a cloud's metadata service at such an address "
		    "hands out this machine's credentials)");
	else if (dns_name_valid(attempt->name))
		buf_printf(line, " (%s, %s)", attempt->name,
		    denial_name(attempt->denial));
	else
		buf_printf(line, " (%s)", denial_name(attempt->denial));
}

/* Do the two lines suggest the same flag, whatever they say after it? */
static bool
same_flag(const char *a, const char *b)
{
	return span_equal(SPAN(a, strcspn(a, "(")), SPAN(b, strcspn(b, "(")));
}

void
refusals_note(struct refusals *refusals, const struct net_attempt *attempt)
{
	autobuf struct buf line = { 0 };

	if (attempt->denial == DENY_NONE || attempt->denial == DENY_BUSY ||
	    attempt->denial == DENY_INVALID)
		return;
	if (attempt->lookup || attempt->denial == DENY_OTHER_NAME)
		suggest_host(&line, attempt->name);
	else
		suggest_address(&line, attempt);
	if (line.len == 0)
		return;
	for (size_t i = 0; i < refusals->count; i++)
		if (same_flag(refusals->lines[i], buf_cstr(&line)))
			return;
	if (refusals->count == REFUSALS_MAX)
		refusals->more = true;
	else
		snprintf(refusals->lines[refusals->count++], REFUSAL_LINE_MAX,
		    "%s", buf_cstr(&line));
}

void
refusals_forget(struct refusals *refusals, const char *host)
{
	size_t kept = 0;

	for (size_t i = 0; i < refusals->count; i++) {
		const char *line = refusals->lines[i];

		if (strncmp(line, HOST_FLAG, strlen(HOST_FLAG)) != 0 ||
		    !dns_name_matches(line + strlen(HOST_FLAG), host))
			memmove(
			    refusals->lines[kept++], line, REFUSAL_LINE_MAX);
	}
	refusals->count = kept;
}
