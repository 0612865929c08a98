#include "jbx-box/supervisor.h"

#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/joiner.h"
#include "jbx-box/builder/builder.h"
#include "jbx-box/control/server.h"
#include "jbx-box/draft/start.h"
#include "jbx-box/mux.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/report.h"
#include "jbx-box/vm/machine.h"

#define START_SECONDS 30
#define DIAGNOSTICS_MAX KIB(16)

struct run {
	struct box *box;
	struct outcome *outcome;
	struct event_base *base;
	struct chan *inside;
	struct chan *gateway;
	struct chan *broker;
	struct terminal *terminal;
	struct control *control; /* once the box is ready */
	struct mux *mux;         /* of the sockets */
	struct event *events[PUBLISHED_MAX + 2];
	size_t nevents;
	struct event *deadline; /* to start */
	struct event *diagnostics_ready;
	struct buf diagnostics; /* from the builder, bubblewrap and the guest */

	bool ready;
	uint32_t next_stream;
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

static void
on_deadline(evutil_socket_t fd, short what, void *arg)
{
	struct run *run = arg;
	const struct vm_options *vm = &run->box->plan.options->vm;

	(void)fd;
	(void)what;
	if (vm->wanted)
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
	const char *text;

	child_last_words(child, words);
	text = buf_cstr(words);
	if (!run->ready || strstr(text, OWN_PREFIX) != NULL)
		builder_explain(text, &why);
	else
		fail(&why, "%s ended unexpectedly%s%.*s", what,
		    text[0] ? ": " : "", (int)strcspn(text, "\r\n"), text);
	stop_for(run, why.text);
}

static void
on_inbound(evutil_socket_t listener, short what, void *arg)
{
	const int fd = socket_accept(listener);
	struct run *run = arg;
	const bool room = mux_has_room(run->mux, run->next_stream);
	autobuf struct buf body = { 0 };
	size_t i = 0;
	const struct published_port *port;

	(void)what;
	while (run->box->published[i] != listener)
		i++;
	port = &run->box->plan.options->published[i];
	if (fd == -1 ||
	    !logged(run, box_log_stream(&run->box->log, port, !room)) ||
	    !room) {
		cleanup_close(&fd);
		return;
	}
	buf_put_u32(&body, port->box);
	chan_send(run->inside, MSG_BOX_OPEN, run->next_stream, &body);
	mux_attach_socket(run->mux, run->next_stream, fd);
	run->next_stream += 2;
}

/* The session is the only thing that the box can ask to be joined to. */
static bool
take_open(struct run *run, const struct msg *msg)
{
	const bool room = mux_has_room(run->mux, msg->id);

	if (!run->box->command.session ||
	    msg->id % 2 != STREAM_FIRST_SESSION % 2 || msg->body.len != 0)
		return false;
	if (logged(run, box_log_stream(&run->box->log, NULL, !room)))
		mux_attach_socket(run->mux, msg->id,
		    room ? joiner_connect(run->box->joiner.fd) : -1);
	return true;
}

static void
on_console_opened(evutil_socket_t fd, maybe_unused short what, void *arg)
{
	struct run *run = arg;

	if (console_watch_take(fd))
		chan_send(run->inside, MSG_BOX_CONSOLE, 0, NULL);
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
	command_put(&body, &box->command);
	terminal_start(
	    run->terminal, FIRST_COMMAND, box->command.terminal, &body);
	run->control = control_new(run->base, box, run->inside);
	for (size_t i = 0; i < box->plan.options->npublished; i++)
		watch(run, box->published[i], EV_READ, on_inbound);
	if (box->joiner.pid != -1)
		watch(run, box->consoles.fd, EV_READ, on_console_opened);
	return true;
}

static bool
take_inside(struct run *run, struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));

	if (!run->ready)
		return msg->type == MSG_READY && take_ready(run, &in);
	if (stream_command(msg->id) == FIRST_COMMAND)
		return terminal_take(run->terminal, msg);
	if (!stream_is_socket(msg->id))
		return control_take(run->control, msg);
	return msg->type == MSG_BOX_OPEN ? take_open(run, msg) :
					   mux_take(run->mux, msg);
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

static void
on_broker(void *arg, struct msg *msg)
{
	struct broker_event event;
	struct run *run = arg;

	if (msg->type != MSG_BROKER_EVENT || chan_queued(run->broker) > 0 ||
	    !broker_event_get(buf_span(&msg->body), &event))
		stop_for(run, "the broker broke the protocol");
	else if (logged(run, box_log_broker(&run->box->log, &event)))
		chan_send(run->broker, MSG_BROKER_LOGGED, 0, NULL);
}

