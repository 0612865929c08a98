#include "common/ipc/chan.h"

#include <sys/queue.h>
#include <sys/socket.h>

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Small messages arrive in one read of this size; larger ones in place. */
#define INBOX_SIZE KIB(16)

struct outgoing {
	TAILQ_ENTRY(outgoing) link;
	uint8_t header[MSG_HEADER_SIZE];
	struct buf body;
	struct iovec unsent[MSG_PARTS];
	struct buf tail; /* a copy of what could not be sent at once */
};

struct chan {
	int fd;
	const struct protocol *protocol;
	const struct chan_ops *ops;
	void *arg;
	struct event *readable;
	struct event *writable;

	uint8_t header[MSG_HEADER_SIZE];
	size_t header_len;
	struct msg incoming;
	size_t body_len; /* once the header is whole */

	TAILQ_HEAD(, outgoing) queue;
	size_t queued;

	bool closed;
	bool delivering; /* chan_free() must wait */
	bool freed;
};

static void
drop_first(struct chan *chan)
{
	struct outgoing *out = TAILQ_FIRST(&chan->queue);

	TAILQ_REMOVE(&chan->queue, out, link);
	chan->queued -= sizeof(*out) + out->body.len + out->tail.len;
	buf_free(&out->body);
	buf_free(&out->tail);
	free(out);
}

/* Returns true once the queue is empty. */
static bool
flush(struct chan *chan)
{
	struct outgoing *out;

	while ((out = TAILQ_FIRST(&chan->queue)) != NULL) {
		const struct msghdr mh = { .msg_iov = out->unsent,
			.msg_iovlen = MSG_PARTS };
		const ssize_t n =
		    sendmsg(chan->fd, &mh, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (n == -1 && (errno == EAGAIN || errno == EINTR)) {
			event_add(chan->writable, NULL);
			return false;
		}
		/* The reading side reports a peer that is gone. */
		if (n == -1 || !msg_skip_sent(out->unsent, (size_t)n))
			drop_first(chan);
	}
	return true;
}

static void
on_writable(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct chan *chan = arg;

	if (flush(chan) && chan->ops->drained != NULL)
		chan->ops->drained(chan->arg);
}

static void
shut(struct chan *chan, const char *violation)
{
	chan->closed = true;
	event_del(chan->readable);
	chan->ops->closed(chan->arg, violation);
}

static void
deliver_if_whole(struct chan *chan)
{
	if (chan->incoming.body.len < chan->body_len)
		return;
	chan->header_len = 0;
	chan->body_len = 0;
	chan->ops->message(chan->arg, &chan->incoming);
	buf_free(&chan->incoming.body);
}

static struct span
take_up_to(struct cursor *in, size_t len)
{
	return cursor_raw(in, len < in->rest.len ? len : in->rest.len);
}

static void
unpack(struct chan *chan, struct span data)
{
	struct cursor in = cursor_over(data);
	struct buf *body = &chan->incoming.body;

	while (cursor_more(&in) && !chan->freed) {
		if (chan->header_len < MSG_HEADER_SIZE) {
			const struct span part =
			    take_up_to(&in, MSG_HEADER_SIZE - chan->header_len);

			memcpy(chan->header + chan->header_len, part.data,
			    part.len);
			chan->header_len += part.len;
			if (chan->header_len < MSG_HEADER_SIZE)
				return;
			if (!msg_get_header(chan->protocol, chan->header,
				&chan->incoming, &chan->body_len)) {
				shut(chan, "an unknown or oversized message");
				return;
			}
			buf_reserve(body, chan->body_len);
		}
		buf_add_span(body, take_up_to(&in, chan->body_len - body->len));
		deliver_if_whole(chan);
	}
}

static void
on_readable(evutil_socket_t fd, maybe_unused short what, void *arg)
{
	struct chan *chan = arg;
	struct buf *body = &chan->incoming.body;
	const size_t missing = chan->body_len - body->len;
	const bool in_place = missing >= INBOX_SIZE;
	uint8_t inbox[INBOX_SIZE];
	struct iovec part = { inbox, sizeof(inbox) };
	struct msghdr mh = { .msg_iov = &part, .msg_iovlen = 1 };
	ssize_t n;

	if (in_place)
		part = (struct iovec){ buf_reserve(body, missing), missing };
	n = recvmsg(fd, &mh, MSG_DONTWAIT);
	if (n == -1 && (errno == EAGAIN || errno == EINTR))
		return;

	chan->delivering = true;
	if (n <= 0) {
		shut(chan, NULL);
	} else if (mh.msg_flags & MSG_CTRUNC) {
		/* With no room offered, the kernel has closed it already. */
		shut(chan, "a stray descriptor");
	} else if (in_place) {
		body->len += (size_t)n;
		deliver_if_whole(chan);
	} else {
		unpack(chan, SPAN(inbox, (size_t)n));
	}
	chan->delivering = false;
	if (chan->freed)
		chan_free(chan);
}

struct chan *
chan_new(struct event_base *base, int fd, const struct protocol *protocol,
    const struct chan_ops *ops, void *arg)
{
	struct chan *chan = xcalloc(1, sizeof(*chan));

	chan->fd = fd;
	chan->protocol = protocol;
	chan->ops = ops;
	chan->arg = arg;
	TAILQ_INIT(&chan->queue);
	chan->readable = xcheck(
	    event_new(base, fd, EV_READ | EV_PERSIST, on_readable, chan));
	chan->writable =
	    xcheck(event_new(base, fd, EV_WRITE, on_writable, chan));
	event_add(chan->readable, NULL);
	return chan;
}

void
chan_free(struct chan *chan)
{
	if (chan == NULL)
		return;
	chan->freed = true;
	if (chan->delivering)
		return;
	while (!TAILQ_EMPTY(&chan->queue))
		drop_first(chan);
	event_free(chan->readable);
	event_free(chan->writable);
	close(chan->fd);
	buf_free(&chan->incoming.body);
	free(chan);
}

void
chan_send_with(struct chan *chan, uint32_t type, uint32_t id, struct buf *body,
    struct span tail)
{
	struct outgoing *out = xcalloc(1, sizeof(*out));
	struct iovec *const borrowed = &out->unsent[2];
	const bool idle = TAILQ_EMPTY(&chan->queue);

	if (body != NULL)
		out->body = buf_move(body);
	msg_put_header(out->header, type, id, out->body.len + tail.len);
	out->unsent[0] = (struct iovec){ out->header, MSG_HEADER_SIZE };
	out->unsent[1] = (struct iovec){ out->body.data, out->body.len };
	*borrowed = (struct iovec){ (void *)tail.data, tail.len };
	TAILQ_INSERT_TAIL(&chan->queue, out, link);
	chan->queued += sizeof(*out) + out->body.len;
	if (idle && flush(chan))
		return;
	buf_add(&out->tail, borrowed->iov_base, borrowed->iov_len);
	borrowed->iov_base = out->tail.data;
	chan->queued += out->tail.len;
}

void
chan_send(struct chan *chan, uint32_t type, uint32_t id, struct buf *body)
{
	chan_send_with(chan, type, id, body, SPAN("", 0));
}

size_t
chan_queued(const struct chan *chan)
{
	return chan->queued;
}

void
chan_hold(struct chan *chan, bool held)
{
	if (held)
		event_del(chan->readable);
	else if (!chan->closed)
		event_add(chan->readable, NULL);
}
