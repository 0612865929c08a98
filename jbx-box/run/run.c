#include "jbx-box/run/run.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "common/config/places.h"
#include "common/wire/url.h"
#include "jbx-box/control/running.h"
#include "jbx-box/files.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/report.h"
#include "jbx-box/run/agent.h"
#include "jbx-box/run/programs.h"

#define ROW "%-10s %-20s %s"
#define LOGIN_MAX MIB(1)

/* Enough that nobody can name a project so as to get another's home. */
#define HOME_HASH_DIGITS 16

static bool
list_agent(const char *name, const char *here)
{
	struct agent agent;
	struct error error;
	const bool good = agent_load(&agent, name, &error);
	const char *description = agent_value(&agent, AGENT_DESCRIPTION);
	autofree char *program = NULL;

	if (!good)
		log_warn("%s", error.text);
	else if (agent_value(&agent, AGENT_PROGRAM) == NULL)
		program = xstrdup("your shell");
	else
		program = program_locate(&agent, here);
	if (good)
		print_line(ROW, name, description != NULL ? description : "",
		    program != NULL ? program : "not installed");
	agent_free(&agent);
	return good;
}

int
run_list(void)
{
	struct strlist names = { 0 };
	struct project project;
	struct error error;
	const bool in_project = project_open(&project, ".", &error);
	int status = EXIT_SUCCESS;

	agent_names(&names);
	print_line(ROW, "AGENT", "DESCRIPTION", "PROGRAM");
	for (size_t i = 0; i < names.count; i++)
		if (!list_agent(
			names.items[i], in_project ? project.path : NULL))
			status = EXIT_FAILURE;
	print_line("%s", "");
	print_line(
	    "`jailbox run AGENT` starts one on a draft of this directory.");
	strlist_free(&names);
	project_close(&project);
	return status;
}

/* The value that --env gives a variable, or NULL. */
static const char *
given_value(const struct box_options *options, const char *name)
{
	const struct strlist *list = &options->environment;
	const size_t len = strlen(name);

	for (size_t i = list->count; i-- > 0;)
		if (strncmp(list->items[i], name, len) == 0 &&
		    list->items[i][len] == '=')
			return list->items[i] + len + 1;
	return NULL;
}

/* A line of Env: NAME=VALUE, or a NAME to pass in if it is set. */
static void
add_default(struct box_options *options, const char *text)
{
	autofree char *name = xstrndup(text, strcspn(text, "="));

	if (given_value(options, name) == NULL &&
	    secret_by_name(&options->secrets, name) == NULL &&
	    (strchr(text, '=') != NULL || is_given(getenv(name))))
		box_options_set(options, OPT_ENV, text);
}

/* The broker knows a host by its name, and speaks only TLS. */
static bool
parse_base_url(struct url *url, const char *text, struct error *error)
{
	struct ip ip;

	return url_parse(url, text, error) &&
	    (url->tls || fail(error, "it is not https")) &&
	    ((!ip_parse(&ip, url->host) &&
		 strcmp(url->host, "localhost") != 0) ||
		fail(error, "it names no public host"));
}

/* With a base URL, the key is for that host and not for the vendor's. */
static void
add_secret(struct box_options *options, const char *usual, const char *variable)
{
	autofree char *name = xstrndup(usual, strcspn(usual, "="));
	autofree char *moved = NULL;
	const char *base = given_value(options, variable);
	struct error error;
	struct url url;

	if (base == NULL && is_given(base = getenv(variable))) {
		if (!url_parse(&url, base, &error))
			fatal(
			    "%s is not usable: %s; unset it, or pass it in as "
			    "it is with --env %s",
			    variable, error.text, variable);
		add_default(options, variable);
	}
	if (!is_given(getenv(name)) || given_value(options, name) != NULL ||
	    secret_by_name(&options->secrets, name) != NULL)
		return;
	if (is_given(base) && !parse_base_url(&url, base, &error))
		fatal(
		    "%s cannot be brokered to %s: %s; --env %s puts the key "
		    "itself in the box, and --allow-addr reaches a local proxy",
		    name, variable, error.text, name);
	if (is_given(base))
		moved = xasprintf("%s=%s", name, url.authority);
	box_options_set(options, OPT_SECRET, moved != NULL ? moved : usual);
}

