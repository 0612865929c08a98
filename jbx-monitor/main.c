/* jailbox(1): choose the subcommand. */
#include <sys/stat.h>

#include <signal.h>
#include <string.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-monitor/cmd/commands.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	bool was_project; /* in the first release, the name of a directory */
} commands[] = {
	{ "box", cmd_box },
	{ "call", cmd_call },
	{ "config", cmd_config },
	{ "doctor", cmd_doctor },
	{ "draft", cmd_draft, true },
	{ "mcp", cmd_mcp },
	{ "run", cmd_box, true },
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

/* Is argv[1] a directory, with nothing but a session's flags after it? */
static bool
names_project(int argc, char **argv)
{
	struct stat st;

	return (argc == 2 ||
		   (argv[2][0] == '-' && strcmp(argv[2], "--help") != 0)) &&
	    stat(argv[1], &st) == 0 && S_ISDIR(st.st_mode);
}

int
main(int argc, char **argv)
{
	normalise_process();
	reuse_large_blocks();
	for (size_t i = 0; argc > 1 && i < nitems(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0 &&
		    !(commands[i].was_project && names_project(argc, argv)))
			return commands[i].run(argc - 1, argv + 1);
	return cmd_session(argc, argv);
}
