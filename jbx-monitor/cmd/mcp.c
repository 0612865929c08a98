/* jailbox mcp: an MCP server on standard input and output. */
#include <stdlib.h>
#include <unistd.h>

#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/join.h"
#include "jbx-monitor/session/session.h"

static const char usage[] =
    "usage: jailbox mcp DIR [flags]\n"
    "\n"
    "Be an MCP server on standard input and output. It joins DIR's live local\n"
    "session if there is one, and otherwise runs its own, with no console.";

int
cmd_mcp(int argc, char **argv)
{
	static const int stdio[] = { STDIN_FILENO, STDOUT_FILENO };
	autoclose int session = -1;
	int status = EXIT_SUCCESS;
	struct options options;
	struct project project;

	options_parse(&options, FORM_MCP, usage, argc, argv);
	if ((session = join_session(&options, &project)) != -1)
		join_copy_stdio(session);
	else
		status = session_run(&options, &project, CONSOLE_FEED, stdio);
	project_close(&project);
	options_free(&options);
	return status;
}
