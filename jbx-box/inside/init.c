#include "jbx-box/inside/init.h"

#include <sys/ioctl.h>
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
#include <termios.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "common/state/rendezvous.h"
#include "jbx-box/mux.h"
#include "jbx-box/net/sockets.h"

/* As a shell has them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

struct init {
	struct event_base *base;
	const struct init_hooks *hooks;
	struct chan *chan;
	struct mux *mux;
	struct command command;
	pid_t pid;
	int terminal; /* its master side, or -1 */
	struct winsize window;
	uint32_t next_stream;
};

static _Noreturn void
exec_command(const struct command *command, const int fds[3])
{
	int cause;

	for (int signo = 1; signo < NSIG; signo++)
		signal(signo, SIG_DFL);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(fds[fd], fd);
	launch_keep(NULL, 0);
	if (setsid() == -1 ||
	    (command->terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) == -1) ||
	    chdir(command->session ? BOX_HOME : BOX_WORKSPACE) == -1)
		launch_fail("set up the command");
	clearenv();
	for (size_t i = 0; i < command->environment.count; i++)
		putenv(command->environment.items[i]);
	execvp(command->words.items[0], command->words.items);
	cause = errno;
	log_warn("cannot run %s: %s%s", command->words.items[0],
	    strerror(cause),
	    cause == ENOENT ? "; the box has /usr, and --ro adds more" : "");
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Returns our end of a pipe, and leaves the command's in `theirs`. */
static int
make_pipe(int *theirs, bool they_read)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) == -1)
		fatal("cannot make a pipe: %s", strerror(errno));
	*theirs = ends[!they_read];
	set_nonblocking(ends[they_read]);
	return ends[they_read];
}

/* Returns the command's side. */
static int
make_terminal(struct init *init)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	struct termios modes;
	int side;

	if ((init->terminal = posix_openpt(flags | O_NONBLOCK)) == -1 ||
	    unlockpt(init->terminal) == -1 ||
	    (side = ioctl(init->terminal, TIOCGPTPEER, flags)) == -1 ||
	    ioctl(side, TIOCSWINSZ, &init->window) == -1 ||
	    tcgetattr(side, &modes) == -1)
		fatal("cannot make a terminal: %s", strerror(errno));
	modes.c_iflag |= IUTF8;
	tcsetattr(side, TCSANOW, &modes);
	return side;
}

static void
start_command(struct init *init)
{
	int theirs[3], input, output, errors = -1;

	if (init->command.terminal) {
		theirs[0] = make_terminal(init);
		theirs[1] = dup(theirs[0]);
		input = dup(init->terminal);
		output = dup(init->terminal);
	} else {
		input = make_pipe(&theirs[0], true);
		output = make_pipe(&theirs[1], false);
	}
	if (init->command.errors_together)
		theirs[2] = dup(theirs[0]);
	else
		errors = make_pipe(&theirs[2], false);
	if ((init->pid = fork()) == -1)
		fatal("cannot start the command: %s", strerror(errno));
	if (init->pid == 0)
		exec_command(&init->command, theirs);
	for (size_t i = 0; i < nitems(theirs); i++)
		close(theirs[i]);
	mux_attach(init->mux, STREAM_STANDARD, output, input);
	mux_attach(init->mux, STREAM_ERRORS, errors, -1);
}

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

/* Listen where `jailbox mcp /workspace` looks for a live session. */
static void
offer_session(struct init *init, const char *runtime)
{
	autofree char *dir = xasprintf("%s/jailbox", runtime);
	const int fd =
	    socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", dir,
	    project_key(BOX_WORKSPACE).text);
	if (mkdir(dir, 0700) == -1 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		-1 ||
	    listen(fd, SOMAXCONN) == -1)
		fatal("cannot offer the session: %s", strerror(errno));
	event_add(xcheck(event_new(
		      init->base, fd, EV_READ | EV_PERSIST, on_client, init)),
	    NULL);
}

static bool
take_command(struct init *init, struct span body)
{
	autofree char *runtime = NULL;

	if (init->pid != 0 || !command_get(body, &init->command))
		return false;
	if (init->hooks->before != NULL)
		init->hooks->before(init->base, &init->command);
	runtime = xasprintf(BOX_RUNTIME "/%u", init->command.uid);
	if (mkdir(runtime, 0700) == -1)
		fatal("cannot make %s: %s", runtime, strerror(errno));
	if (init->command.session)
		offer_session(init, runtime);
	start_command(init);
	return true;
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

static void
signal_command(const struct init *init, int signo)
{
	/* It has no group of its own for a moment after the fork. */
	if (init->pid > 0 && kill(-init->pid, signo) == -1)
		kill(init->pid, signo);
}

static void
on_message(void *arg, struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));
	struct init *init = arg;

	switch (msg->type) {
	case MSG_BOX_SIGNAL:
		signal_command(init, cursor_u8(&in));
		break;
	case MSG_BOX_RESIZE:
		init->window.ws_row = (unsigned short)cursor_u32(&in);
		init->window.ws_col = (unsigned short)cursor_u32(&in);
		if (init->terminal != -1)
			ioctl(init->terminal, TIOCSWINSZ, &init->window);
		break;
	case MSG_BOX_OPEN:
		mux_attach_socket(init->mux, msg->id,
		    dial_published((uint16_t)cursor_u32(&in)));
		break;
	default:
		if (msg->type == MSG_BOX_RUN ? !take_command(init, in.rest) :
					       !mux_take(init->mux, msg))
			fatal("the supervisor sent a bad %s", msg->name);
	}
}

static void
on_closed(void *arg, const char *violation)
{
	(void)arg;
	_exit(violation != NULL);
}

/* Kill what the command leaves running, which would hold its output open. */
static void
on_child(evutil_socket_t signo, short what, void *arg)
{
	struct init *init = arg;
	autobuf struct buf body = { 0 };
	int status;

	(void)signo;
	(void)what;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid != init->pid)
			continue;
		init->pid = -1;
		kill(-1, SIGKILL);
		if (init->hooks->after != NULL)
			init->hooks->after();
		buf_put_u8(&body,
		    (uint8_t)(WIFEXITED(status) ?
			    WEXITSTATUS(status) :
			    EXIT_SIGNALLED + WTERMSIG(status)));
		chan_send(init->chan, MSG_BOX_EXIT, 0, &body);
	}
}

void
init_serve(struct event_base *base, int fd, uint32_t walls,
    const struct init_hooks *hooks)
{
	static const struct chan_ops ops = { on_message, on_closed };
	struct init init = { base, hooks, .terminal = -1,
		.next_stream = STREAM_FIRST_SESSION };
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
	static const struct init_hooks none;
	const bool nested = argc > 1 && strcmp(argv[1], "nested") == 0;

	prctl(PR_SET_DUMPABLE, 0UL);
	init_serve(
	    xcheck(event_base_new()), IPC_FD, confine_box(nested), &none);
}
