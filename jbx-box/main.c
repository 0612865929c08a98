/*
 * jbx-box: jailbox-box(1), and each process of a box. The first argument says
 * which to be; docs/box.md has a picture of them.
 */
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/available.h"
#include "jbx-box/commits/commits.h"
#include "jbx-box/control/client.h"
#include "jbx-box/gateway/gateway.h"
#include "jbx-box/homes.h"
#include "jbx-box/inside/init.h"
#include "jbx-box/inside/sshd.h"
#include "jbx-box/limits/scope.h"
#include "jbx-box/run/run.h"
#include "jbx-box/supervisor.h"
#include "jbx-box/verify/verify.h"
#include "jbx-box/vm/machine.h"

struct entry_point {
	const char *name;
	int (*run)(int argc, char **argv);
};

static const struct entry_point subcommands[] = {
	{ "allow", allow_main },
	{ "exec", exec_main },
	{ "list", homes_list },
	{ "rm", homes_remove },
	{ "verify", verify_main },
};

/*
 * The exec and allow subcommands go on with a box's name, and a box never has a
 * second operand. So `word` is the directory of that name, if there is one,
 * when `next` is NULL, "--", or a flag other than the subcommands' own.
 */
static bool
means_directory(const char *word, const char *next)
{
	autofree char *directory = xasprintf("%s/", word);

	if (strcmp(word, "exec") != 0 && strcmp(word, "allow") != 0)
		return false;
	if (next != NULL &&
	    (next[0] != '-' || strcmp(next, "--help") == 0 ||
		strncmp(next, "--ssh", strlen("--ssh")) == 0))
		return false;
	return access(directory, F_OK) == 0;
}

/* Its arguments are the path of jailbox(1), and then the user's. */
static int
user_main(int argc, char **argv)
{
	if (argc < 2)
		fatal_usage("run `jailbox box`");
	for (size_t i = 0; argc > 2 && i < nitems(subcommands); i++)
		if (strcmp(argv[2], subcommands[i].name) == 0 &&
		    !means_directory(argv[2], argv[3]))
			return subcommands[i].run(argc - 2, argv + 2);
	return box_main(argc, argv);
}

/* Likewise, for `jailbox run`. */
static int
run_main(int argc, char **argv)
{
	if (argc < 2)
		fatal_usage("run `jailbox run`");
	return argc == 2 ? run_list() : box_main(argc, argv);
}

static const struct entry_point roles[] = {
	{ "box", user_main },
	{ "run", run_main },
	{ "gateway", gateway_main },
	{ "init", init_main },
	{ "sshd", sshd_main },
	{ "machine", machine_main },
	{ "guest", guest_main },
	{ "trials", trials_main },
	{ "scope", scope_main },
	{ "scope-trial", scope_trial_main },
	{ "commits", commits_main },
	{ "exporter", exporter_main },
	{ "importer", importer_main },
	{ "check-settings", check_settings_main },
	{ "available", available_main },
};

int
main(int argc, char **argv)
{
	helpers_are_siblings();
	for (size_t i = 0; argc > 1 && i < nitems(roles); i++)
		if (strcmp(argv[1], roles[i].name) == 0)
			return roles[i].run(argc - 1, argv + 1);
	fatal_usage("this is a helper of jailbox(1); run `jailbox box`");
}
