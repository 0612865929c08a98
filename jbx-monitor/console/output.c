#include "jbx-monitor/console/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "jbx-monitor/console/terminal.h"

void
output_open(struct output *output, struct event_base *base, int fd,
    event_callback_fn resume, void *arg)
{
	const char *no_colour = getenv("NO_COLOR");

	*output = (struct output){
		.stream = stream_open(fd, O_WRONLY),
		.terminal = isatty(fd),
		.colour = terminal_is_capable(fd) && !is_given(no_colour),
	};
	output->writable =
	    xcheck(event_new(base, output->stream.fd, EV_WRITE, resume, arg));
}

static void
write_some(struct output *output)
{
	size_t done = 0;

	while (!output->broken && done < output->queue.len) {
		const ssize_t n = stream_write(&output->stream,
		    output->queue.data + done, output->queue.len - done);

		if (n > 0)
			done += (size_t)n;
		else if (n == 0 || errno == EAGAIN)
			break;
		else if (errno != EINTR)
			output->broken = true;
	}
	output->written += done;
	buf_consume(&output->queue, output->broken ? output->queue.len : done);
}

void
output_flush(struct output *output)
{
	write_some(output);
	if (output->queue.len > 0)
		event_add(output->writable, NULL);
}

void
output_drain(struct output *output, uint64_t deadline)
{
	struct pollfd writable = { .fd = output->stream.fd, .events = POLLOUT };

	for (;;) {
		const uint64_t now = now_ms();

		write_some(output);
		if (output->queue.len == 0 || now >= deadline)
			return;
		poll(&writable, 1, (int)(deadline - now));
	}
}

void
output_close(struct output *output)
{
	event_free(output->writable);
	stream_close(&output->stream);
	buf_free(&output->queue);
}
