#include "jbx-relayc/net/resolver.h"

#include <event2/dns.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "jbx-relayc/net/dns_retry.h"

struct resolver {
	struct event_base *base;
	struct evdns_base *dns;
	char *last_host;
	struct addresses last_found;
};

struct lookup {
	struct resolver *resolver;
	char *host;
	struct event *finished;
	bool asking; /* libevent holds a pointer to this */
	bool sent;   /* to a name server: the hosts file had no answer */
	struct dns_retry *retry;
	struct addresses found;
	const char *why;
	void (*done)(void *, const struct addresses *, const char *);
	void *arg;
};

static void
stay_quiet(int is_warning, const char *message)
{
	(void)is_warning;
	(void)message;
}

struct resolver *
resolver_new(struct event_base *base)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));

	evdns_set_log_fn(stay_quiet);
	resolver->base = base;
	resolver->dns = xcheck(evdns_base_new(base, 0));

	/* Some home routers answer a mixed-case question in lower case. */
	evdns_base_set_option(resolver->dns, "randomize-case", "0");
	evdns_base_set_option(resolver->dns, "timeout", "2");

	/* Like libc, it falls back on a name server at 127.0.0.1. */
	evdns_base_resolv_conf_parse(
	    resolver->dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
	return resolver;
}

void
resolver_free(struct resolver *resolver)
{
	evdns_base_free(resolver->dns, 0);
	free(resolver->last_host);
	free(resolver);
}

static void
add_literal(struct addresses *found, const char *text)
{
	if (address_parse(&found->items[found->count], text))
		found->count++;
}

/* Add the first address of `family` in `list`, and return what follows it. */
static const struct evutil_addrinfo *
add_next(
    struct addresses *found, const struct evutil_addrinfo *list, int family)
{
	while (list != NULL && list->ai_family != family)
		list = list->ai_next;
	if (list == NULL || found->count == nitems(found->items) ||
	    list->ai_addrlen > sizeof(union address))
		return NULL;
	memcpy(&found->items[found->count++], list->ai_addr, list->ai_addrlen);
	return list->ai_next;
}

static void
on_retried(void *arg)
{
	struct lookup *lookup = arg;

	event_active(lookup->finished, EV_TIMEOUT, 0);
}

static bool
has_ipv4(const struct addresses *found)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->items[i].any.sa_family == AF_INET)
			return true;
	return false;
}

static void
on_answer(int result, struct evutil_addrinfo *list, void *arg)
{
	struct lookup *lookup = arg;
	const struct evutil_addrinfo *v4 = list, *v6 = list;

	while (v6 != NULL || v4 != NULL) {
		v6 = add_next(&lookup->found, v6, AF_INET6);
		v4 = add_next(&lookup->found, v4, AF_INET);
	}
	if (list != NULL)
		evutil_freeaddrinfo(list);
	lookup->why = result == EVUTIL_EAI_NONAME ?
	    "no such host" :
	    "the name server gave no address";
	lookup->asking = false;

	/* libevent does not say whether a failure is one that a retry mends. */
	if (lookup->sent && lookup->done != NULL && !has_ipv4(&lookup->found))
		lookup->retry = dns_retry_start(lookup->resolver->base,
		    lookup->resolver->dns, lookup->host, &lookup->found,
		    on_retried, lookup);
	if (lookup->retry == NULL)
		event_active(lookup->finished, EV_TIMEOUT, 0);
}

static void
remember_or_recall(struct resolver *resolver, struct lookup *lookup)
{
	if (lookup->found.count > 0) {
		free(resolver->last_host);
		resolver->last_host = xstrdup(lookup->host);
		resolver->last_found = lookup->found;
	} else if (resolver->last_host != NULL &&
	    strcmp(resolver->last_host, lookup->host) == 0) {
		lookup->found = resolver->last_found;
	}
}

static void
lookup_free(struct lookup *lookup)
{
	dns_retry_free(lookup->retry);
	event_free(lookup->finished);
	free(lookup->host);
	free(lookup);
}

static void
on_finished(evutil_socket_t fd, short what, void *arg)
{
	struct lookup *lookup = arg;

	(void)fd;
	(void)what;
	remember_or_recall(lookup->resolver, lookup);
	if (lookup->done != NULL)
		lookup->done(lookup->arg, &lookup->found, lookup->why);
	lookup_free(lookup);
}

struct lookup *
lookup_start(struct resolver *resolver, const char *host,
    void (*done)(void *, const struct addresses *, const char *), void *arg)
{
	static const struct evutil_addrinfo hints = { .ai_family = AF_UNSPEC,
		.ai_socktype = SOCK_STREAM,
		.ai_protocol = IPPROTO_TCP };
	struct lookup *lookup = xmalloc(sizeof(*lookup));

	*lookup = (struct lookup){ .resolver = resolver,
		.host = xstrdup(host),
		.done = done,
		.arg = arg };
	lookup->finished =
	    xcheck(evtimer_new(resolver->base, on_finished, lookup));
	add_literal(&lookup->found, host);
	if (name_is_localhost(host)) {
		add_literal(&lookup->found, "::1");
		add_literal(&lookup->found, "127.0.0.1");
	}
	if (lookup->found.count > 0) {
		event_active(lookup->finished, EV_TIMEOUT, 0);
		return lookup;
	}
	lookup->asking = true;
	lookup->sent = evdns_getaddrinfo(resolver->dns, host, NULL, &hints,
			   on_answer, lookup) != NULL;
	return lookup;
}

void
lookup_cancel(struct lookup *lookup)
{
	if (lookup == NULL)
		return;

	/* A question that is out is left to be answered or to time out. */
	if (lookup->asking)
		lookup->done = NULL;
	else
		lookup_free(lookup);
}
