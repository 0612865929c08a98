#include "jbx-box/mux.h"

#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "jbx-box/net/sockets.h"

#define CHUNK KIB(32)

/* No pipe holds more, so the rest would be from a program that still writes. */
#define DRAINED_MAX MIB(1)

struct stream {
	struct mux *mux;
	uint32_t id;
	struct event *source; /* NULL once it has ended; so too the sink */
	size_t credit;
	bool draining; /* the source ends as soon as it is empty */
	size_t drained;
	struct event *sink;
	struct buf held;
	size_t written; /* of what is held */
	size_t unacknowledged;
	bool last; /* nothing comes after what is held */
};

struct mux {
	struct event_base *base;
	struct chan *chan;
	void (*ended)(void *arg, uint32_t id);
	void *arg;
	struct stream streams[MUX_STREAMS_MAX];
};

static bool
is_open(const struct stream *stream)
{
	return stream->source != NULL || stream->sink != NULL;
}

static void
release(struct event **event)
{
	if (*event != NULL) {
		const int fd = event_get_fd(*event);

		event_free(*event);
		if (fd > STDERR_FILENO)
			close(fd);
	}
	*event = NULL;
}

static void
end_sink(struct stream *stream)
{
	const struct mux *mux = stream->mux;
	const int fd = event_get_fd(stream->sink);

	if (fd > STDERR_FILENO)
		shutdown(fd, SHUT_WR);
	release(&stream->sink);
	buf_free(&stream->held);
	if (mux->ended != NULL)
		mux->ended(mux->arg, stream->id);
}

/* A source that is draining is read even if empty, to find that out. */
static void
watch_source(struct stream *stream)
{
	event_add(stream->source, NULL);
	if (stream->draining)
		event_active(stream->source, EV_READ, 0);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct stream *stream = arg;
	const size_t room = stream->credit < CHUNK ? stream->credit : CHUNK;
	uint8_t chunk[CHUNK];
	const ssize_t n = read(fd, chunk, room);
	autobuf struct buf body = { 0 };

	(void)what;
	if (n == -1 && try_again() && !stream->draining)
		return;
	if (n <= 0 || stream->drained >= DRAINED_MAX) {
		release(&stream->source);
		chan_send(stream->mux->chan, MSG_BOX_END, stream->id, NULL);
		return;
	}
	buf_add(&body, chunk, (size_t)n);
	chan_send(stream->mux->chan, MSG_BOX_DATA, stream->id, &body);
	if (stream->draining)
		stream->drained += (size_t)n;
	if ((stream->credit -= (size_t)n) == 0)
		event_del(stream->source);
	else if (stream->draining)
		watch_source(stream);
}

static void
acknowledge(struct stream *stream)
{
	autobuf struct buf body = { 0 };

	buf_put_u32(&body, (uint32_t)stream->unacknowledged);
	stream->unacknowledged = 0;
	chan_send(stream->mux->chan, MSG_BOX_CREDIT, stream->id, &body);
}

static void
on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct stream *stream = arg;
	size_t len = stream->held.len - stream->written;
	ssize_t n;

	/* A pipe that is writable takes this much without blocking. */
	(void)what;
	if (fd <= STDERR_FILENO && len > PIPE_BUF)
		len = PIPE_BUF;
	if ((n = write(fd, stream->held.data + stream->written, len)) == -1) {
		if (!try_again()) {
			chan_send(
			    stream->mux->chan, MSG_BOX_STOP, stream->id, NULL);
			end_sink(stream);
		}
		return;
	}
	stream->written += (size_t)n;
	if ((stream->unacknowledged += (size_t)n) >= MUX_WINDOW / 2) {
		acknowledge(stream);
		buf_consume(&stream->held, stream->written);
		stream->written = 0;
	}
	if (stream->written == stream->held.len) {
		stream->held.len = stream->written = 0;
		event_del(stream->sink);
		if (stream->last)
			end_sink(stream);
	}
}

struct mux *
mux_new(struct event_base *base, struct chan *chan,
    void (*ended)(void *arg, uint32_t id), void *arg)
{
	struct mux *mux = xcalloc(1, sizeof(*mux));

	mux->base = base;
	mux->chan = chan;
	mux->ended = ended;
	mux->arg = arg;
	return mux;
}

