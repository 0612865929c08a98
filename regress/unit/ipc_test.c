#include "regress/unit/unit.h"

#include <sys/socket.h>

#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/ipc/chan.h"
#include "common/protocol/messages.h"

struct peer {
	struct event_base *base;
	struct chan *chan;
	int other_end;
	struct buf received;
	uint32_t messages;
	bool closed;
	const char *violation;
};

static void
on_message(void *arg, struct msg *msg)
{
	struct peer *peer = arg;

	assert_int_equal(msg->id, peer->messages++);
	buf_add_span(&peer->received, buf_span(&msg->body));
}

static void
on_closed(void *arg, const char *violation)
{
	struct peer *peer = arg;

	peer->closed = true;
	peer->violation = violation;
}

static const struct chan_ops ops = { on_message, on_closed, NULL };

static void
open_peer(struct peer *peer)
{
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	*peer = (struct peer){ .base = event_base_new(), .other_end = fds[1] };
	peer->chan =
	    chan_new(peer->base, fds[0], &session_protocol, &ops, peer);
}

static void
close_peer(struct peer *peer)
{
	chan_free(peer->chan);
	event_base_free(peer->base);
	buf_free(&peer->received);
	close(peer->other_end);
}

static struct buf
random_bytes(uint64_t *seed, size_t bound)
{
	struct buf bytes = { 0 };

	for (size_t len = random_below(seed, bound); len > 0; len--)
		buf_put_u8(&bytes, (uint8_t)random_below(seed, 256));
	return bytes;
}

TEST(a_write_may_stop_in_any_part_of_a_message)
{
	char bytes[] = "headerBODYtail";

	for (size_t sent = 0; sent <= strlen(bytes); sent++) {
		struct iovec parts[] = { { bytes, 6 }, { bytes + 6, 4 },
			{ bytes + 10, 4 } };
		autobuf struct buf left = { 0 };

		assert_int_equal(
		    msg_skip_sent(parts, sent), bytes[sent] != '\0');
		for (size_t i = 0; i < MSG_PARTS; i++)
			buf_add(&left, parts[i].iov_base, parts[i].iov_len);
		assert_string_equal(buf_cstr(&left), bytes + sent);
	}
}

TEST(messages_of_any_size_arrive_whole_and_in_order)
{
	autobuf struct buf sent = { 0 };
	struct peer peer, sender = { 0 };
	uint64_t seed = 2;

	open_peer(&peer);
	sender.chan = chan_new(
	    peer.base, dup(peer.other_end), &session_protocol, &ops, &sender);
	for (uint32_t id = 0; id < 200; id++) {
		autobuf struct buf tail =
		    random_bytes(&seed, id % 30 ? 40 : 500000);
		struct buf body =
		    random_bytes(&seed, id % 20 != 10 ? 40 : 500000);

		buf_add_span(&sent, buf_span(&body));
		buf_add_span(&sent, buf_span(&tail));
		chan_send_with(
		    sender.chan, MSG_CALL, id, &body, buf_span(&tail));

		/* The tail was only lent. */
		for (size_t i = 0; i < tail.len; i++)
			tail.data[i] ^= 0xff;
		while (id % 7 == 0 && peer.messages <= id && !peer.closed)
			event_base_loop(peer.base, EVLOOP_ONCE);
	}
	while (peer.messages < 200 && !peer.closed)
		event_base_loop(peer.base, EVLOOP_ONCE);
	assert_true(span_equal(buf_span(&sent), buf_span(&peer.received)));
	assert_int_equal(chan_queued(sender.chan), 0);
	chan_free(sender.chan);
	close_peer(&peer);
}

static void
expect_violation(struct peer *peer, const char *word)
{
	event_base_loop(peer->base, EVLOOP_ONCE);
	assert_int_equal(peer->messages, 0);
	assert_non_null(strstr(peer->violation ? peer->violation : "", word));
	close_peer(peer);
}

TEST(a_bad_header_is_a_violation)
{
	const size_t headers[][2] = { { MSG_COUNT, 0 }, { MSG_CANCEL, 1 },
		{ MSG_CALL, 2 * LIMIT_FILE } };

	for (size_t i = 0; i < nitems(headers); i++) {
		uint8_t header[MSG_HEADER_SIZE];
		struct peer peer;

		open_peer(&peer);
		msg_put_header(
		    header, (enum msg_type)headers[i][0], 0, headers[i][1]);
		assert_true(write_all(peer.other_end, header, sizeof(header)));
		expect_violation(&peer, "oversized");
	}
}

TEST(a_stray_descriptor_is_a_violation)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	uint8_t header[MSG_HEADER_SIZE];
	struct iovec part = { header, sizeof(header) };
	struct msghdr mh = { .msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control) };
	const struct cmsghdr rights = { .cmsg_len = CMSG_LEN(sizeof(int)),
		.cmsg_level = SOL_SOCKET,
		.cmsg_type = SCM_RIGHTS };
	struct peer peer;

	open_peer(&peer);
	msg_put_header(header, MSG_CANCEL, 0, 0);
	memcpy(control, &rights, sizeof(rights));
	memcpy(control + CMSG_LEN(0), &peer.other_end, sizeof(int));
	assert_int_equal(sendmsg(peer.other_end, &mh, 0), sizeof(header));
	expect_violation(&peer, "descriptor");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_may_stop_in_any_part_of_a_message),
		cmocka_unit_test(
		    messages_of_any_size_arrive_whole_and_in_order),
		cmocka_unit_test(a_bad_header_is_a_violation),
		cmocka_unit_test(a_stray_descriptor_is_a_violation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
