/* jailbox mcp: an MCP server on standard input and output. */
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/join.h"
#include "jbx-monitor/session/session.h"

static const char usage[] =
    "usage: jailbox mcp DIR [flags]\n"
    "\n"
    "Be an MCP server on standard input and output. It joins DIR's live local\n"
    "session if there is one, and otherwise runs its own until a console opens.\n"
    "It then follows each console on DIR, and refuses calls between them.";

int
cmd_mcp(int argc, char **argv)
{
	struct sole_client client = { STDIN_FILENO, STDOUT_FILENO };
	int live, status = EXIT_SUCCESS;
	struct options options;
	struct project project;
	struct error error;

	options_parse(&options, FORM_MCP, usage, argc, argv);
	if ((live = join_session(&options, &project, &client)) == -1)
		status = session_run(&options, &project, CONSOLE_FEED, &client);
	else if (!follow_spawn(&client.server, &client, &project, live, &error))
		fatal("%s", error.text);
	cleanup_close(&live);
	if (client.server.pid != 0)
		status = follow_wait(&client);
	follow_free(&client);
	project_close(&project);
	options_free(&options);
	return status;
}
