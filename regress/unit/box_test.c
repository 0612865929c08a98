/* The box's pure parts, and its streams against a peer that lies. */
#include <sys/socket.h>

#include <event2/event.h>
#include <unistd.h>

#include "jbx-box/mux.h"
#include "jbx-box/vm/kernel.h"
#include "regress/unit/unit.h"

TEST(a_module_comes_after_what_it_needs)
{
	static const char index[] = "net/x9p.ko: fs/9p.ko.xz\n"
				    "fs/9p.ko.xz: net/9pnet.ko fs/netfs.ko\n"
				    "net/9pnet.ko:";
	struct strlist files = { 0 };

	assert_false(modules_add(&files, index, "netfs"));
	assert_true(modules_add(&files, index, "9p"));
	assert_true(modules_add(&files, index, "9pnet"));
	assert_int_equal(files.count, 3);
	assert_string_equal(files.items[0], "fs/netfs.ko");
	assert_string_equal(files.items[1], "net/9pnet.ko");
	assert_string_equal(files.items[2], "fs/9p.ko.xz");
	strlist_free(&files);
}

static bool
take(struct mux *mux, enum box_msg type, uint32_t id, struct span body)
{
	struct msg msg = { type, .id = id };
	bool taken;

	buf_add_span(&msg.body, body);
	taken = mux_take(mux, &msg);
	buf_free(&msg.body);
	return taken;
}

/* The loop never runs, so nothing is passed on, as if no one were reading. */
TEST(a_peer_cannot_make_the_streams_hold_more_than_their_windows)
{
	static const uint8_t chunk[KIB(32)];
	static const struct chan_ops ops;
	struct event_base *base = event_base_new();
	int ends[2];
	struct chan *chan;
	struct mux *mux;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	chan = chan_new(base, ends[0], &box_protocol, &ops, NULL);
	mux = mux_new(base, chan, NULL, NULL);
	for (uint32_t id = 0; id < MUX_STREAMS_MAX; id++) {
		assert_true(mux_has_room(mux, id));
		mux_attach_socket(mux, id, dup(ends[1]));
		assert_false(mux_has_room(mux, id));
	}
	assert_false(mux_has_room(mux, MUX_STREAMS_MAX));

	for (size_t sent = 0; sent < MUX_WINDOW; sent += sizeof(chunk))
		assert_true(
		    take(mux, MSG_BOX_DATA, 1, SPAN(chunk, sizeof(chunk))));
	assert_false(take(mux, MSG_BOX_DATA, 1, SPAN(chunk, 1)));
	assert_false(take(mux, MSG_BOX_CREDIT, 1, SPAN("\0\0\0\1", 4)));
	assert_false(take(mux, MSG_BOX_ATTEMPT, 1, span_of("")));
	assert_true(take(mux, MSG_BOX_DATA, 1000, SPAN(chunk, 1)));

	assert_true(take(mux, MSG_BOX_END, 2, span_of("")));
	assert_true(take(mux, MSG_BOX_STOP, 2, span_of("")));
	assert_true(mux_has_room(mux, MUX_STREAMS_MAX));
	mux_free(mux);
	chan_free(chan);
	event_base_free(base);
	close(ends[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_comes_after_what_it_needs),
		cmocka_unit_test(
		    a_peer_cannot_make_the_streams_hold_more_than_their_windows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
