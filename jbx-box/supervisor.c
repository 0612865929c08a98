#include "jbx-box/supervisor.h"

#include <sys/ioctl.h>

#include <event2/event.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/joiner.h"
#include "jbx-box/mux.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/report.h"
#include "jbx-box/vm/machine.h"

#define START_SECONDS 30
#define DIAGNOSTICS_MAX KIB(16)
#define OWN_PREFIX "jbx-box: "

static const struct timeval grace = { 5, 0 };

static const int caught[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1,
	SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH };

struct run {
	struct box *box;
	struct outcome *outcome;
	struct event_base *base;
	struct chan *inside;
	struct chan *gateway;
	struct mux *mux;
	struct event *events[nitems(caught) + PUBLISHED_MAX + 1];
	size_t nevents;
	struct event *deadline; /* to start, or to end after a signal */
	struct event *diagnostics_ready;
	struct buf diagnostics; /* from the builder, bubblewrap and the guest */

	bool ready;
	int ending_signal;
	unsigned int outputs_ended;
	uint32_t next_stream;
	bool raw;
	struct termios modes; /* as they were */
};

static void
stop(struct run *run)
{
	event_base_loopbreak(run->base);
}

static void
stop_for(struct run *run, const char *why)
{
	if (run->outcome->error.text[0] == '\0')
		fail(&run->outcome->error, "%s", why);
	stop(run);
}

/* Nothing happens unlogged. */
static bool
logged(struct run *run, bool written)
{
	if (!written)
		stop_for(run, run->box->log.writer.error.text);
	return written;
}

static void
on_synced(void *arg)
{
	struct run *run = arg;

	logged(run, !run->box->log.writer.failed);
}

static void
watch(struct run *run, int fd, short what, event_callback_fn callback)
{
	run->events[run->nevents] = xcheck(event_new(
	    run->base, fd, (short)(what | EV_PERSIST), callback, run));
	event_add(run->events[run->nevents++], NULL);
}

/* Flush input too: the box may have made the terminal type a command. */
static void
restore_terminal(struct run *run)
{
	if (run->raw)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &run->modes);
	run->raw = false;
}

/* Every key goes to the terminal inside, which is the one to act on ^C. */
static void
adopt_terminal(struct run *run)
{
	autobuf struct buf body = { 0 };
	struct winsize window = { 0 };
	struct termios raw;

	if (!run->box->command.terminal || !run->ready)
		return;
	if (run->raw || tcgetattr(STDIN_FILENO, &run->modes) == 0) {
		raw = run->modes;
		cfmakeraw(&raw);
		run->raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
	}
	ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
	buf_put_u32(&body, window.ws_row);
	buf_put_u32(&body, window.ws_col);
	chan_send(run->inside, MSG_BOX_RESIZE, 0, &body);
}

static void
forward(struct run *run, int signo)
{
	autobuf struct buf body = { 0 };

	buf_put_u8(&body, (uint8_t)signo);
	if (run->ready)
		chan_send(run->inside, MSG_BOX_SIGNAL, 0, &body);
}

static void
on_signal(evutil_socket_t signo, short what, void *arg)
{
	struct run *run = arg;

	(void)what;
	if (signo == SIGWINCH || signo == SIGCONT) {
		adopt_terminal(run);
		if (signo == SIGCONT)
			forward(run, SIGCONT);
	} else if (signo == SIGTSTP) {
		forward(run, SIGSTOP);
		restore_terminal(run);
		kill(getpid(), SIGSTOP);
	} else if (!run->ready || run->outcome->status != -1) {
		run->outcome->signal = signo;
		stop(run);
	} else {
		forward(run, signo);
		if ((signo == SIGTERM || signo == SIGHUP) &&
		    !run->ending_signal) {
			run->ending_signal = signo;
			evtimer_add(run->deadline, &grace);
		}
	}
}

static void
on_deadline(evutil_socket_t fd, short what, void *arg)
{
	struct run *run = arg;
	const struct vm_options *vm = &run->box->plan.options->vm;

	(void)fd;
	(void)what;
	if (run->ready)
		run->outcome->signal = run->ending_signal;
	else if (vm->wanted)
		machine_explain_silence(vm, &run->outcome->error);
	else
		fail(&run->outcome->error,
		    "the box did not start within %d s; run `jailbox doctor`",
		    START_SECONDS);
	stop(run);
}

static void
on_diagnostics(evutil_socket_t fd, short what, void *arg)
{
	struct run *run = arg;
	struct buf *words = &run->diagnostics;
	const ssize_t n = read(fd, buf_reserve(words, KIB(4)), KIB(4));

	(void)what;
	if (n <= 0)
		event_del(run->diagnostics_ready);
	else if ((words->len += (size_t)n) > DIAGNOSTICS_MAX)
		buf_consume(words, words->len - DIAGNOSTICS_MAX);
}

