#include "jbx-box/control/client.h"

#include <event2/event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "common/spawn/launch.h"
#include "jbx-box/command.h"
#include "jbx-box/control/request.h"
#include "jbx-box/control/running.h"
#include "jbx-box/protocol.h"
#include "jbx-box/terminal.h"

#define SILENT_WAIT_MS 3000
#define SSH_DOMAIN ".jailbox"

static const char exec_usage[] =
    "usage: jailbox box exec NAME [flags] [-- COMMAND...]\n"
    "\n"
    "Run a shell or COMMAND in a running box; `jailbox box list` names them.";

static const char allow_usage[] =
    "usage: jailbox box allow NAME HOST...\n"
    "\n"
    "Add to the --allow-host list of a running box; *.HOST for subdomains.";

enum {
	FLAG_SSHD,
	FLAG_SSH_CONFIG
};

static const struct flag exec_flags[] = {
	[FLAG_SSHD] = { "sshd", NULL, "serve SSH, as the ProxyCommand of ssh" },
	[FLAG_SSH_CONFIG] = { "ssh-config", NULL,
	    "print the settings for `ssh NAME" SSH_DOMAIN "`" },
	{ NULL },
};

/*
 * The control socket has settled who both ends are, so SSH checks no key. The
 * box is a hostile server: it is offered nothing, and may ask for nothing. A
 * host's name can come from a project, in a submodule's URL, and ssh before 9.6
 * gives it to the shell unchecked: so it is quoted, and may hold no quote.
 */
static const char ssh_config[] =
    "# Put this at the top of ~/.ssh/config, where the first setting holds.\n"
    "Host *" SSH_DOMAIN " \"!*'*\"\n"
    "\tProxyCommand jailbox box exec --sshd '%n'\n"
    "\tUser box\n"
    "\tPreferredAuthentications none\n"
    "\tStrictHostKeyChecking no\n"
    "\tUserKnownHostsFile /dev/null\n"
    "\tLogLevel ERROR\n"
    "\tForwardAgent no\n"
    "\tForwardX11 no\n"
    "Host *\n";

struct exec {
	const char *name;
	struct event_base *base;
	struct terminal *terminal;
	struct error error;
};

/* Wait for a message of type `wanted`, and return its id. Fatal without it. */
static uint32_t
await(int fd, const char *name, enum box_msg wanted)
{
	struct msg msg = { 0 };

	if (poll(&(struct pollfd){ fd, POLLIN }, 1, SILENT_WAIT_MS) == 0)
		log_warn("waiting for the box \"%s\", which is starting or "
			 "stopped",
		    name);
	if (!msg_receive(fd, &box_protocol, &msg))
		fatal("the box \"%s\" has ended", name);
	if (msg.type == MSG_BOX_REFUSED)
		fatal("%s", buf_cstr(&msg.body));
	if (msg.type != wanted)
		fatal("the box \"%s\" broke the protocol", name);
	buf_free(&msg.body);
	return msg.id;
}

/* Returns the connection, and leaves in `id` what its messages must carry. */
static int
connect_and_confine(const char *name, uint32_t *id)
{
	struct error error;
	int fd;

	if (!reserve_standard_fds(&error))
		fatal("%s", error.text);
	signal(SIGPIPE, SIG_IGN);
	fd = running_connect(name);
	confine(&(struct confinement){ ROLE_BOX_CLIENT });
	*id = await(fd, name, MSG_BOX_WELCOME);
	return fd;
}

static void
on_message(void *arg, struct msg *msg)
{
	struct exec *exec = arg;

	if (msg->type == MSG_BOX_REFUSED)
		fail(&exec->error, "%s", buf_cstr(&msg->body));
	else if (!terminal_take(exec->terminal, msg))
		fail(&exec->error, "the box \"%s\" broke the protocol",
		    exec->name);
	else
		return;
	event_base_loopbreak(exec->base);
}

