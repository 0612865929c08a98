#include "jbx-box/inside/process.h"

#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/terminal.h"

/* As a shell has them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define STANDARD_FDS 3

/* The two sides of a command's standard descriptors. Unused ones are -1. */
struct standard_fds {
	int ours[STANDARD_FDS];
	int theirs[STANDARD_FDS];
};

struct process *
process_new(struct event_base *base, struct chan *chan, uint32_t id)
{
	struct process *process = xcalloc(1, sizeof(*process));

	*process = (struct process){ .id = id,
		.chan = chan,
		.mux = mux_new(base, chan, NULL, NULL),
		.terminal = -1 };
	return process;
}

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
	    chdir(command->session ? command->home : command->project) == -1)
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

static bool
make_pipe(struct standard_fds *fds, int fd)
{
	const bool they_read = fd == STDIN_FILENO;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) == -1)
		return false;
	fds->theirs[fd] = ends[!they_read];
	fds->ours[fd] = ends[they_read];
	set_nonblocking(fds->ours[fd]);
	return true;
}

static bool
make_terminal(struct process *process, struct standard_fds *fds)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	struct termios modes;

	if ((process->terminal = posix_openpt(flags | O_NONBLOCK)) == -1 ||
	    unlockpt(process->terminal) == -1 ||
	    ioctl(process->terminal, TIOCSWINSZ, &process->window) == -1)
		return false;
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		if ((fds->ours[fd] = dup(process->terminal)) == -1 ||
		    (fds->theirs[fd] =
			    ioctl(process->terminal, TIOCGPTPEER, flags)) == -1)
			return false;
	if (tcgetattr(fds->theirs[STDIN_FILENO], &modes) == -1)
		return false;
	modes.c_iflag |= IUTF8;
	return tcsetattr(fds->theirs[STDIN_FILENO], TCSANOW, &modes) == 0;
}

static bool
make_standard_fds(struct process *process, const struct command *command,
    struct standard_fds *fds)
{
	if (command->terminal ?
		!make_terminal(process, fds) :
		!make_pipe(fds, STDIN_FILENO) || !make_pipe(fds, STDOUT_FILENO))
		return false;
	if (!command->errors_together)
		return make_pipe(fds, STDERR_FILENO);
	fds->theirs[STDERR_FILENO] = dup(fds->theirs[STDOUT_FILENO]);
	return fds->theirs[STDERR_FILENO] != -1;
}

bool
process_start(struct process *process, const struct command *command)
{
	struct standard_fds fds = { { -1, -1, -1 }, { -1, -1, -1 } };
	int cause;

	process->pid = make_standard_fds(process, command, &fds) ? fork() : -1;
	if (process->pid == 0)
		exec_command(command, fds.theirs);
	cause = errno;
	for (size_t i = 0; i < STANDARD_FDS; i++) {
		cleanup_close(&fds.theirs[i]);
		if (process->pid == -1)
			cleanup_close(&fds.ours[i]);
	}
	errno = cause;
	if (process->pid == -1)
		return false;
	mux_attach(process->mux, process->id + STREAM_STANDARD,
	    fds.ours[STDOUT_FILENO], fds.ours[STDIN_FILENO]);
	mux_attach(process->mux, process->id + STREAM_ERRORS,
	    fds.ours[STDERR_FILENO], -1);
	return true;
}

static void
send_exit(struct process *process, int code)
{
	autobuf struct buf body = { 0 };

	process->pid = -1;
	buf_put_u8(&body, (uint8_t)code);
	chan_send(process->chan, MSG_BOX_EXIT, process->id, &body);
}

void
process_report_failure(struct process *process, int cause)
{
	autobuf struct buf text = { 0 };

	buf_printf(&text, "jbx-box: cannot start the command: %s\r\n",
	    strerror(cause));
	chan_send(
	    process->chan, MSG_BOX_DATA, process->id + STREAM_ERRORS, &text);
	for (uint32_t i = 0; i < STREAMS_PER_COMMAND; i++)
		chan_send(process->chan, MSG_BOX_END, process->id + i, NULL);
	send_exit(process, EXIT_CANNOT_RUN);
}

/* What the command leaves running may hold its output open for ever. */
void
process_report_exit(struct process *process, int status)
{
	for (uint32_t i = 0; i < STREAMS_PER_COMMAND; i++)
		mux_drain_source(process->mux, process->id + i);
	send_exit(process,
	    WIFEXITED(status) ? WEXITSTATUS(status) :
				EXIT_SIGNALLED + WTERMSIG(status));
}

static void
signal_group(const struct process *process, int signo)
{
	/* It has no group of its own for a moment after the fork. */
	if (process->pid > 0 && kill(-process->pid, signo) == -1)
		kill(process->pid, signo);
}

bool
process_take(struct process *process, const struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));

	switch (msg->type) {
	case MSG_BOX_SIGNAL:
		signal_group(process, cursor_u8(&in));
		return true;
	case MSG_BOX_RESIZE:
		process->window.ws_row = (unsigned short)cursor_u32(&in);
		process->window.ws_col = (unsigned short)cursor_u32(&in);
		if (process->terminal != -1)
			ioctl(process->terminal, TIOCSWINSZ, &process->window);
		return true;
	default:
		return mux_take(process->mux, msg);
	}
}

void
process_hang_up(struct process *process)
{
	signal_group(process, SIGHUP);
	signal_group(process, SIGCONT);
	mux_free(process->mux);
	cleanup_close(&process->terminal);
	free(process);
}
