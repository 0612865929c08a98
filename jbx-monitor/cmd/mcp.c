/* jailbox mcp: an MCP server on standard input and output. */
#include <sys/socket.h>

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/join.h"
#include "jbx-monitor/session/session.h"

static const char usage[] =
    "usage: jailbox mcp DIR [flags]\n"
    "\n"
    "Be an MCP server on standard input and output. It joins DIR's live local\n"
    "session if there is one, and otherwise runs its own, with no console.";

/* Bytes on their way from one descriptor to another, unread by us. */
struct stream {
	int from;
	int to;
	size_t start;
	size_t end;
	bool over;
	uint8_t bytes[KIB(64)];
};

static struct pollfd
interest(const struct stream *stream)
{
	if (stream->over)
		return (struct pollfd){ .fd = -1 };
	if (stream->start < stream->end)
		return (struct pollfd){ stream->to, POLLOUT };
	return (struct pollfd){ stream->from, POLLIN };
}

static bool
moved(struct stream *stream, ssize_t n)
{
	if (n == 0 || (n == -1 && errno != EAGAIN && errno != EINTR))
		stream->over = true;
	return n > 0;
}

static void
flow(struct stream *stream)
{
	ssize_t n;

	if (stream->start == stream->end) {
		n = read(stream->from, stream->bytes, sizeof(stream->bytes));
		if (!moved(stream, n))
			return;
		stream->start = 0;
		stream->end = (size_t)n;
	}
	/* The session may hold back; its answers must flow all the same. */
	if (stream->to == STDOUT_FILENO)
		n = write(stream->to, stream->bytes + stream->start,
		    stream->end - stream->start);
	else
		n = send(stream->to, stream->bytes + stream->start,
		    stream->end - stream->start, MSG_DONTWAIT);
	if (moved(stream, n))
		stream->start += (size_t)n;
}

static void
pump(int session)
{
	autofree struct stream *up = xcalloc(2, sizeof(*up));
	struct stream *down = up + 1;

	up->from = STDIN_FILENO;
	up->to = down->from = session;
	down->to = STDOUT_FILENO;
	while (!down->over) {
		struct pollfd fds[] = { interest(up), interest(down) };

		if (poll(fds, nitems(fds), -1) == -1 && errno != EINTR)
			fatal("poll: %s", strerror(errno));
		if (fds[0].revents != 0) {
			flow(up);
			if (up->over)
				shutdown(session, SHUT_WR);
		}
		if (fds[1].revents != 0)
			flow(down);
	}
}

int
cmd_mcp(int argc, char **argv)
{
	static const int stdio[] = { STDIN_FILENO, STDOUT_FILENO };
	autoclose int session = -1;
	int status = EXIT_SUCCESS;
	struct options options;
	struct project project;

	options_parse(&options, FORM_MCP, usage, argc, argv);
	if ((session = join_session(&options, &project)) != -1)
		pump(session);
	else
		status = session_run(&options, &project, CONSOLE_FEED, stdio);
	project_close(&project);
	options_free(&options);
	return status;
}
