#include "jbx-monitor/join.h"

#include <errno.h>
#include <string.h>

#include "common/base/log.h"
#include "common/state/rendezvous.h"

static const char readonly_notification[] =
    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/jailbox/readonly\"}\n";

/* A flag that promises less than the live session may give, or NULL. */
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

int
join_session(const struct options *options, struct project *project)
{
	struct error error;
	const char *flag;
	int fd;

	if (!project_open(project, options->operands.items[0], &error))
		fatal("%s", error.text);
	if ((fd = rendezvous_join(project->path)) == -1) {
		if (options->rights.mode == MODE_SUPERVISED)
			fatal_usage(
			    "supervised writes need a console: first run "
			    "`jailbox %s --write' in a terminal, or add --standard to "
			    "write without asking",
			    project->path);
		return -1;
	}

	if ((flag = narrowing_flag(options)) != NULL)
		fatal_usage(
		    "%s cannot apply to the live session on %s, which has rights "
		    "of its own; give the flag to that session instead",
		    flag, project->path);
	if (options->standard || options->rights.allow.count > 0 ||
	    options->gvisor)
		log_warn(
		    "joining the live session on %s; its flags hold, not these",
		    project->path);
	if (options->readonly &&
	    !write_all(
		fd, readonly_notification, strlen(readonly_notification)))
		fatal("lost the session: %s", strerror(errno));
	return fd;
}
