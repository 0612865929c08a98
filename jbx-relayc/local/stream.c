#include "jbx-relayc/local/stream.h"

#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/text/jsonr.h"

#define READ_SIZE KIB(64)
#define KERNEL_BUFFER ((int)MIB(1))

/* A larger buffer is freed when it empties, and a smaller one reused. */
#define KEPT_BUFFER KIB(256)

/* Enough for a call that writes the largest file in base64. */
#define READ_AHEAD MIB(16)

void
stream_enlarge(int fd)
{
	const int size = KERNEL_BUFFER;

	/* A refusal only costs more writes. */
	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)) == -1)
		fcntl(fd, F_SETPIPE_SZ, size);
}

static void
empty(struct buf *buf)
{
	if (buf->capacity > KEPT_BUFFER)
		buf_free(buf);
	buf->len = 0;
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct stream *stream = arg;
	const ssize_t n =
	    read(fd, buf_reserve(&stream->in, READ_SIZE), READ_SIZE);

	(void)what;
	if (n > 0) {
		stream->in.len += (size_t)n;
	} else if (n == 0 || (errno != EAGAIN && errno != EINTR)) {
		/* The last line may lack its newline. */
		buf_add_str(&stream->in, "\n");
		stream->at_eof = stream->hung_up = true;
	}
	stream->wake(stream->arg);
}

static void
on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct stream *stream = arg;

	(void)fd;
	(void)what;
	stream->blocked = false;
	stream->wake(stream->arg);
}

/* A socket tells of its end even while we are not reading it. */
static void
on_closed(evutil_socket_t fd, short what, void *arg)
{
	struct stream *stream = arg;

	(void)fd;
	(void)what;
	stream->hung_up = true;
	stream->wake(stream->arg);
}

void
stream_open(struct stream *stream, struct event_base *base, int in_fd,
    int out_fd, void (*wake)(void *), void *arg)
{
	*stream = (struct stream){
		.in_fd = in_fd,
		.out_fd = out_fd,
		.wake = wake,
		.arg = arg,
		.readable = xcheck(
		    event_new(base, in_fd, EV_READ, on_readable, stream)),
		.writable = xcheck(
		    event_new(base, out_fd, EV_WRITE, on_writable, stream)),
		.closed = xcheck(
		    event_new(base, in_fd, EV_CLOSED, on_closed, stream)),
	};
	if (in_fd == out_fd)
		event_add(stream->closed, NULL);
}

void
stream_close(struct stream *stream)
{
	event_free(stream->readable);
	event_free(stream->writable);
	event_free(stream->closed);
	if (stream->out_fd != stream->in_fd)
		close(stream->out_fd);
	close(stream->in_fd);
	buf_free(&stream->in);
}

static bool
is_blank(struct span line)
{
	for (size_t i = 0; i < line.len; i++)
		if (line.data[i] != ' ' && line.data[i] != '\t' &&
		    line.data[i] != '\r')
			return false;
	return true;
}

/* No whole line is left: keep the start of the next, and ask for more. */
static enum line
run_dry(struct stream *stream)
{
	struct buf *in = &stream->in;
	const bool too_long = in->len - stream->taken > JSON_LIMIT_MESSAGE;

	stream->skipping |= too_long;
	if (stream->skipping || stream->taken == in->len)
		empty(in);
	else
		buf_consume(in, stream->taken);
	stream->taken = 0;
	stream->scanned = in->len;
	if (stream->at_eof)
		stream->ended = true;
	else
		event_add(stream->readable, NULL);
	return too_long ? LINE_TOO_LONG : LINE_NONE;
}

enum line
stream_line(struct stream *stream, struct span *line)
{
	const struct span in = buf_span(&stream->in);
	const uint8_t *newline;

	while ((newline = memchr(in.data + stream->scanned, '\n',
		    in.len - stream->scanned)) != NULL) {
		const size_t end = (size_t)(newline - in.data);

		*line = SPAN(in.data + stream->taken, end - stream->taken);
		stream->taken = stream->scanned = end + 1;
		if (stream->skipping)
			stream->skipping = false;
		else if (line->len > JSON_LIMIT_MESSAGE)
			return LINE_TOO_LONG;
		else if (!is_blank(*line))
			return LINE_READY;
	}
	return run_dry(stream);
}

void
stream_flush(struct stream *stream, struct buf *out)
{
	if (stream->sent < out->len && !stream->blocked && !stream->broken) {
		const ssize_t n = write_nonblocking(stream->out_fd,
		    out->data + stream->sent, out->len - stream->sent);

		if (n >= 0)
			stream->sent += (size_t)n;
		else if (errno != EAGAIN && errno != EINTR)
			stream->broken = true;
		stream->blocked = !stream->broken && stream->sent < out->len;
		if (stream->blocked)
			event_add(stream->writable, NULL);
	}
	if (stream->blocked && !stream->broken && !stream->at_eof &&
	    stream->in.len < READ_AHEAD)
		event_add(stream->readable, NULL);
	if (stream->sent == out->len || stream->broken) {
		empty(out);
		stream->sent = 0;
	}
}

size_t
stream_held(const struct stream *stream)
{
	return stream->in.len;
}

void
stream_abandon(struct stream *stream)
{
	event_del(stream->readable);
	buf_free(&stream->in);
	stream->taken = stream->scanned = 0;
	stream->broken = true;
}