void
run_add_options(struct box_options *options)
{
	struct agent *agent = xmalloc(sizeof(*agent));
	const struct strlist *secrets = &agent->values[AGENT_SECRET];
	const struct strlist *variables = &agent->values[AGENT_ENV];
	struct project project;
	struct error error;

	options->agent_file = agent;
	if (!agent_load(agent, options->agent, &error))
		fatal_usage("%s", error.text);
	if (!project_open(&project, options->dir, &error))
		fatal("%s", error.text);
	if (!agent->installed &&
	    path_leads_through(agent->file.path, project.path))
		fatal("%s is in the project, which cannot give itself rights; "
		      "keep the file elsewhere",
		    agent->file.path);
	project_close(&project);
	if (options->sharing == SHARE_READ_ONLY)
		box_options_set(options, OPT_DRAFT, NULL);
	for (size_t i = 0; i < secrets->count; i += 2)
		add_secret(options, secrets->items[i], secrets->items[i + 1]);
	for (size_t i = 0; i < variables->count; i++)
		add_default(options, variables->items[i]);
}

void
run_free(struct box_options *options)
{
	if (options->agent_file != NULL)
		agent_free(options->agent_file);
	free(options->agent_file);
}

char *
run_home_name(const struct box_plan *plan)
{
	const struct digest hash = digest_of(span_of(plan->project.path));
	autofree char *project = name_from_project(plan->project.path);

	return xasprintf("%s-%s-%.*s", plan->options->agent, project,
	    HOME_HASH_DIGITS,
	    digest_format(&hash).text + strlen(DIGEST_PREFIX));
}

static bool
has_login(const struct box_plan *plan, const char *file)
{
	autofree char *path = xasprintf("%s/%s", plan->home, file);
	autobuf struct buf text = { 0 };

	/* An agent may leave "{}" when it logs out. */
	return read_real_file(path, LOGIN_MAX, &text) &&
	    text.len > strlen("{}\n");
}

static bool
is_published(const struct box_options *options, uint16_t port)
{
	for (size_t i = 0; i < options->npublished; i++)
		if (options->published[i].box == port)
			return true;
	return false;
}

void
run_publish_logins(
    struct box_options *options, const struct box_plan *plan, int *listeners)
{
	const struct strlist *pairs = &options->agent_file->values[AGENT_LOGIN];
	struct endpoint here = { ip_of("127.0.0.1") };

	for (size_t i = 0; i < pairs->count && !options->offline; i += 2) {
		const size_t next = options->npublished;

		if (port_parse(&here.port, pairs->items[i + 1]) &&
		    next < PUBLISHED_MAX && !is_published(options, here.port) &&
		    !has_login(plan, pairs->items[i]) &&
		    (listeners[next] = socket_listen(&here, SOCK_STREAM)) != -1)
			options->published[options->npublished++] =
			    (struct published_port){ here.port, here.port };
	}
}

void
run_add_words(struct strlist *words, const struct box_plan *plan)
{
	const struct agent *agent = plan->options->agent_file;
	const struct strlist *lines = &agent->values[AGENT_PREPARE];
	const struct strlist *given = &plan->options->command;
	autobuf struct buf script = { 0 };

	for (size_t i = 0; i < lines->count; i++)
		buf_printf(&script, "%s\n", lines->items[i]);
	if (lines->count > 0) {
		buf_add_str(&script, "exec \"$0\" \"$@\"");
		strlist_add(words, "/bin/sh");
		strlist_add(words, "-ec");
		strlist_add(words, buf_cstr(&script));
	}
	if (plan->found.agent != NULL || given->count == 0) {
		strlist_add(words,
		    plan->found.agent != NULL ? plan->found.agent :
						plan->shell);
		strlist_add_all(words, &agent->values[AGENT_ARGUMENTS]);
	}
	strlist_add_all(words, given);
}

/* Returns whether there is any. */
static bool
report_logins(const struct box_plan *plan)
{
	const struct box_options *options = plan->options;
	const struct strlist *pairs = &options->agent_file->values[AGENT_LOGIN];
	bool any = false;
	uint16_t port;

	for (size_t i = 0; i < pairs->count; i += 2) {
		if (has_login(plan, pairs->items[i])) {
			say("INSIDE", "the login made in this box, in ~/%s",
			    pairs->items[i]);
			any = true;
		} else if (port_parse(&port, pairs->items[i + 1]) &&
		    !options->offline && !is_published(options, port)) {
			say("login",
			    "port %u is busy, so a browser cannot finish a login",
			    port);
		}
	}
	return any;
}

void
run_report(const struct box_plan *plan)
{
	const struct box_options *options = plan->options;
	const struct strlist *secrets =
	    &options->agent_file->values[AGENT_SECRET];
	bool inside = report_logins(plan);

	for (size_t i = 0; i < secrets->count; i += 2) {
		autofree char *name = xstrndup(
		    secrets->items[i], strcspn(secrets->items[i], "="));

		if (is_given(given_value(options, name)) &&
		    secret_by_name(&options->secrets, name) == NULL) {
			say("INSIDE", "the real %s, by --env", name);
			inside = true;
		}
	}
	if (!inside && secrets->count > 0)
		say("inside", "no key and no login of the agent's");
	say_some("toolchains", &plan->found.managers);
}
