#include "jbx-box/gateway/access.h"

#include "jbx-box/gateway/dns.h"

bool
access_may_resolve(const struct access *access, const char *name)
{
	for (size_t i = 0; i < access->hosts.count; i++)
		if (dns_name_matches(name, access->hosts.items[i]))
			return true;
	return access->hosts.count == 0;
}

static void
lookups_free(struct lookups *lookups)
{
	strmap_free(&lookups->index);
	strlist_free(&lookups->names);
}

static const char *
lookups_find(const struct lookups *lookups, const struct ip *ip)
{
	uint64_t row;

	if (!strmap_get(
		&lookups->index, SPAN(ip->bytes, sizeof(ip->bytes)), &row))
		return NULL;
	return lookups->names.items[row];
}

void
access_learn(struct access *access, const char *name, const struct ip *ip)
{
	const char *known = lookups_find(&access->recent, ip);

	if (known != NULL && dns_name_matches(name, known))
		return;
	if (access->recent.names.count == ACCESS_MEMORY) {
		lookups_free(&access->older);
		access->older = access->recent;
		access->recent = (struct lookups){ 0 };
	}
	strmap_put(&access->recent.index, SPAN(ip->bytes, sizeof(ip->bytes)),
	    access->recent.names.count);
	strlist_add(&access->recent.names, name);
}

const char *
access_name_of(const struct access *access, const struct ip *ip)
{
	const char *name = lookups_find(&access->recent, ip);

	if (name == NULL)
		name = lookups_find(&access->older, ip);
	return name != NULL ? name : "";
}

static bool
is_exception(const struct access *access, const struct endpoint *to)
{
	struct endpoint exception;

	for (size_t i = 0; i < access->exceptions.count; i++)
		if (endpoint_parse(&exception, access->exceptions.items[i]) &&
		    exception.port == to->port &&
		    ip_equal(&exception.ip, &to->ip))
			return true;
	return false;
}

bool
access_checks_names(const struct access *access, const struct endpoint *to)
{
	return access->hosts.count > 0 && !is_exception(access, to);
}

enum denial
access_judge(const struct access *access, const struct endpoint *to,
    const struct prefixes *host)
{
	const enum denial denial = ip_classify(&to->ip, host);

	if (is_exception(access, to))
		return DENY_NONE;
	if (denial == DENY_NONE && access->hosts.count > 0 &&
	    access_name_of(access, &to->ip)[0] == '\0')
		return DENY_UNLISTED;
	return denial;
}

void
access_free(struct access *access)
{
	strlist_free(&access->hosts);
	strlist_free(&access->exceptions);
	lookups_free(&access->recent);
	lookups_free(&access->older);
}
