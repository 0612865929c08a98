#include "jbx-box/inside/init.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/state/rendezvous.h"
#include "jbx-box/inside/process.h"
#include "jbx-box/inside/rebuild.h"
#include "jbx-box/inside/renames.h"
#include "jbx-box/net/sockets.h"

struct init {
	struct event_base *base;
	const struct init_hooks *hooks;
	struct chan *chan;
	struct mux *mux;        /* of the sockets */
	struct command command; /* the first */
	LIST_HEAD(, process) processes;
	bool ending; /* the first command has ended */
	uint32_t next_stream;
};

static void
on_client(evutil_socket_t listener, short what, void *arg)
{
	const int fd = socket_accept(listener);
	struct init *init = arg;

	(void)what;
	if (fd == -1)
		return;
	chan_send(init->chan, MSG_BOX_OPEN, init->next_stream, NULL);
	mux_attach_socket(init->mux, init->next_stream, fd);
	init->next_stream += 2;
}

/* Listen where `jailbox mcp PROJECT` looks for a live session. */
static void
offer_session(struct init *init, const char *runtime, const char *project)
{
	autofree char *dir = xasprintf("%s/jailbox", runtime);
	const int fd =
	    socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", dir,
	    project_key(project).text);
	if ((mkdir(dir, 0700) == -1 && errno != EEXIST) ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		-1 ||
	    listen(fd, SOMAXCONN) == -1)
		fatal("cannot offer the session: %s", strerror(errno));
	event_add(xcheck(event_new(
		      init->base, fd, EV_READ | EV_PERSIST, on_client, init)),
	    NULL);
}

/* Wake each `jailbox mcp` in the box that waits for the next session. */
static void
announce_console(const struct init *init)
{
	autofree char *path =
	    xasprintf(BOX_RUNTIME "/%u/jailbox", init->command.uid);
	autoclose const int dir = open(path, O_PATH | O_CLOEXEC);

	rendezvous_announce_in(dir, project_key(init->command.project));
	rendezvous_announce_in(dir, project_key(BOX_WORKSPACE));
}

static bool
take_first_command(struct init *init, struct process *process, struct span body)
{
	autofree char *runtime = NULL;

	if (!command_get(body, &init->command))
		return false;
	if (init->hooks->before != NULL)
		init->hooks->before(init->base, &init->command);
	runtime = xasprintf(BOX_RUNTIME "/%u", init->command.uid);
	if (mkdir(runtime, 0700) == -1)
		fatal("cannot make %s: %s", runtime, strerror(errno));
	if (init->command.session)
		offer_session(init, runtime, init->command.project);
	if (init->command.session &&
	    strcmp(init->command.project, BOX_WORKSPACE) != 0)
		offer_session(init, runtime, BOX_WORKSPACE);
	if (!process_start(process, &init->command))
		fatal("cannot start the command: %s", strerror(errno));
	return true;
}

/* The box outlives a command of `box exec` that cannot be started. */
static bool
take_later_command(struct init *init, struct process *process, struct span body)
{
	struct command command;
	const bool sound = command_get(body, &command);

	if (sound && !init->ending && !process_start(process, &command))
		process_report_failure(process, errno);
	command_free(&command);
	return sound;
}

/* On loopback a refusal is known at once. A server may be on either address. */
static int
dial_published(uint16_t port)
{
	static const char *const loopback[] = { "127.0.0.1", "::1" };

	for (size_t i = 0; i < nitems(loopback); i++) {
		const int fd =
		    socket_dial(&(struct endpoint){ ip_of(loopback[i]), port },
			SOCK_STREAM);
		socklen_t len = sizeof(int);
		int error;

		if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &len) == 0 &&
		    error == 0)
			return fd;
		cleanup_close(&fd);
	}
	return -1;
}

/* The first message about a command makes its record. */
static struct process *
process_for(struct init *init, uint32_t id)
{
	struct process *process;

	LIST_FOREACH (process, &init->processes, link)
		if (process->id == id)
			return process;
	process = process_new(init->base, init->chan, id);
	LIST_INSERT_HEAD(&init->processes, process, link);
	return process;
}

static bool
take_for_command(struct init *init, const struct msg *msg)
{
	struct process *process = process_for(init, stream_command(msg->id));

	switch (msg->type) {
	case MSG_BOX_RUN:
		if (process->pid != 0)
			return false;
		return process->id == FIRST_COMMAND ?
		    take_first_command(init, process, buf_span(&msg->body)) :
		    take_later_command(init, process, buf_span(&msg->body));
	case MSG_BOX_HANGUP:
		LIST_REMOVE(process, link);
		process_hang_up(process);
		return true;
	default:
		return process_take(process, msg);
	}
}

static bool
take_for_socket(struct init *init, const struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));

	if (msg->type != MSG_BOX_OPEN)
		return mux_take(init->mux, msg);
	mux_attach_socket(
	    init->mux, msg->id, dial_published((uint16_t)cursor_u32(&in)));
	return true;
}

static void
on_message(void *arg, struct msg *msg)
{
	if (msg->type == MSG_BOX_CONSOLE)
		announce_console(arg);
	else if (stream_is_socket(msg->id) ? !take_for_socket(arg, msg) :
					     !take_for_command(arg, msg))
		fatal("the supervisor sent a bad %s", msg->name);
}

static void
on_closed(void *arg, const char *violation)
{
	(void)arg;
	_exit(violation != NULL);
}

/*
 * The box ends with its first command. The others that this kills get no
 * status, so that their clients say that the box has ended.
 */
static void
take_exit(struct init *init, struct process *process, int status)
{
	if (process->id == FIRST_COMMAND) {
		init->ending = true;
		kill(-1, SIGKILL);
		if (init->hooks->after != NULL)
			init->hooks->after();
	} else if (init->ending && WIFSIGNALED(status)) {
		return;
	}
	process_report_exit(process, status);
}

static void
on_child(evutil_socket_t signo, short what, void *arg)
{
	struct init *init = arg;
	struct process *process;
	int status;

	(void)signo;
	(void)what;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		LIST_FOREACH (process, &init->processes, link)
			if (process->pid == pid)
				take_exit(init, process, status);
}

void
init_serve(struct event_base *base, int fd, uint32_t walls,
    const struct init_hooks *hooks)
{
	static const struct chan_ops ops = { on_message, on_closed };
	struct init init = { base, hooks, .next_stream = STREAM_FIRST_SESSION };
	autobuf struct buf body = { 0 };

	/* Anywhere else, its kill(-1) would end all of the user's programs. */
	if (getpid() != 1)
		fatal_usage("this role is for the first process of a box");
	signal(SIGPIPE, SIG_IGN);
	init.chan = chan_new(base, fd, &box_protocol, &ops, &init);
	init.mux = mux_new(base, init.chan, NULL, NULL);
	event_add(xcheck(evsignal_new(base, SIGCHLD, on_child, &init)), NULL);
	buf_put_u32(&body, walls);
	chan_send(init.chan, MSG_READY, 0, &body);
	event_base_dispatch(base);
	fatal("the event loop in the box failed");
}

int
init_main(int argc, char **argv)
{
	static const struct init_hooks hooks = { .after = rebuild_stop };
	uint32_t walls;

	if (argc != 3)
		fatal_usage("this role is for the first process of a box");
	view_await_second_names();
	prctl(PR_SET_DUMPABLE, 0UL);
	walls = confine_box(strcmp(argv[2], "nested") == 0);
	if (strcmp(argv[1], sharing_name(SHARE_DRAFT)) == 0)
		renames_watch();
	init_serve(xcheck(event_base_new()), IPC_FD, walls, &hooks);
}
