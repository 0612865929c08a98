#include "jbx-box/control/server.h"

#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/state/rendezvous.h"
#include "jbx-box/control/request.h"
#include "jbx-box/gateway/dns.h"
#include "jbx-box/mux.h"
#include "jbx-box/net/sockets.h"

/* With room for `box allow` and `box list` beside the commands. */
#define CLIENTS_MAX (2 * EXECS_MAX)

/* A client's windows hold far less, even in the smallest pieces. */
#define CLIENT_QUEUED_MAX MIB(16)

#define HOST_MAX (DNS_NAME_MAX + strlen("*."))

#ifndef SO_NETNS_COOKIE
#define SO_NETNS_COOKIE 71
#endif

struct client {
	struct control *control;
	struct chan *chan; /* NULL in a free slot */
	uint32_t id;       /* of its command */
	uint64_t number;   /* of its command in the log, once that has run */
	int status;        /* its command's, or -1 */
};

struct control {
	struct event_base *base;
	struct box *box;
	struct chan *inside;
	struct chan *gateway; /* NULL in a box with no network */
	struct event *listener;
	struct client clients[CLIENTS_MAX];
	uint32_t next_id;
	size_t execs;       /* now */
	uint64_t execs_run; /* ever */
	size_t added_hosts;
};

static bool
logged(struct control *control, bool written)
{
	if (!written)
		event_base_loopbreak(control->base);
	return written;
}

static void
disconnect(struct client *client)
{
	struct control *control = client->control;

	if (client->chan == NULL)
		return;
	chan_free(client->chan);
	client->chan = NULL;
	chan_send(control->inside, MSG_BOX_HANGUP, client->id, NULL);
	if (client->number == 0)
		return;
	control->execs--;
	logged(control,
	    box_log_exec_end(
		&control->box->log, client->number, client->status));
}

static printf_like(2, 3) void refuse(
    struct client *client, const char *fmt, ...)
{
	autobuf struct buf why = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&why, fmt, ap);
	va_end(ap);
	chan_send(client->chan, MSG_BOX_REFUSED, client->id, &why);
	disconnect(client);
}

static void
set_variable(struct strlist *environment, const char *name, const char *value)
{
	autofree char *pair = xasprintf("%s=%s", name, value);

	if (value[0] != '\0')
		strlist_add(environment, pair);
}

/* The box's own command, but for the client's words and kind of terminal. */
static void
put_command(
    struct buf *out, const struct box *box, const struct exec_request *request)
{
	const struct command *model =
	    request->words.count > 0 && !request->sshd ? &box->command :
							 &box->shell;
	struct command command = *model;

	command.terminal = request->terminal;
	command.errors_together = request->errors_together;
	if (request->words.count > 0)
		command.words = request->words;
	command.environment = (struct strlist){ 0 };
	for (size_t i = 0; i < model->environment.count; i++)
		strlist_add(&command.environment, model->environment.items[i]);
	set_variable(&command.environment, "TERM", request->term);
	set_variable(&command.environment, "COLORTERM", request->colorterm);
	command_put(out, &command);
	strlist_free(&command.environment);
}

static void
run(struct client *client, struct exec_request *request)
{
	struct control *control = client->control;
	struct box *box = control->box;
	const char *program = request->words.count > 0 ?
	    request->words.items[0] :
	    box->shell.words.items[0];
	autobuf struct buf body = { 0 };

	if (request->sshd) {
		program = "sshd";
		strlist_add(&request->words, BOX_PROGRAM);
		strlist_add(&request->words, "sshd");
	}
	put_command(&body, box, request);
	if (body.len > box_protocol.specs[MSG_BOX_RUN].max ||
	    strlen(program) >= PATH_MAX) {
		refuse(client, "the command is too long");
	} else if (control->execs == EXECS_MAX) {
		if (logged(control, box_log_exec(&box->log, 0, program)))
			refuse(client,
			    "the box has its limit of %d commands from "
			    "`box exec`; end one first",
			    EXECS_MAX);
	} else if (logged(control,
		       box_log_exec(
			   &box->log, control->execs_run + 1, program))) {
		client->number = ++control->execs_run;
		control->execs++;
		chan_send(control->inside, MSG_BOX_RUN, client->id, &body);
	}
}

static bool
take_run(struct client *client, struct span body)
{
	struct exec_request request;
	const bool sound =
	    exec_request_get(body, &request) && client->number == 0;

	if (sound)
		run(client, &request);
	strlist_free(&request.words);
	return sound;
}

/* The client gets its answer from on_gateway(), once the host is allowed. */
static bool
take_allow(struct client *client, struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));
	const char *host = cursor_string(&in, HOST_MAX);
	struct control *control = client->control;

	if (!cursor_end(&in))
		return false;
	if (control->gateway == NULL) {
		refuse(client,
		    "the box has no network (--no-net); start one with "
		    "--allow-host %s",
		    host);
	} else if (control->box->plan.options->hosts.count == 0) {
		refuse(client,
		    "the box has no --allow-host list, so it reaches every "
		    "public host already; a private address needs a new box "
		    "with --allow-addr");
	} else if (control->added_hosts == ADDED_HOSTS_MAX) {
		refuse(client,
		    "the box has its limit of %d added hosts; start a new one",
		    ADDED_HOSTS_MAX);
	} else if (logged(control, box_log_allow(&control->box->log, host))) {
		control->added_hosts++;
		chan_send(
		    control->gateway, MSG_BOX_ALLOW, client->id, &msg->body);
	}
	return true;
}

