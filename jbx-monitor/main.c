/* jailbox(1): choose the subcommand. */
#include <signal.h>
#include <string.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-monitor/cmd/commands.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "box", cmd_box },
	{ "call", cmd_call },
	{ "config", cmd_config },
	{ "doctor", cmd_doctor },
	{ "mcp", cmd_mcp },
	{ "scan", cmd_scan },
	{ "undo", cmd_undo },
};

/* Undo whatever odd state the parent left us in. */
static void
normalise_process(void)
{
	struct error error;
	sigset_t none;

	if (!reserve_standard_fds(&error))
		fatal("%s", error.text);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGCHLD, SIG_DFL);

	/* A failed write is reported where it happens. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int
main(int argc, char **argv)
{
	normalise_process();
	reuse_large_blocks();
	for (size_t i = 0; argc > 1 && i < nitems(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	return cmd_session(argc, argv);
}