static void
explain(struct run *run, const struct child *child, struct buf *words,
    const char *what)
{
	struct error why;
	const char *text, *own;

	child_last_words(child, words);
	text = buf_cstr(words);
	if ((own = strstr(text, OWN_PREFIX)) != NULL)
		text = own + strlen(OWN_PREFIX);
	if (own != NULL && strstr(text, "the box's namespace") == NULL)
		fail(&why, "%.*s", (int)strcspn(text, "\r\n"), text);
	else if (!run->ready)
		spawn_explain(text, &why);
	else
		fail(&why, "%s ended unexpectedly%s%.*s", what,
		    text[0] ? ": " : "", (int)strcspn(text, "\r\n"), text);
	stop_for(run, why.text);
}

static void
end_if_done(struct run *run)
{
	if (run->outcome->status != -1 && run->outputs_ended == 2)
		stop(run);
}

static void
on_stream_ended(void *arg, uint32_t id)
{
	struct run *run = arg;

	run->outputs_ended += id == STREAM_STANDARD || id == STREAM_ERRORS;
	end_if_done(run);
}

static void
on_inbound(evutil_socket_t listener, short what, void *arg)
{
	const int fd = socket_accept(listener);
	struct run *run = arg;
	const bool room = mux_has_room(run->mux, run->next_stream);
	autobuf struct buf body = { 0 };
	uint16_t port = 0;

	(void)what;
	for (size_t i = 0; i < run->box->plan.options->npublished; i++)
		if (run->box->published[i] == listener)
			port = run->box->plan.options->published[i];
	if (fd == -1 ||
	    !logged(run, box_log_stream(&run->box->log, port, !room)) ||
	    !room) {
		cleanup_close(&fd);
		return;
	}
	buf_put_u32(&body, port);
	chan_send(run->inside, MSG_BOX_OPEN, run->next_stream, &body);
	mux_attach_socket(run->mux, run->next_stream, fd);
	run->next_stream += 2;
}

/* The session is the only thing that the box can ask to be joined to. */
static bool
take_open(struct run *run, const struct msg *msg)
{
	const bool room = mux_has_room(run->mux, msg->id);

	if (!run->box->command.session || msg->id < STREAM_FIRST_SESSION ||
	    msg->id % 2 != STREAM_FIRST_SESSION % 2 || msg->body.len != 0)
		return false;
	if (logged(run, box_log_stream(&run->box->log, 0, !room)))
		mux_attach_socket(run->mux, msg->id,
		    room ? joiner_connect(&run->box->joiner) : -1);
	return true;
}

static bool
take_ready(struct run *run, struct cursor *in)
{
	struct box *box = run->box;
	const uint32_t walls = cursor_u32(in);
	autobuf struct buf body = { 0 };

	if (!cursor_end(in) || walls > WALL_ALL)
		return false;
	evtimer_del(run->deadline);
	if (!logged(run,
		box_log_run(&box->log, box->command.words.items[0],
		    box->builder.walls | walls)))
		return true;
	run->ready = true;
	run->diagnostics.len = 0;
	adopt_terminal(run);
	command_put(&body, &box->command);
	chan_send(run->inside, MSG_BOX_RUN, 0, &body);
	mux_attach(run->mux, STREAM_STANDARD, STDIN_FILENO, STDOUT_FILENO);
	mux_attach(run->mux, STREAM_ERRORS, -1, STDERR_FILENO);
	for (size_t i = 0; i < box->plan.options->npublished; i++)
		watch(run, box->published[i], EV_READ, on_inbound);
	return true;
}

static bool
take_inside(struct run *run, const struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));

	if (!run->ready)
		return msg->type == MSG_READY && take_ready(run, &in);
	if (msg->type == MSG_BOX_OPEN)
		return take_open(run, msg);
	if (msg->type != MSG_BOX_EXIT)
		return mux_take(run->mux, msg);
	run->outcome->status = cursor_u8(&in);
	end_if_done(run);
	return cursor_end(&in);
}

static void
on_inside(void *arg, struct msg *msg)
{
	if (!take_inside(arg, msg))
		stop_for(arg, "the box broke the protocol, and was ended");
}

static void
on_inside_closed(void *arg, const char *violation)
{
	struct run *run = arg;

	if (violation != NULL)
		stop_for(run, "the box broke the protocol, and was ended");
	else
		explain(run, &run->box->builder, &run->diagnostics, "the box");
}

static void
on_gateway(void *arg, struct msg *msg)
{
	struct net_attempt attempt;
	struct run *run = arg;

	if (msg->type != MSG_BOX_ATTEMPT || chan_queued(run->gateway) > 0 ||
	    !attempt_get(buf_span(&msg->body), &attempt))
		stop_for(run, "the gateway broke the protocol");
	else if (logged(run, box_log_attempt(&run->box->log, &attempt)))
		chan_send(run->gateway, MSG_BOX_LOGGED, 0, NULL);
}

