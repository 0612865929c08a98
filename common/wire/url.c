#include "common/wire/url.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/wire/address.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-._"

/* Narrow what RFC 3986 allows to what can be dialled. */
static bool
take_parts(struct url *url, const struct evhttp_uri *uri, struct error *error)
{
	const char *host = evhttp_uri_get_host(uri);
	const char *path = evhttp_uri_get_path(uri);
	const bool bracketed = host[0] == '[';
	const size_t host_len = strlen(host) - (bracketed ? 2 : 0);
	const int port = evhttp_uri_get_port(uri);
	size_t path_len = strlen(path);
	union address address;

	if (host_len == 0 || host_len > URL_MAX_HOST)
		return fail(error, "it needs a host of 1 to %d characters",
		    URL_MAX_HOST);
	for (size_t i = 0; i < host_len; i++)
		url->host[i] =
		    (char)tolower((unsigned char)host[bracketed + i]);
	if (bracketed ? !address_parse(&address, url->host) :
			strspn(url->host, NAME_CHARACTERS) != host_len)
		return fail(error, "its host is not a name or an address");
	if (port == 0)
		return fail(error, "its port cannot be 0");
	url->port = (uint16_t)(port != -1 ? port : url->tls ? 443 : 80);
	snprintf(url->authority, sizeof(url->authority),
	    bracketed ? "[%s]:%u" : "%s:%u", url->host, url->port);
	if (url->port == (url->tls ? 443 : 80))
		*strrchr(url->authority, ':') = '\0';

	while (path_len > 0 && path[path_len - 1] == '/')
		path_len--;
	if (path_len > URL_MAX_PATH)
		return fail(
		    error, "its path is above %d characters", URL_MAX_PATH);
	memcpy(url->prefix, path, path_len);
	return true;
}

bool
url_parse(struct url *url, const char *text, struct error *error)
{
	const char *authority;
	struct evhttp_uri *uri;
	size_t len;
	bool usable;

	*url = (struct url){ .tls = strncasecmp(text, "https://", 8) == 0 };
	if (!url->tls && strncasecmp(text, "http://", 7) != 0)
		return fail(error, "it must start with https://");
	if (strlen(text) > URL_MAX)
		return fail(error, "it is above %d characters", URL_MAX);
	for (const char *c = text; *c != '\0'; c++)
		if (*c <= ' ' || *c > '~')
			return fail(error,
			    "it holds a space or a character that is not printable ASCII");
	authority = strchr(text, '/') + 2;
	len = strcspn(authority, "/");
	if (memchr(authority, '@', len) != NULL || strpbrk(text, "?#") != NULL)
		return fail(error,
		    "it takes no user, no password, no query and no fragment");

	/* An empty port is more likely an unset variable than the default. */
	if ((len > 0 && authority[len - 1] == ':') ||
	    (uri = evhttp_uri_parse_with_flags(
		 text, EVHTTP_URI_NONCONFORMANT)) == NULL)
		return fail(error,
		    "its host or port is malformed; a port is a number from 1 to 65535, and only an IPv6 address goes in brackets");
	usable = take_parts(url, uri, error);
	evhttp_uri_free(uri);
	return usable;
}

const char *
url_scheme(const struct url *url)
{
	return url->tls ? "https" : "http";
}

bool
url_is_plain(const char *text)
{
	for (; *text != '\0'; text++)
		if (!isalnum((unsigned char)*text) &&
		    strchr("-._~%:/[]", *text) == NULL)
			return false;
	return true;
}
