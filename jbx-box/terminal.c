#include "jbx-box/terminal.h"

#include <sys/ioctl.h>

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "jbx-box/mux.h"

/* How long a command has to end after SIGTERM or SIGHUP. */
static const struct timeval grace = { 5, 0 };

static const int caught[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1,
	SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH };

struct terminal {
	struct event_base *base;
	struct chan *chan;
	struct command_end *end;
	struct mux *mux;
	struct event *signals[nitems(caught)]; /* NULL for an ignored one */
	struct event *grace_over;
	int ending_signal;

	uint32_t id;
	bool started;
	bool finished; /* no more messages will come */
	unsigned int outputs_received;
	unsigned int outputs_written;

	bool interactive;
	bool raw;
	struct termios modes; /* as they were */
};

int
command_end_status(const struct command_end *end)
{
	return end->signal != 0 ? EXIT_SIGNALLED + end->signal : end->status;
}

struct event_base *
terminal_event_base(void)
{
	struct event_config *config = xcheck(event_config_new());
	struct event_base *base;

	event_config_require_features(config, EV_FEATURE_FDS);
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
	base = xcheck(event_base_new_with_config(config));
	event_config_free(config);
	return base;
}

/* Flush input too: the box may have made the terminal type a command. */
static void
restore_modes(struct terminal *terminal)
{
	if (terminal->raw)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->modes);
	terminal->raw = false;
}

/* Every key goes to the terminal inside, which is the one to act on ^C. */
static void
make_raw_and_resize(struct terminal *terminal)
{
	autobuf struct buf body = { 0 };
	struct winsize window = { 0 };
	struct termios raw;

	if (!terminal->interactive)
		return;
	if (terminal->raw || tcgetattr(STDIN_FILENO, &terminal->modes) == 0) {
		raw = terminal->modes;
		cfmakeraw(&raw);
		terminal->raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
	}
	ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
	buf_put_u32(&body, window.ws_row);
	buf_put_u32(&body, window.ws_col);
	chan_send(terminal->chan, MSG_BOX_RESIZE, terminal->id, &body);
}

static void
forward(struct terminal *terminal, int signo)
{
	autobuf struct buf body = { 0 };

	buf_put_u8(&body, (uint8_t)signo);
	if (terminal->started)
		chan_send(terminal->chan, MSG_BOX_SIGNAL, terminal->id, &body);
}

static void
give_up(struct terminal *terminal, int signo)
{
	terminal->end->signal = signo;
	event_base_loopbreak(terminal->base);
}

static void
on_signal(evutil_socket_t signo, short what, void *arg)
{
	struct terminal *terminal = arg;

	(void)what;
	if (signo == SIGWINCH || signo == SIGCONT) {
		make_raw_and_resize(terminal);
		if (signo == SIGCONT)
			forward(terminal, SIGCONT);
	} else if (signo == SIGTSTP) {
		forward(terminal, SIGSTOP);
		restore_modes(terminal);
		kill(getpid(), SIGSTOP);
	} else if (!terminal->started || terminal->finished ||
	    terminal->end->status != -1) {
		give_up(terminal, signo);
	} else {
		forward(terminal, signo);
		if ((signo == SIGTERM || signo == SIGHUP) &&
		    terminal->ending_signal == 0) {
			terminal->ending_signal = signo;
			evtimer_add(terminal->grace_over, &grace);
		}
	}
}

static void
on_grace_over(evutil_socket_t fd, short what, void *arg)
{
	struct terminal *terminal = arg;

	(void)fd;
	(void)what;
	forward(terminal, SIGKILL);
	give_up(terminal, terminal->ending_signal);
}

static void
end_if_done(struct terminal *terminal)
{
	if ((terminal->end->status != -1 || terminal->finished) &&
	    terminal->outputs_written == STREAMS_PER_COMMAND)
		event_base_loopbreak(terminal->base);
}

static void
on_output_written(void *arg, uint32_t id)
{
	struct terminal *terminal = arg;

	(void)id;
	terminal->outputs_written++;
	end_if_done(terminal);
}

/* A signal that was ignored, as by nohup(1), stays so. */
static bool
is_ignored(int signo)
{
	struct sigaction action;

	return sigaction(signo, NULL, &action) == 0 &&
	    action.sa_handler == SIG_IGN;
}

struct terminal *
terminal_new(
    struct event_base *base, struct chan *chan, struct command_end *end)
{
	struct terminal *terminal = xcalloc(1, sizeof(*terminal));

	*end = (struct command_end){ .status = -1 };
	*terminal = (struct terminal){ base, chan, end };
	terminal->mux = mux_new(base, chan, on_output_written, terminal);
	terminal->grace_over =
	    xcheck(evtimer_new(base, on_grace_over, terminal));
	for (size_t i = 0; i < nitems(caught); i++) {
		if (is_ignored(caught[i]))
			continue;
		terminal->signals[i] =
		    xcheck(evsignal_new(base, caught[i], on_signal, terminal));
		event_add(terminal->signals[i], NULL);
	}
	return terminal;
}

void
terminal_start(
    struct terminal *terminal, uint32_t id, bool interactive, struct buf *run)
{
	terminal->id = id;
	terminal->started = true;
	terminal->interactive = interactive;
	make_raw_and_resize(terminal);
	chan_send(terminal->chan, MSG_BOX_RUN, id, run);
	mux_attach(
	    terminal->mux, id + STREAM_STANDARD, STDIN_FILENO, STDOUT_FILENO);
	mux_attach(terminal->mux, id + STREAM_ERRORS, -1, STDERR_FILENO);
}

bool
terminal_take(struct terminal *terminal, const struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));

	if (msg->type != MSG_BOX_EXIT) {
		terminal->outputs_received += msg->type == MSG_BOX_END;
		return mux_take(terminal->mux, msg);
	}
	terminal->end->status = cursor_u8(&in);
	end_if_done(terminal);
	return cursor_end(&in);
}

bool
terminal_finish(struct terminal *terminal)
{
	terminal->finished = true;
	mux_end_output(terminal->mux, terminal->id + STREAM_STANDARD);
	mux_end_output(terminal->mux, terminal->id + STREAM_ERRORS);
	end_if_done(terminal);
	return terminal->end->status != -1 &&
	    terminal->outputs_received >= STREAMS_PER_COMMAND;
}

void
terminal_stop(struct terminal *terminal)
{
	sigset_t late;

	sigemptyset(&late);
	for (size_t i = 0; i < nitems(caught); i++)
		sigaddset(&late, caught[i]);
	pthread_sigmask(SIG_BLOCK, &late, NULL);
	restore_modes(terminal);
}

void
terminal_free(struct terminal *terminal)
{
	for (size_t i = 0; i < nitems(caught); i++)
		if (terminal->signals[i] != NULL)
			event_free(terminal->signals[i]);
	event_free(terminal->grace_over);
	mux_free(terminal->mux);
	free(terminal);
}
