#include "jbx-relayc/net/proxy.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/wire/address.h"
#include "common/wire/base64.h"

static bool
parse_credentials(struct proxy *proxy, struct span text, struct error *error)
{
	autofree char *escaped = xstrndup((const char *)text.data, text.len);
	autofree char *plain = xcheck(evhttp_uridecode(escaped, 0, NULL));

	if (text.len >= PROXY_MAX_CREDENTIALS)
		return fail(error, "its user name and password are too long");
	snprintf(proxy->credentials, sizeof(proxy->credentials), "%s%s", plain,
	    strchr(escaped, ':') == NULL ? ":" : "");
	return true;
}

bool
proxy_parse(struct proxy *proxy, const char *text, struct error *error)
{
	static const char scheme[] = "http://";
	autofree char *plain = NULL;
	const char *at;

	*proxy = (struct proxy){ 0 };
	if (strncasecmp(text, scheme, strlen(scheme)) == 0)
		text += strlen(scheme);
	else if (strstr(text, "://") != NULL)
		return fail(error, "only an http:// proxy is supported");
	if ((at = strrchr(text, '@')) != NULL) {
		if (!parse_credentials(
			proxy, SPAN(text, (size_t)(at - text)), error))
			return false;
		text = at + 1;
	}
	plain = xasprintf("%s%s", scheme, text);
	return url_parse(&proxy->url, plain, error);
}

static bool
in_domain(const char *host, const char *domain)
{
	const size_t host_len = strlen(host);
	size_t len;

	domain += strspn(domain, "*.");
	len = strlen(domain);
	return len > 0 && len <= host_len &&
	    strcasecmp(host + host_len - len, domain) == 0 &&
	    (len == host_len || host[host_len - len - 1] == '.');
}

/* Cut ":port" and brackets off `rule`. NULL if it names a different port. */
static char *
strip_port(char *rule, uint16_t port)
{
	char *colon = strrchr(rule, ':');
	char *bracket = strchr(rule, ']');

	if (colon != NULL &&
	    (bracket != NULL ? colon > bracket : colon == strchr(rule, ':'))) {
		if (strtoul(colon + 1, NULL, 10) != port)
			return NULL;
		*colon = '\0';
	}
	if (rule[0] != '[' || bracket == NULL)
		return rule;
	*bracket = '\0';
	return rule + 1;
}

static bool
rule_matches(char *rule, const struct url *target)
{
	union address address, prefix;
	char *slash = strchr(rule, '/');
	size_t bits = SIZE_MAX;

	if (slash != NULL) {
		if (!isdigit((unsigned char)slash[1]))
			return false;
		bits = strtoul(slash + 1, NULL, 10);
		*slash = '\0';
	}
	if ((rule = strip_port(rule, target->port)) == NULL)
		return false;
	if (strcmp(rule, "*") == 0)
		return true;
	if (!address_parse(&address, target->host))
		return in_domain(target->host, rule);
	return address_parse(&prefix, rule) &&
	    address_in_prefix(&address, &prefix, bits);
}

bool
proxy_bypassed(const struct url *target, const char *no_proxy)
{
	autofree char *rules = xstrdup(no_proxy);
	char *rest = rules, *rule;

	if (host_is_loopback(target->host))
		return true;
	while ((rule = strsep(&rest, ", \t")) != NULL)
		if (rule_matches(rule, target))
			return true;
	return false;
}

void
proxy_put_connect(
    struct buf *out, const struct proxy *proxy, const struct url *target)
{
	const bool v6 = strchr(target->host, ':') != NULL;
	autofree char *where =
	    xasprintf(v6 ? "[%s]:%u" : "%s:%u", target->host, target->port);
	const struct span credentials = span_of(proxy->credentials);

	buf_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", where, where);
	if (credentials.len > 0) {
		buf_add_str(out, "Proxy-Authorization: Basic ");
		base64_encode(out, credentials);
		buf_add_str(out, "\r\n");
	}
	buf_add_str(out, "\r\n");
}
