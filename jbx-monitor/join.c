#include "jbx-monitor/join.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/base/jsonw.h"
#include "common/base/log.h"
#include "common/state/rendezvous.h"
#include "common/wire/mcp.h"

/* One direction between the client and the session. */
struct copy {
	int from; /* -1 once it has ended */
	int to;
	size_t start; /* of the bytes that are still to be written */
	size_t end;
	uint8_t bytes[KIB(64)];
};

/* A flag that narrows rights, which a live session cannot honour; or NULL. */
static const char *
narrowing_flag(const struct options *options)
{
	if (options->rights.scope.count > 0)
		return "--scope";
	if (options->rights.write_scope.count > 0)
		return "--write-scope";
	if (options->rights.exclude.count > 0)
		return "--exclude";
	for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
		if (options->rights.limits[quota] != UNLIMITED)
			return "a --max flag";
	return NULL;
}

/* In a box, the project has a second name that the session does not know. */
static bool
is_workspace(const struct project *project)
{
	struct stat named, st;

	return stat(MCP_WORKSPACE, &named) == 0 &&
	    fstat(project->fd, &st) == 0 && named.st_dev == st.st_dev &&
	    named.st_ino == st.st_ino;
}

static void
notify(int session, const char *name, const char *members)
{
	autofree char *line =
	    xasprintf("{\"jsonrpc\":\"2.0\",\"method\":"
		      "\"notifications/jailbox/%s\",\"params\":{%s}}\n",
		name, members);

	if (!write_all(session, line, strlen(line)))
		fatal("lost the session: %s", strerror(errno));
}

/* Tell the session what holds for this client alone. */
static void
introduce(
    int session, const struct options *options, const struct project *project)
{
	autobuf struct buf name = { 0 }, size = { 0 };

	buf_add_str(&name, "\"path\":");
	jsonw_string(&name, span_of(project->named));
	buf_add_str(&size, "\"bytes\":");
	buf_add_decimal(&size, options->max_result);
	if (options->readonly)
		notify(session, "readonly", "");
	if (is_workspace(project))
		notify(session, "workspace", "");
	if (strcmp(project->named, project->path) != 0)
		notify(session, "workspace", buf_cstr(&name));
	if (options->max_result != 0)
		notify(session, "max-result", buf_cstr(&size));
}

/* Settle the rights of a session that this command will run itself. */
static void
prepare_own_session(struct options *options, const struct project *project)
{
	const bool asked_to_write = options->write;

	options_add_stored(options);
	if (options->rights.mode != MODE_SUPERVISED)
		return;
	if (asked_to_write)
		fatal_usage(
		    "supervised writes need a console: first run "
		    "`jailbox %s --write' in a terminal, or add --standard to "
		    "write without asking",
		    project->path);
	options->rights.mode = MODE_READ_ONLY;
	if (options->stored.form == FORM_MCP)
		log_warn("this session is read-only, as the stored Write needs "
			 "a console: first run `jailbox %s' in a terminal",
		    project->path);
}

int
join_session(struct options *options, struct project *project)
{
	struct error error;
	const char *flag;
	int fd;

	if (!project_open(project, options->operands.items[0], &error))
		fatal("%s", error.text);
	if ((fd = rendezvous_join(project->path, 0)) == -1) {
		prepare_own_session(options, project);
		return -1;
	}

	if ((flag = narrowing_flag(options)) != NULL)
		fatal_usage(
		    "%s cannot apply to the live session on %s, which has rights "
		    "of its own; give the flag to that session instead",
		    flag, project->path);
	if (options->standard || options->rights.allow.count > 0 ||
	    options->gvisor || options->strict || options->no_sovguard)
		log_warn(
		    "joining the live session on %s; its flags hold, not these",
		    project->path);
	stored_save(&options->stored, project->path);
	introduce(fd, options, project);
	return fd;
}

static struct pollfd
copy_waits_for(const struct copy *copy)
{
	if (copy->start < copy->end)
		return (struct pollfd){ copy->to, POLLOUT };
	return (struct pollfd){ copy->from, POLLIN };
}

/* Copy what can be copied. If `to` is closed, drop the bytes and fail. */
static bool
copy_step(struct copy *copy)
{
	ssize_t n;

	if (copy->start == copy->end) {
		n = read(copy->from, copy->bytes, sizeof(copy->bytes));
		if (n == 0 || (n == -1 && errno != EAGAIN && errno != EINTR))
			copy->from = -1;
		if (n <= 0)
			return true;
		copy->start = 0;
		copy->end = (size_t)n;
	}
	n = write_nonblocking(
	    copy->to, copy->bytes + copy->start, copy->end - copy->start);
	if (n == -1 && (errno == EAGAIN || errno == EINTR))
		return true;
	copy->start = n == -1 ? copy->end : copy->start + (size_t)n;
	return n != -1;
}

void
join_copy_stdio(int session)
{
	struct copy calls = { STDIN_FILENO, session };
	struct copy answers = { session, STDOUT_FILENO };

	while (answers.from != -1) {
		struct pollfd fds[] = { copy_waits_for(&calls),
			copy_waits_for(&answers) };

		if (poll(fds, nitems(fds), -1) == -1 && errno != EINTR)
			fatal("poll: %s", strerror(errno));

		/*
		 * Calls are still read once the session has gone: the client
		 * may have to finish writing before it reads its last answers.
		 */
		if (fds[0].revents != 0 && copy_step(&calls) &&
		    calls.from == -1)
			shutdown(session, SHUT_WR);
		if (fds[1].revents != 0 && !copy_step(&answers))
			return;
	}
}