static void
on_gateway_closed(void *arg, const char *violation)
{
	struct run *run = arg;
	autobuf struct buf words = { 0 };

	(void)violation;
	explain(run, &run->box->gateway, &words, "the gateway");
}

/* With poll(2), because a standard descriptor may be a plain file. */
static struct event_base *
make_base(void)
{
	struct event_config *config = xcheck(event_config_new());
	struct event_base *base;

	event_config_require_features(config, EV_FEATURE_FDS);
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
	base = xcheck(event_base_new_with_config(config));
	event_config_free(config);
	return base;
}

/* A signal that was ignored, as by nohup(1), stays so. */
static bool
is_ignored(int signo)
{
	struct sigaction action;

	return sigaction(signo, NULL, &action) == 0 &&
	    action.sa_handler == SIG_IGN;
}

static void
begin(struct run *run)
{
	static const struct chan_ops inside = { on_inside, on_inside_closed };
	static const struct chan_ops gateway = { on_gateway,
		on_gateway_closed };
	struct box *box = run->box;
	const struct vm_options *vm = &box->plan.options->vm;
	const struct timeval start_limit = {
		vm->wanted ? machine_boot_seconds(vm) : START_SECONDS
	};

	run->base = make_base();
	log_writer_start(&box->log.writer,
	    box_log_create(&box->log, &box->plan), run->base, on_synced, run);
	if (box->reader.pid != -1 &&
	    !box_log_prescan(&box->log, &box->restrictions))
		fatal("%s", box->log.writer.error.text);
	if (!box->plan.options->quiet)
		report_start(&box->plan, &box->restrictions);
	run->inside =
	    chan_new(run->base, box->builder.fd, &box_protocol, &inside, run);
	if (box->gateway.pid != -1)
		run->gateway = chan_new(
		    run->base, box->gateway.fd, &box_protocol, &gateway, run);
	box->builder.fd = box->gateway.fd = -1;
	run->mux = mux_new(run->base, run->inside, on_stream_ended, run);
	run->deadline = xcheck(evtimer_new(run->base, on_deadline, run));
	evtimer_add(run->deadline, &start_limit);
	watch(run, box->builder.stderr_fd, EV_READ, on_diagnostics);
	run->diagnostics_ready = run->events[0];
	for (size_t i = 0; i < nitems(caught); i++)
		if (!is_ignored(caught[i]))
			watch(run, caught[i], EV_SIGNAL, on_signal);
}

static void
stop_box(struct run *run)
{
	kill(run->box->builder.pid, SIGTERM);
	restore_terminal(run);
	mux_free(run->mux);
	chan_free(run->inside);
	chan_free(run->gateway);
	child_stop(&run->box->builder);
	child_stop(&run->box->gateway);
	child_stop(&run->box->joiner);
}

static void
seal_log(struct box *box, struct outcome *outcome)
{
	const bool failed = outcome->error.text[0] != '\0';
	const char *ending = outcome->signal != 0 ? "aborted" : "closed";

	if (box->plan.options->sharing == SHARE_WRITE)
		restrictions_find_changes(&box->restrictions, &box->reader);

	/* The reader exits while the log is synced. */
	shutdown(box->reader.fd, SHUT_WR);
	if (!box_log_seal(&box->log, outcome->status,
		&box->restrictions.paths[PATH_CHANGED],
		failed ? "failed" : ending, outcome->error.text) &&
	    !failed)
		outcome->error = box->log.writer.error;
	log_writer_close(&box->log.writer);
	child_stop(&box->reader);
}

void
supervise(struct box *box, struct outcome *outcome)
{
	struct run run = { box, outcome,
		.next_stream = STREAM_FIRST_PUBLISHED };
	sigset_t late;

	*outcome = (struct outcome){ .status = -1 };
	begin(&run);
	confine(&(struct confinement){ ROLE_SUPERVISOR });
	if (event_base_dispatch(run.base) != 0)
		fail(&outcome->error, "the event loop failed");

	/*
	 * No signal may keep the log from being sealed, or the user from being
	 * warned. The handlers stay until the syncer's thread has gone.
	 */
	sigemptyset(&late);
	for (size_t i = 0; i < nitems(caught); i++)
		sigaddset(&late, caught[i]);
	pthread_sigmask(SIG_BLOCK, &late, NULL);
	stop_box(&run);
	box->log.limits_hit = limits_finish(&box->limiter);
	seal_log(box, outcome);

	while (run.nevents > 0)
		event_free(run.events[--run.nevents]);
	event_free(run.deadline);
	event_base_free(run.base);
	buf_free(&run.diagnostics);
}
