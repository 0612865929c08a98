/* jailbox draft: what a box has left in a draft. See jailbox-draft(1). */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "jbx-monitor/cmd/commands.h"

/* Each takes its own name as argv[0]. */
static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} subcommands[] = {
	{ "help", cmd_draft },
};

static const char usage[] =
    "usage: jailbox draft list\n"
    "       jailbox draft diff [--stat] [ID] [PATH...]\n"
    "       jailbox draft review [ID]\n"
    "       jailbox draft apply [--overwrite] [ID] [PATH...]\n"
    "       jailbox draft drop [ID] [PATH...]\n\n"
    "See, apply or drop what `jailbox box --draft` has changed. ID is by default\n"
    "the latest draft of the project that holds the current directory.";

int
cmd_draft(int argc, char **argv)
{
	struct cli cli = { usage, (const struct flag[]){ { NULL } }, argc,
		argv };

	for (size_t i = 0; argc > 1 && i < nitems(subcommands); i++)
		if (strcmp(argv[1], subcommands[i].name) == 0)
			return subcommands[i].run(argc - 1, argv + 1);
	if (cli_next(&cli) != CLI_END)
		fatal_usage(
		    "there is no `jailbox draft %s`; see `jailbox draft --help`",
		    cli.value);
	fatal_usage(
	    "name one of list, diff, review, apply and drop; see `jailbox draft --help`");
}
