/*
 * Answering the box's DNS queries from the host's name servers, which are the
 * only place that a query ever goes, wherever the box addressed it.
 */
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/wire/broker.h"
#include "jbx-box/gateway/gateway.h"
#include "jbx-box/net/sockets.h"

#define LENGTH_SIZE 2

static const struct timeval server_timeout = { 3, 0 };
static const struct timeval client_timeout = { 10, 0 };

/* One datagram, or one connection with its queries taken in turn. */
struct lookup {
	struct gateway *gateway;
	int type; /* SOCK_DGRAM or SOCK_STREAM, on both sides */
	int client;
	union address sender; /* of a datagram */
	socklen_t sender_len;

	struct question asked;
	struct question sent; /* under an id that the box never sees */
	size_t tried;         /* servers */
	struct buf message;   /* as it arrives, from whoever is waited for */
};

static void ask_next(struct lookup *lookup);
static void on_query(evutil_socket_t fd, short what, void *arg);

static void
await(struct lookup *lookup, int fd, short what, event_callback_fn callback)
{
	event_base_once(lookup->gateway->base, fd, what, callback, lookup,
	    fd == lookup->client ? &client_timeout : &server_timeout);
}

static void
finish(struct lookup *lookup)
{
	if (lookup->type == SOCK_STREAM)
		close(lookup->client);
	buf_free(&lookup->message);
	lookup->gateway->lookups--;
	free(lookup);
}

enum progress {
	WHOLE,
	PARTIAL,
	BROKEN
};

/* Read on into lookup->message, never past the end of one DNS message. */
static enum progress
receive(struct lookup *lookup, int fd)
{
	struct buf *in = &lookup->message;

	for (;;) {
		size_t whole = in->len < LENGTH_SIZE ?
		    LENGTH_SIZE :
		    LENGTH_SIZE + (size_t)(in->data[0] << 8 | in->data[1]);
		ssize_t n;

		if (lookup->type == SOCK_DGRAM) {
			whole = DNS_DATAGRAM_MAX;
		} else if (in->len == whole) {
			buf_consume(in, LENGTH_SIZE);
			return WHOLE;
		}
		n = read(fd, buf_reserve(in, whole - in->len), whole - in->len);
		if (n <= 0)
			return n == -1 && try_again() ? PARTIAL : BROKEN;
		in->len += (size_t)n;
		if (lookup->type == SOCK_DGRAM)
			return WHOLE;
	}
}

/* A peer with no room for one message is not worth waiting for. */
static bool
transmit(const struct lookup *lookup, int fd, const struct buf *message)
{
	const bool reply = lookup->type == SOCK_DGRAM && fd == lookup->client;
	autobuf struct buf out = { 0 };

	if (lookup->type == SOCK_STREAM) {
		buf_put_u8(&out, (uint8_t)(message->len >> 8));
		buf_put_u8(&out, (uint8_t)message->len);
	}
	buf_add_span(&out, buf_span(message));
	return sendto(fd, out.data, out.len, MSG_NOSIGNAL,
		   reply ? &lookup->sender.any : NULL,
		   reply ? lookup->sender_len : 0) == (ssize_t)out.len;
}

static void
answer(struct lookup *lookup)
{
	if (!transmit(lookup, lookup->client, &lookup->message) ||
	    lookup->type == SOCK_DGRAM ||
	    lookup->gateway->lookups > LOOKUPS_MAX) {
		finish(lookup);
		return;
	}
	lookup->message.len = 0;
	await(lookup, lookup->client, EV_READ, on_query);
}

static void
answer_error(struct lookup *lookup, enum dns_code code)
{
	lookup->message.len = 0;
	dns_put_error(&lookup->message, &lookup->asked, code);
	answer(lookup);
}

static bool
take_reply(struct lookup *lookup)
{
	struct prefixes addresses = { 0 };

	if (dns_server_failed(buf_span(&lookup->message)) ||
	    !dns_get_reply(
		buf_span(&lookup->message), &lookup->sent, &addresses))
		return false;
	for (size_t i = 0; i < addresses.count; i++)
		access_learn(&lookup->gateway->access, lookup->asked.name,
		    &addresses.items[i].ip);
	free(addresses.items);
	lookup->message.data[0] = (uint8_t)(lookup->asked.id >> 8);
	lookup->message.data[1] = (uint8_t)lookup->asked.id;
	return true;
}

