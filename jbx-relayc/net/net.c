#include "jbx-relayc/net/net.h"

#include <stdlib.h>

#include "common/wire/tls.h"
#include "jbx-relayc/net/resolver.h"

/* As in curl, the lower-case name wins. */
static const char *
either_variable(const char *lower, const char *upper)
{
	const char *value = getenv(lower);

	if (!is_given(value))
		value = getenv(upper);
	return value != NULL ? value : "";
}

struct net *
net_new(struct event_base *base)
{
	struct net *net = xmalloc(sizeof(*net));

	*net = (struct net){
		.base = base,
		.resolver = resolver_new(base),
		.tls = tls_load(),
		.proxy = either_variable("https_proxy", "HTTPS_PROXY"),
		.no_proxy = either_variable("no_proxy", "NO_PROXY"),
	};
	return net;
}

void
net_free(struct net *net)
{
	resolver_free(net->resolver);
	tls_free(net->tls);
	free(net);
}
