/* The frames that pass between our processes, and the structures in them. */

#include <sys/socket.h>

#include <event2/event.h>
#include <unistd.h>

#include "common/ipc/chan.h"
#include "common/protocol/codec.h"
#include "common/protocol/messages.h"
#include "common/protocol/write_order.h"
#include "regress/fuzz/fuzz.h"
#include "regress/lib/answer.h"

/* Whatever decodes has only the one spelling. */
#define ROUND_TRIP(name, type) \
	static void fuzz_##name(struct cursor *in) \
	{ \
		const struct span bytes = in->rest; \
		const struct type value = name##_get(in); \
		autobuf struct buf again = { 0 }; \
\
		name##_put(&again, &value); \
		check(in->bad || \
		    span_equal(buf_span(&again), \
			SPAN(bytes.data, bytes.len - in->rest.len))); \
	}

ROUND_TRIP(answer, answer)
ROUND_TRIP(call, call)
ROUND_TRIP(edit, edit)
ROUND_TRIP(entry, entry)
ROUND_TRIP(finding, finding)
ROUND_TRIP(prescan, prescan)
ROUND_TRIP(state, file_state)
ROUND_TRIP(write_order, write_order)
ROUND_TRIP(write_outcome, write_outcome)

struct received {
	struct buf frames;
	bool closed;
};

static void
on_message(void *arg, struct msg *msg)
{
	struct received *received = arg;

	check(!received->closed && msg->name != NULL);
	buf_put_u32(&received->frames, msg->type);
	buf_put_u32(&received->frames, msg->id);
	buf_put_bytes(&received->frames, buf_span(&msg->body));
}

static void
on_closed(void *arg, const char *violation)
{
	struct received *received = arg;

	(void)violation;
	check(!received->closed);
	received->closed = true;
}

static void
receive_in_pieces(struct received *received, struct span bytes, size_t step)
{
	static const struct chan_ops ops = { on_message, on_closed };
	static struct event_base *base;
	struct cursor in = cursor_over(bytes);
	struct chan *chan;
	int ends[2];

	if (base == NULL)
		base = xcheck(event_base_new());
	check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	chan = chan_new(base, ends[0], &session_protocol, &ops, received);
	while (cursor_more(&in) && !received->closed) {
		const struct span piece = fuzz_piece(&in, step);

		check(write_all(ends[1], piece.data, piece.len));
		event_base_loop(base, EVLOOP_ONCE);
	}
	close(ends[1]);
	event_base_dispatch(base);
	chan_free(chan);
}

static void
receive_blocking(struct received *received, struct span bytes)
{
	struct msg msg = { 0 };
	int ends[2];

	check(pipe(ends) == 0 && write_all(ends[1], bytes.data, bytes.len));
	close(ends[1]);
	while (msg_receive(ends[0], &session_protocol, &msg))
		on_message(received, &msg);
	buf_free(&msg.body);
	close(ends[0]);
}

/* Both ways of reading give the frames that were sent, however they are cut. */
static void
fuzz_frames(struct cursor *in)
{
	const size_t step = cursor_u8(in) + 1U + in->rest.len / 16;
	const struct span bytes = fuzz_piece(in, KIB(4));
	struct received evented = { 0 }, blocking = { 0 };

	receive_in_pieces(&evented, bytes, step);
	receive_blocking(&blocking, bytes);
	check(evented.closed && evented.frames.len <= bytes.len);
	check(span_equal(
	    buf_span(&evented.frames), SPAN(bytes.data, evented.frames.len)));
	check(
	    span_equal(buf_span(&evented.frames), buf_span(&blocking.frames)));
	buf_free(&evented.frames);
	buf_free(&blocking.frames);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'a', fuzz_answer },
	{ 'c', fuzz_call },
	{ 'd', fuzz_edit },
	{ 'e', fuzz_entry },
	{ 'f', fuzz_finding },
	{ 'g', fuzz_write_order },
	{ 'O', fuzz_write_outcome },
	{ 'm', fuzz_frames },
	{ 'p', fuzz_prescan },
	{ 's', fuzz_state },
	{ 0 },
};