static void
on_reply(evutil_socket_t fd, short what, void *arg)
{
	struct lookup *lookup = arg;
	const enum progress progress =
	    what & EV_READ ? receive(lookup, fd) : BROKEN;

	if (progress == PARTIAL) {
		await(lookup, fd, EV_READ, on_reply);
		return;
	}
	close(fd);
	if (progress == WHOLE && take_reply(lookup))
		answer(lookup);
	else
		ask_next(lookup);
}

static void
on_connected(evutil_socket_t fd, short what, void *arg)
{
	struct lookup *lookup = arg;
	autobuf struct buf query = { 0 };

	lookup->sent = lookup->asked;
	lookup->sent.id = (uint16_t)randombytes_random();
	dns_put_query(&query, &lookup->sent);
	if ((what & EV_WRITE) && transmit(lookup, fd, &query)) {
		await(lookup, fd, EV_READ, on_reply);
	} else {
		close(fd);
		ask_next(lookup);
	}
}

static void
ask_next(struct lookup *lookup)
{
	const struct gateway *gateway = lookup->gateway;

	lookup->message.len = 0;
	while (lookup->tried < gateway->nservers) {
		const struct endpoint server = {
			gateway->servers[lookup->tried++], DNS_PORT
		};
		const int fd = socket_dial(&server, lookup->type);

		if (fd != -1) {
			await(lookup, fd, EV_WRITE, on_connected);
			return;
		}
	}
	answer_error(lookup, DNS_FAILURE);
}

/*
 * These records carry the keys for Encrypted Client Hello. A browser that had
 * them would show the name of the site's provider, and be refused for it, or
 * pass the broker by.
 */
static bool
is_withheld(const struct gateway *gateway, const struct question *question)
{
	return (gateway->access.hosts.count > 0 ||
		   secret_hosts_match(&gateway->brokered, question->name, 0)) &&
	    (question->type == DNS_TYPE_HTTPS ||
		question->type == DNS_TYPE_SVCB);
}

static void
take_query(struct lookup *lookup)
{
	const struct gateway *gateway = lookup->gateway;
	struct net_attempt attempt = { true, DENY_NONE, lookup->asked.name };
	enum dns_code code = DNS_FAILURE;

	if (!dns_get_query(buf_span(&lookup->message), &lookup->asked)) {
		attempt.denial = DENY_INVALID;
		code = DNS_REFUSED;
	} else if (!access_may_resolve(&gateway->access, attempt.name)) {
		attempt.denial = DENY_UNLISTED;
		code = DNS_NO_SUCH_NAME;
	} else if (gateway->lookups > LOOKUPS_MAX) {
		attempt.denial = DENY_BUSY;
	}
	attempt.type = lookup->asked.type;
	gateway_report(&attempt);
	lookup->tried = 0;
	if (attempt.denial != DENY_NONE)
		answer_error(lookup, code);
	else if (is_withheld(gateway, &lookup->asked))
		answer_error(lookup, DNS_NO_ERROR);
	else
		ask_next(lookup);
}

static void
on_query(evutil_socket_t fd, short what, void *arg)
{
	struct lookup *lookup = arg;
	const enum progress progress =
	    what & EV_READ ? receive(lookup, fd) : BROKEN;

	if (progress == PARTIAL)
		await(lookup, fd, EV_READ, on_query);
	else if (progress == WHOLE)
		take_query(lookup);
	else
		finish(lookup);
}

static struct lookup *
lookup_new(struct gateway *gateway, int type, int client)
{
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));

	*lookup = (struct lookup){ gateway, type, client,
		.sender_len = sizeof(lookup->sender) };
	gateway->lookups++;
	return lookup;
}

void
resolver_take_datagram(struct gateway *gateway, int listener)
{
	struct lookup *lookup = lookup_new(gateway, SOCK_DGRAM, listener);
	const ssize_t len =
	    recvfrom(listener, buf_reserve(&lookup->message, DNS_DATAGRAM_MAX),
		DNS_DATAGRAM_MAX, 0, &lookup->sender.any, &lookup->sender_len);

	if (len == -1) {
		finish(lookup);
		return;
	}
	lookup->message.len = (size_t)len;
	take_query(lookup);
}

void
resolver_take_stream(struct gateway *gateway, int fd)
{
	if (gateway->lookups >= LOOKUPS_MAX) {
		gateway_report(&(struct net_attempt){ true, DENY_BUSY, "" });
		socket_abort(fd);
		return;
	}
	await(lookup_new(gateway, SOCK_STREAM, fd), fd, EV_READ, on_query);
}