static void
on_broker_closed(void *arg, const char *violation)
{
	struct run *run = arg;
	autobuf struct buf words = { 0 };

	(void)violation;
	explain(run, &run->box->broker, &words, "the broker");
}

static void
begin(struct run *run)
{
	static const struct chan_ops inside = { on_inside, on_inside_closed };
	static const struct chan_ops gateway = { on_gateway,
		on_gateway_closed };
	static const struct chan_ops broker = { on_broker, on_broker_closed };
	struct box *box = run->box;
	const struct vm_options *vm = &box->plan.options->vm;
	const struct timeval start_limit = {
		vm->wanted ? machine_boot_seconds(vm) : START_SECONDS
	};

	run->base = terminal_event_base();
	log_writer_start(&box->log.writer,
	    box_log_create(&box->log, &box->plan), run->base, on_synced, run);
	if (box->reader.pid != -1 &&
	    !box_log_prescan(&box->log, &box->restrictions))
		fatal("%s", box->log.writer.error.text);
	if (box->plan.options->sharing == SHARE_DRAFT)
		draft_add_session(&box->plan.draft, box->log.dir.id);
	if (!box->plan.options->quiet)
		report_start(&box->plan, &box->restrictions, &box->git,
		    box->registration.name);
	run->inside =
	    chan_new(run->base, box->builder.fd, &box_protocol, &inside, run);
	if (box->gateway.pid != -1)
		run->gateway = chan_new(
		    run->base, box->gateway.fd, &box_protocol, &gateway, run);
	if (box->broker.pid != -1)
		run->broker = chan_new(
		    run->base, box->broker.fd, &broker_protocol, &broker, run);
	box->builder.fd = box->gateway.fd = box->broker.fd = -1;
	run->mux = mux_new(run->base, run->inside, NULL, NULL);
	run->deadline = xcheck(evtimer_new(run->base, on_deadline, run));
	evtimer_add(run->deadline, &start_limit);
	watch(run, box->builder.stderr_fd, EV_READ, on_diagnostics);
	run->diagnostics_ready = run->events[0];
	run->terminal =
	    terminal_new(run->base, run->inside, &run->outcome->end);
}

static void
stop_box(struct run *run)
{
	kill(run->box->builder.pid, SIGTERM);
	control_free(run->control);
	running_unregister(&run->box->registration);
	mux_free(run->mux);
	chan_free(run->inside);
	chan_free(run->gateway);
	chan_free(run->broker);
	if (run->box->plan.options->sharing == SHARE_DRAFT)
		builder_await_box(&run->box->builder);
	else
		child_stop(&run->box->builder);
	child_stop(&run->box->gateway);
	child_stop(&run->box->broker);
	child_stop(&run->box->joiner);
}

static void
seal_log(struct box *box, struct outcome *outcome)
{
	const bool failed = outcome->error.text[0] != '\0';
	const char *ending = outcome->end.signal != 0 ? "aborted" : "closed";

	if (box->plan.options->sharing == SHARE_WRITE) {
		restrictions_find_changes(
		    &box->restrictions, &box->plan, &box->reader);
		git_find_held_back(
		    &box->git, &box->plan, &box->restrictions, &box->reader);
	}

	/* The reader exits while the log is synced. */
	shutdown(box->reader.fd, SHUT_WR);
	if (!box_log_seal(&box->log, outcome->end.status, &box->restrictions,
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

	*outcome = (struct outcome){ 0 };
	begin(&run);
	confine(&(struct confinement){ ROLE_SUPERVISOR });
	if (event_base_dispatch(run.base) != 0)
		fail(&outcome->error, "the event loop failed");
	else if (box->log.writer.error.text[0] != '\0')
		logged(&run, false);

	/*
	 * No signal may keep the log from being sealed, or the user from being
	 * warned. The handlers stay until the syncer's thread has gone.
	 */
	terminal_stop(run.terminal);
	stop_box(&run);
	box->log.limits_hit = limits_finish(&box->limiter);
	seal_log(box, outcome);

	terminal_free(run.terminal);
	while (run.nevents > 0)
		event_free(run.events[--run.nevents]);
	event_free(run.deadline);
	event_base_free(run.base);
	buf_free(&run.diagnostics);
}
