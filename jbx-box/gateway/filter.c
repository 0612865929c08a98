#include "jbx-box/gateway/filter.h"

#include <stdlib.h>

#include "common/wire/broker.h"
#include "jbx-box/gateway/hello.h"
#include "jbx-box/gateway/names.h"
#include "jbx-box/net/sockets.h"

struct filter {
	const struct gateway *gateway;
	struct tunnel *tunnel;
	struct endpoint to;
	struct name_check check; /* NAMES_DONE if there is no list */
	bool may_be_brokered;
	struct buf hello; /* as much as has come, while that is so */
};

/* If the broker has gone, the supervisor is ending the box. */
static void
hand_over(struct filter *filter)
{
	autobuf struct buf port = { 0 };
	int ends[2];

	tunnel_give_up(filter->tunnel, ends);
	buf_put_u32(&port, filter->to.port);
	if (!descriptors_send(BROKER_FD, ends, nitems(ends)) ||
	    !msg_send_with(BROKER_FD, MSG_BROKER_CONNECTION, 0, &port,
		buf_span(&filter->hello)))
		exit(EXIT_SUCCESS);
}

/* Returns true if the hello is whole, and names one of a secret's hosts. */
static bool
take_hello(struct filter *filter, struct span in)
{
	autobuf struct buf asked = { 0 };
	char name[DNS_NAME_MAX + 1];
	enum hello_progress progress = HELLO_MALFORMED;
	size_t size;

	buf_add_span(&filter->hello, in);
	if (in.len > 0 && filter->hello.data[0] == TLS_HANDSHAKE)
		progress = hello_parse(buf_span(&filter->hello), &size, &asked);
	filter->may_be_brokered = progress == HELLO_INCOMPLETE;
	return progress == HELLO_COMPLETE &&
	    dns_name_plain(name, buf_span(&asked)) &&
	    secret_hosts_match(
		&filter->gateway->brokered, name, filter->to.port);
}

static bool
take(void *arg, struct span in, struct buf *out, unsigned int *wait_ms)
{
	struct filter *filter = arg;
	autobuf struct buf held = { 0 };
	enum denial denial;

	if (filter->may_be_brokered) {
		if (take_hello(filter, in)) {
			hand_over(filter);
			return false;
		}
		*wait_ms = NAMES_STALL_MS;
		if (filter->may_be_brokered)
			return true;
		held = buf_move(&filter->hello);
		in = buf_span(&held);
	}
	if ((denial = names_take(&filter->check, in, out)) != DENY_NONE)
		gateway_report(&(struct net_attempt){ .denial = denial,
		    .name = filter->check.name,
		    .to = filter->to });
	*wait_ms = names_wait_ms(&filter->check);
	return denial == DENY_NONE;
}

static bool
is_done(const void *arg)
{
	const struct filter *filter = arg;

	return !filter->may_be_brokered && filter->check.stage == NAMES_DONE;
}

static void
release(void *arg)
{
	struct filter *filter = arg;

	names_free(&filter->check);
	buf_free(&filter->hello);
	free(filter);
}

void
filter_start(
    struct gateway *gateway, struct tunnel *tunnel, const struct endpoint *to)
{
	static const struct tunnel_filter ops = { take, is_done, release };
	const struct filter filter = { gateway, tunnel, *to,
		{ &gateway->access,
		    access_checks_names(&gateway->access, to) ? NAMES_START :
								NAMES_DONE },
		secret_hosts_match(&gateway->brokered, NULL, to->port) };

	if (!is_done(&filter))
		tunnel_set_filter(tunnel, &ops,
		    memcpy(xmalloc(sizeof(filter)), &filter, sizeof(filter)));
}
