#include "jbx-relayc/net/dns_retry.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>

#include "common/wire/dns.h"

static const struct timeval server_timeout = { 2, 0 };

/* Asked one after the other, on one connection. */
static const enum dns_type types[] = { DNS_TYPE_A, DNS_TYPE_AAAA };

struct dns_retry {
	union address servers[DNS_SERVERS_MAX];
	socklen_t server_sizes[DNS_SERVERS_MAX]; /* 0 if there is none */
	struct event *next_server;
	struct bufferevent *stream;
	bool tcp;
	size_t tried;    /* servers */
	size_t answered; /* types */
	struct question question;
	struct addresses answers;
	struct addresses *found;
	void (*done)(void *);
	void *arg;
};

static void dial(struct dns_retry *query, bool tcp);

static void
hang_up(struct dns_retry *query)
{
	if (query->stream != NULL)
		bufferevent_free(query->stream);
	query->stream = NULL;
	evtimer_del(query->next_server);
}

static void
finish(struct dns_retry *query)
{
	hang_up(query);
	if (query->answers.count > 0)
		*query->found = query->answers;
	query->done(query->arg);
}

static void
give_up_on_server(struct dns_retry *query)
{
	hang_up(query);
	event_active(query->next_server, EV_TIMEOUT, 0);
}

static void
ask(struct dns_retry *query)
{
	autobuf struct buf message = { 0 };
	uint16_t length;

	query->question.id = (uint16_t)randombytes_random();
	query->question.type = (uint16_t)types[query->answered];
	dns_put_query(&message, &query->question);
	length = htons((uint16_t)message.len);
	if (query->tcp)
		bufferevent_write(query->stream, &length, sizeof(length));
	bufferevent_write(query->stream, message.data, message.len);
}

/* Each family gets its share of the room. */
static void
add_address(void *arg, struct span bytes)
{
	struct dns_retry *query = arg;
	struct addresses *answers = &query->answers;
	union address address = { 0 };

	if (bytes.len == sizeof(address.v4.sin_addr)) {
		address.v4.sin_family = AF_INET;
		memcpy(&address.v4.sin_addr, bytes.data, bytes.len);
	} else {
		address.v6.sin6_family = AF_INET6;
		memcpy(&address.v6.sin6_addr, bytes.data, bytes.len);
	}
	if (answers->count <
	    nitems(answers->items) / nitems(types) * (query->answered + 1))
		answers->items[answers->count++] = address;
}

static void
on_reply(struct bufferevent *stream, void *arg)
{
	struct dns_retry *query = arg;
	struct evbuffer *input = bufferevent_get_input(stream);
	struct cursor in = cursor_over(
	    SPAN(evbuffer_pullup(input, -1), evbuffer_get_length(input)));
	const struct span reply =
	    cursor_raw(&in, query->tcp ? cursor_u16(&in) : in.rest.len);

	if (in.bad)
		return;
	if (!query->tcp && dns_truncated(reply)) {
		dial(query, true);
	} else if (dns_server_failed(reply) ||
	    !dns_read_reply(reply, &query->question, add_address, query)) {
		give_up_on_server(query);
	} else if (++query->answered == nitems(types)) {
		finish(query);
	} else {
		evbuffer_drain(input, evbuffer_get_length(input));
		ask(query);
	}
}

static void
on_closed(struct bufferevent *stream, short what, void *query)
{
	(void)stream;
	(void)what;
	give_up_on_server(query);
}

/* Over UDP too, each read of the stream and each write is one message. */
static void
dial(struct dns_retry *query, bool tcp)
{
	const struct sockaddr *server = &query->servers[query->tried - 1].any;
	int fd = socket(server->sa_family,
	    (tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd == -1 ||
	    (connect(fd, server, query->server_sizes[query->tried - 1]) == -1 &&
		errno != EINPROGRESS)) {
		cleanup_close(&fd);
		give_up_on_server(query);
		return;
	}
	hang_up(query);
	query->tcp = tcp;
	query->stream = xcheck(bufferevent_socket_new(
	    event_get_base(query->next_server), fd, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(query->stream, on_reply, NULL, on_closed, query);
	bufferevent_enable(query->stream, EV_READ);
	evtimer_add(query->next_server, &server_timeout);
	ask(query);
}

static void
on_next_server(evutil_socket_t fd, short what, void *arg)
{
	struct dns_retry *query = arg;

	(void)fd;
	(void)what;
	if (query->answers.count > 0 || query->tried == DNS_SERVERS_MAX ||
	    query->server_sizes[query->tried++] == 0)
		finish(query);
	else
		dial(query, false);
}

struct dns_retry *
dns_retry_start(struct event_base *base, struct evdns_base *dns,
    const char *host, struct addresses *found, void (*done)(void *), void *arg)
{
	const size_t len = strlen(host);
	autofree char *name =
	    xstrndup(host, len - (len > 0 && host[len - 1] == '.'));
	struct dns_retry *query;

	if (!dns_name_valid(name))
		return NULL;
	query = xmalloc(sizeof(*query));
	*query = (struct dns_retry){ .found = found, .done = done, .arg = arg };
	for (int i = 0; i < DNS_SERVERS_MAX; i++) {
		const int size = evdns_base_get_nameserver_addr(
		    dns, i, &query->servers[i].any, sizeof(query->servers[i]));

		query->server_sizes[i] = size > 0 ? (socklen_t)size : 0;
	}
	memcpy(query->question.name, name, strlen(name) + 1);
	query->next_server = xcheck(evtimer_new(base, on_next_server, query));
	event_active(query->next_server, EV_TIMEOUT, 0);
	return query;
}

void
dns_retry_free(struct dns_retry *query)
{
	if (query == NULL)
		return;
	hang_up(query);
	event_free(query->next_server);
	free(query);
}
