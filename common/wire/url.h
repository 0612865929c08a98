/*
 * The http and https URLs of a relay, a service or a proxy. libevent splits
 * them; every rule on what they may hold is here.
 */
#ifndef COMMON_WIRE_URL_H
#define COMMON_WIRE_URL_H

#include "common/base/buf.h"

#define URL_MAX 2047
#define URL_MAX_HOST 253
#define URL_MAX_PATH 1024

/* Every part is printable ASCII with no space, and so safe in a request. */
struct url {
	bool tls;
	uint16_t port;
	char host[URL_MAX_HOST + 1]; /* lower case; IPv6 without brackets */

	/* For the Host field: the port is there unless it is the default. */
	char authority[URL_MAX_HOST + sizeof("[]:65535")];
	char prefix[URL_MAX_PATH + 1]; /* empty, or "/a/b" with no final "/" */
};

/*
 * Parse scheme://host[:port][/prefix]. The error is a phrase such as "its port
 * must be ...", which never repeats `text`: that may hold a password.
 */
must_check bool url_parse(
    struct url *url, const char *text, struct error *error);

const char *url_scheme(const struct url *url);

/* Can `text` stand in quotes, in a shell's command or in JSON, as it is? */
bool url_is_plain(const char *text);

#endif
