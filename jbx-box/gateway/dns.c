#include "jbx-box/gateway/dns.h"

#include <string.h>

static void
add_address(void *addresses, struct span bytes)
{
	struct prefix address = { .bits = 128 };

	if (ip_from_bytes(&address.ip, bytes))
		prefixes_add(addresses, &address);
}

bool
dns_get_reply(struct span packet, const struct question *question,
    struct prefixes *addresses)
{
	return dns_read_reply(packet, question, add_address, addresses);
}

size_t
dns_servers(struct span text, struct ip servers[DNS_SERVERS_MAX])
{
	static const char blanks[] = " \t\r";
	autofree char *copy = xstrndup((const char *)text.data, text.len);
	size_t count = 0;

	for (char *rest = copy; rest != NULL && count < DNS_SERVERS_MAX;) {
		char *line = strsep(&rest, "\n"), *words;
		const char *key = strtok_r(line, blanks, &words);
		const char *value = strtok_r(NULL, blanks, &words);

		if (key != NULL && value != NULL &&
		    strcmp(key, "nameserver") == 0 &&
		    ip_parse(&servers[count], value))
			count++;
	}
	if (count == 0)
		servers[count++] = ip_of("127.0.0.1");
	return count;
}