static void
on_closed(void *arg, const char *violation)
{
	struct exec *exec = arg;

	(void)violation;
	if (!terminal_finish(exec->terminal))
		fail(&exec->error,
		    "the box \"%s\" has ended, and this command with it",
		    exec->name);
}

static int
run_in_box(const char *name, struct exec_request *request)
{
	static const struct chan_ops ops = { on_message, on_closed };
	struct exec exec = { name };
	autobuf struct buf body = { 0 };
	struct command_end end;
	struct chan *chan;
	uint32_t id;
	const int fd = connect_and_confine(name, &id);

	command_choose_streams(&request->terminal, &request->errors_together);
	if (request->terminal) {
		request->term = getenv("TERM");
		request->colorterm = getenv("COLORTERM");
	}
	exec_request_put(&body, request);
	if (body.len > box_protocol.specs[MSG_BOX_RUN].max)
		fatal("the command is too long");

	exec.base = terminal_event_base();
	chan = chan_new(exec.base, fd, &box_protocol, &ops, &exec);
	exec.terminal = terminal_new(exec.base, chan, &end);
	terminal_start(exec.terminal, id, request->terminal, &body);
	if (event_base_dispatch(exec.base) != 0)
		fail(&exec.error, "the event loop failed");
	terminal_stop(exec.terminal);
	terminal_free(exec.terminal);
	chan_free(chan);
	event_base_free(exec.base);

	if (exec.error.text[0] == '\0')
		return command_end_status(&end);

	/* The cursor is wherever the command left it. */
	if (request->errors_together)
		fputc('\n', stderr);
	fatal("%s", exec.error.text);
}

static void
drop_ssh_domain(char *name)
{
	char *last = strrchr(name, '.');

	if (last != NULL && strcmp(last, SSH_DOMAIN) == 0)
		*last = '\0';
}

int
exec_main(int argc, char **argv)
{
	struct cli cli = { exec_usage, exec_flags, argc, argv };
	struct exec_request request = { 0 };
	autofree char *name = NULL;
	int status;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == FLAG_SSH_CONFIG)
			return fputs(ssh_config, stdout) == EOF ||
			    fflush(stdout) == EOF;
		if (flag == FLAG_SSHD)
			request.sshd = true;
		else if (cli.flags_ended)
			strlist_add(&request.words, cli.value);
		else if (name == NULL)
			name = xstrdup(cli.value);
		else
			fatal_usage("put -- before the command: jailbox box "
				    "exec %s -- %s",
			    name, cli.value);
	}
	if (name == NULL)
		fatal_usage("name a running box: jailbox box exec NAME; "
			    "`jailbox box list` shows them");
	if (request.sshd && request.words.count > 0)
		fatal_usage("--sshd takes no command; give that to ssh");
	if (request.sshd)
		drop_ssh_domain(name);
	status = run_in_box(name, &request);
	strlist_free(&request.words);
	return status;
}

int
allow_main(int argc, char **argv)
{
	static const struct flag no_flags[] = { { NULL } };
	struct cli cli = { allow_usage, no_flags, argc, argv };
	struct strlist hosts = { 0 };
	const char *name = NULL;
	autoclose int fd = -1;
	uint32_t id;

	while (cli_next(&cli) != CLI_END) {
		if (name == NULL)
			name = cli.value;
		else
			add_host(&hosts, cli.value);
	}
	if (hosts.count == 0)
		fatal_usage("name a running box and a host: jailbox box allow "
			    "NAME HOST");
	fd = connect_and_confine(name, &id);
	for (size_t i = 0; i < hosts.count; i++) {
		autobuf struct buf body = { 0 };

		buf_put_string(&body, hosts.items[i]);
		if (!msg_send(fd, MSG_BOX_ALLOW, id, &body))
			fatal("the box \"%s\" has ended", name);
		await(fd, name, MSG_BOX_ALLOWED);
		print_line(
		    "The box \"%s\" may now reach %s.", name, hosts.items[i]);
	}
	strlist_free(&hosts);
	return EXIT_SUCCESS;
}
