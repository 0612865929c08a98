#include "jbx-relayc/local/stream.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/text/jsonr.h"

#define READ_SIZE KIB(64)
#define KERNEL_BUFFER ((int)MIB(1))

/* A larger buffer is freed when it empties, and a smaller one reused. */
#define KEPT_BUFFER KIB(256)

/* What a terminal that reports room is sure to take. */
#define TERMINAL_BITE 256

enum outlet
outlet_prepare(int fd)
{
	const int size = KERNEL_BUFFER;
	struct stat st;

	if (fstat(fd, &st) == -1)
		return OUTLET_FILE;
	/* A refusal to enlarge only costs more writes. */
	if (S_ISSOCK(st.st_mode)) {
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
		return OUTLET_SOCKET;
	}
	if (S_ISFIFO(st.st_mode)) {
		fcntl(fd, F_SETPIPE_SZ, size);
		return OUTLET_PIPE;
	}
	return isatty(fd) ? OUTLET_TERMINAL : OUTLET_FILE;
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
    int out_fd, enum outlet outlet, void (*wake)(void *), void *arg)
{
	*stream = (struct stream){
		.in_fd = in_fd,
		.out_fd = out_fd,
		.outlet = outlet,
		.wake = wake,
		.arg = arg,
		.readable = xcheck(
		    event_new(base, in_fd, EV_READ, on_readable, stream)),
		.writable = xcheck(
		    event_new(base, out_fd, EV_WRITE, on_writable, stream)),
		.closed = xcheck(
		    event_new(base, in_fd, EV_CLOSED, on_closed, stream)),
	};
	if (outlet == OUTLET_PIPE) {
		stream->pipe_flags = fcntl(out_fd, F_GETFL);
		fcntl(out_fd, F_SETFL, stream->pipe_flags | O_NONBLOCK);
	}
	if (in_fd == out_fd)
		event_add(stream->closed, NULL);
}

void
stream_close(struct stream *stream)
{
	event_free(stream->readable);
	event_free(stream->writable);
	event_free(stream->closed);
	if (stream->outlet == OUTLET_PIPE)
		fcntl(stream->out_fd, F_SETFL, stream->pipe_flags);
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
	const bool terminal = stream->outlet == OUTLET_TERMINAL;
	size_t len = out->len - stream->sent;
	ssize_t n;

	if (len > 0 && !stream->blocked && !stream->broken) {
		if (terminal && len > TERMINAL_BITE)
			len = TERMINAL_BITE;
		if (stream->outlet == OUTLET_SOCKET)
			n = send(stream->out_fd, out->data + stream->sent, len,
			    MSG_DONTWAIT);
		else
			n = write(
			    stream->out_fd, out->data + stream->sent, len);
		if (n >= 0)
			stream->sent += (size_t)n;
		else if (errno != EAGAIN && errno != EINTR)
			stream->broken = true;
		stream->blocked =
		    !stream->broken && (terminal || stream->sent < out->len);
		if (stream->blocked)
			event_add(stream->writable, NULL);
	}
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