void
mux_free(struct mux *mux)
{
	for (size_t i = 0; mux != NULL && i < MUX_STREAMS_MAX; i++) {
		release(&mux->streams[i].source);
		release(&mux->streams[i].sink);
		buf_free(&mux->streams[i].held);
	}
	free(mux);
}

/* The index of stream `id`, or else of a free slot, or else past the end. */
static size_t
slot_for(const struct mux *mux, uint32_t id)
{
	size_t free_slot = MUX_STREAMS_MAX;

	for (size_t i = 0; i < MUX_STREAMS_MAX; i++) {
		if (!is_open(&mux->streams[i]))
			free_slot = i;
		else if (mux->streams[i].id == id)
			return i;
	}
	return free_slot;
}

bool
mux_has_room(const struct mux *mux, uint32_t id)
{
	const size_t slot = slot_for(mux, id);

	return slot < MUX_STREAMS_MAX && !is_open(&mux->streams[slot]);
}

void
mux_attach(struct mux *mux, uint32_t id, int source, int sink)
{
	struct stream *stream = &mux->streams[slot_for(mux, id)];

	*stream = (struct stream){ mux, id, .credit = MUX_WINDOW };
	if (source != -1) {
		stream->source = xcheck(event_new(mux->base, source,
		    EV_READ | EV_PERSIST, on_readable, stream));
		event_add(stream->source, NULL);
	} else {
		chan_send(mux->chan, MSG_BOX_END, id, NULL);
	}
	if (sink != -1)
		stream->sink = xcheck(event_new(mux->base, sink,
		    EV_WRITE | EV_PERSIST, on_writable, stream));
}

void
mux_attach_socket(struct mux *mux, uint32_t id, int fd)
{
	const int copy = fd != -1 && mux_has_room(mux, id) ?
	    fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
	    -1;

	if (copy != -1) {
		set_nonblocking(fd);
		mux_attach(mux, id, fd, copy);
		return;
	}
	cleanup_close(&fd);
	chan_send(mux->chan, MSG_BOX_END, id, NULL);
	chan_send(mux->chan, MSG_BOX_STOP, id, NULL);
}

static struct stream *
find_open(struct mux *mux, uint32_t id)
{
	const size_t slot = slot_for(mux, id);

	return slot < MUX_STREAMS_MAX && is_open(&mux->streams[slot]) ?
	    &mux->streams[slot] :
	    NULL;
}

void
mux_drain_source(struct mux *mux, uint32_t id)
{
	struct stream *stream = find_open(mux, id);

	if (stream == NULL || stream->source == NULL)
		return;
	stream->draining = true;
	if (stream->credit > 0)
		watch_source(stream);
}

void
mux_end_output(struct mux *mux, uint32_t id)
{
	struct stream *stream = find_open(mux, id);

	if (stream == NULL)
		return;
	stream->last = true;
	if (stream->sink != NULL && stream->held.len == 0)
		end_sink(stream);
}

static bool
take_data(struct stream *stream, struct span data)
{
	if (stream->sink == NULL)
		return true;
	if (stream->last || data.len == 0 ||
	    stream->held.len - stream->written + stream->unacknowledged +
		    data.len >
		MUX_WINDOW)
		return false;
	buf_add_span(&stream->held, data);
	event_add(stream->sink, NULL);
	return true;
}

static bool
take_credit(struct stream *stream, struct span body)
{
	struct cursor in = cursor_over(body);
	const uint32_t amount = cursor_u32(&in);

	if (stream->source == NULL)
		return true;
	if (!cursor_end(&in) || amount == 0 ||
	    amount > MUX_WINDOW - stream->credit)
		return false;
	stream->credit += amount;
	watch_source(stream);
	return true;
}

bool
mux_take(struct mux *mux, const struct msg *msg)
{
	struct stream closed = { 0 }; /* news of it may still be on its way */
	struct stream *stream = find_open(mux, msg->id);

	if (stream == NULL)
		stream = &closed;
	if (chan_queued(mux->chan) > MUX_QUEUED_MAX)
		return false;
	switch (msg->type) {
	case MSG_BOX_DATA:
		return take_data(stream, buf_span(&msg->body));
	case MSG_BOX_CREDIT:
		return take_credit(stream, buf_span(&msg->body));
	case MSG_BOX_END:
		mux_end_output(mux, msg->id);
		return true;
	case MSG_BOX_STOP:
		release(&stream->source);
		return true;
	default:
		return false;
	}
}