static bool
is_about_stream(const struct msg *msg)
{
	return msg->type == MSG_BOX_DATA || msg->type == MSG_BOX_CREDIT ||
	    msg->type == MSG_BOX_END || msg->type == MSG_BOX_STOP;
}

static bool
take_from_client(struct client *client, struct msg *msg)
{
	struct chan *inside = client->control->inside;

	if (stream_command(msg->id) != client->id ||
	    chan_queued(inside) > MUX_QUEUED_MAX)
		return false;
	if (msg->type == MSG_BOX_RUN)
		return take_run(client, buf_span(&msg->body));
	if (msg->type == MSG_BOX_ALLOW)
		return take_allow(client, msg);

	/* The size of its terminal comes before the command. */
	if (msg->type != MSG_BOX_RESIZE &&
	    (client->number == 0 ||
		(msg->type != MSG_BOX_SIGNAL && !is_about_stream(msg))))
		return false;
	chan_send(inside, msg->type, msg->id, &msg->body);
	return true;
}

static void
on_client(void *arg, struct msg *msg)
{
	if (!take_from_client(arg, msg))
		disconnect(arg);
}

static void
on_client_closed(void *arg, const char *violation)
{
	(void)violation;
	disconnect(arg);
}

static struct client *
find_client(struct control *control, uint32_t id)
{
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		if (control->clients[i].chan != NULL &&
		    control->clients[i].id == id)
			return &control->clients[i];
	return NULL;
}

bool
control_take(struct control *control, struct msg *msg)
{
	struct client *client = find_client(control, stream_command(msg->id));

	if (msg->type == MSG_BOX_EXIT ? msg->body.len != 1 :
					!is_about_stream(msg))
		return false;

	/* The box may not have heard yet that the client has gone. */
	if (client == NULL || client->number == 0)
		return true;
	if (msg->type == MSG_BOX_EXIT)
		client->status = msg->body.data[0];
	chan_send(client->chan, msg->type, msg->id, &msg->body);
	if (chan_queued(client->chan) > CLIENT_QUEUED_MAX)
		disconnect(client);
	return true;
}

/* The gateway has reported its last refusal of the host by now. */
static void
on_gateway(void *arg, struct msg *msg)
{
	struct cursor in = cursor_over(buf_span(&msg->body));
	const char *host = cursor_string(&in, HOST_MAX);
	struct control *control = arg;
	struct client *client = find_client(control, msg->id);

	if (msg->type != MSG_BOX_ALLOWED || !cursor_end(&in))
		return;
	refusals_forget(&control->box->log.refusals, host);
	if (client != NULL && client->number == 0 &&
	    chan_queued(client->chan) == 0)
		chan_send(client->chan, MSG_BOX_ALLOWED, client->id, NULL);
}

/* The supervisor learns of the gateway's end on their other channel. */
static void
on_gateway_closed(void *arg, const char *violation)
{
	(void)arg;
	(void)violation;
}

/* For an accepted socket, the client's. It is 0 for all before Linux 5.14. */
static uint64_t
network_namespace_of(int fd)
{
	uint64_t cookie = 0;
	socklen_t len = sizeof(cookie);

	getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &len);
	return cookie;
}

/* A new socket has room for the message, so only a peer that left misses it. */
static bool
turn_away(int fd, const char *why)
{
	const bool told =
	    msg_send_with(fd, MSG_BOX_REFUSED, 0, NULL, span_of(why));

	close(fd);
	return told;
}

/*
 * No box sees its own state directory, but one may have been given another's.
 * So a client must also be in our network namespace, where no box is.
 */
static void
on_connection(evutil_socket_t listener, short what, void *arg)
{
	static const struct chan_ops ops = { on_client, on_client_closed };
	const int fd = socket_accept(listener);
	struct control *control = arg;
	struct client *client = control->clients;

	(void)what;
	while (client < control->clients + CLIENTS_MAX && client->chan != NULL)
		client++;
	if (fd == -1)
		return;
	if (client == control->clients + CLIENTS_MAX) {
		turn_away(fd, "the box has too many clients; try again");
		return;
	}
	if (!socket_peer_is_us(fd) ||
	    network_namespace_of(fd) != network_namespace_of(listener)) {
		turn_away(fd,
		    "a box answers only the user who started it, and only in "
		    "the same network namespace");
		return;
	}
	*client = (struct client){ control,
		chan_new(control->base, fd, &box_protocol, &ops, client),
		control->next_id, .status = -1 };
	control->next_id =
	    (control->next_id + STREAMS_PER_COMMAND) | STREAM_FIRST_EXEC;
	chan_send(client->chan, MSG_BOX_WELCOME, client->id, NULL);
}

struct control *
control_new(struct event_base *base, struct box *box, struct chan *inside)
{
	static const struct chan_ops ops = { on_gateway, on_gateway_closed };
	struct control *control = xcalloc(1, sizeof(*control));

	*control =
	    (struct control){ base, box, inside, .next_id = STREAM_FIRST_EXEC };
	if (box->allow_fd != -1)
		control->gateway =
		    chan_new(base, box->allow_fd, &box_protocol, &ops, control);
	control->listener = xcheck(event_new(base, box->registration.listener,
	    EV_READ | EV_PERSIST, on_connection, control));
	if (box->registration.listener != -1)
		event_add(control->listener, NULL);
	return control;
}

void
control_free(struct control *control)
{
	if (control == NULL)
		return;
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		disconnect(&control->clients[i]);
	chan_free(control->gateway);
	event_free(control->listener);
	free(control);
}
