#include "jbx-monitor/join.h"

#include <sys/stat.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/jsonw.h"
#include "common/base/log.h"
#include "common/state/rendezvous.h"
#include "common/wire/mcp.h"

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
notify(struct buf *out, const char *name, const char *members)
{
	buf_printf(out,
	    "{\"jsonrpc\":\"2.0\",\"method\":"
	    "\"notifications/jailbox/%s\",\"params\":{%s}}\n",
	    name, members);
}

/* The lines that tell a session what holds for this client alone, to free. */
static char *
introduce(const struct options *options, const struct project *project)
{
	autobuf struct buf name = { 0 }, size = { 0 }, out = { 0 };

	buf_add_str(&name, "\"path\":");
	jsonw_string(&name, span_of(project->named));
	buf_add_str(&size, "\"bytes\":");
	buf_add_decimal(&size, options->max_result);
	if (options->readonly)
		notify(&out, "readonly", "");
	if (is_workspace(project))
		notify(&out, "workspace", "");
	if (strcmp(project->named, project->path) != 0)
		notify(&out, "workspace", buf_cstr(&name));
	if (options->max_result != 0)
		notify(&out, "max-result", buf_cstr(&size));
	return xstrdup(buf_cstr(&out));
}

/* Returns `live`, or a session that opened before the watch began. */
static int
begin_following(struct sole_client *client, const struct options *options,
    const struct project *project, int live)
{
	struct state state = { .fd = -1 };
	struct error error;

	/* The watch needs the directory. The session will report a failure. */
	if (live == -1 && state_open(&state, true, &error))
		state_close(&state);
	client->introduction = introduce(options, project);
	console_watch_open(&client->watch, project->path);
	return live != -1 ? live : rendezvous_join(project->path, 0);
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
join_session(struct options *options, struct project *project,
    struct sole_client *client)
{
	const char *flag = narrowing_flag(options);
	autofree char *lines = NULL;
	struct error error;
	int fd;

	if (!project_open(project, options->operands.items[0], &error))
		fatal("%s", error.text);
	fd = rendezvous_join(project->path, 0);
	if (client != NULL && flag == NULL)
		fd = begin_following(client, options, project, fd);
	if (fd == -1) {
		prepare_own_session(options, project);
		return -1;
	}

	if (flag != NULL)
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
	if (client != NULL)
		return fd;
	lines = introduce(options, project);
	if (!write_all(fd, lines, strlen(lines)))
		fatal("lost the session: %s", strerror(errno));
	return fd;
}
