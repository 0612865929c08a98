#include "jbx-box/limits/scope.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/limits/cgroup.h"
#include "jbx-box/supervisor.h"

/*
 * The box's arguments go by the environment. On its command line systemd-run
 * would expand variables in them, and copy them to the journal.
 */
#define ARGUMENT "JAILBOX_ARGUMENT_%d"

static bool entered;

/* Become systemd-run, which moves to a new scope and becomes our `role`. */
static void
exec_in_scope(
    const struct project *project, const char *const *role, struct error *error)
{
	autofree char *program = system_program("systemd-run", project);
	autofree char *self = helper_path("jbx-box", error);
	struct words words = { 0 };

	if (program == NULL)
		fail(error, "systemd-run is not on PATH");
	if (program == NULL || self == NULL)
		return;
	WORDS_ADD(&words, "systemd-run", geteuid() == 0 ? "--system" : "--user",
	    "--scope", "--quiet", "--collect", "--description=Jailbox box",
	    "--property=Delegate=yes", "--", self);
	words_add(&words, role);
	execv(program, (char **)words.list);
	fail(error, "cannot run %s: %s", program, strerror(errno));
	free(words.list);
}

static _Noreturn void
exec_trial(const struct project *project, const struct limits *limits)
{
	struct words role = { 0 };
	struct error error;

	WORDS_ADD(&role, "scope-trial");
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		if (limits->most[limit] != 0)
			WORDS_ADD(&role, cgroup_controller(limit));
	exec_in_scope(project, role.list, &error);
	dprintf(STDERR_FILENO, "%s\n", error.text);
	_exit(EXIT_FAILURE);
}

bool
scope_try(const struct project *project, const struct limits *limits,
    struct error *error)
{
	struct child trial;
	const pid_t pid = launch_fork(&trial, error);

	if (pid == 0)
		exec_trial(project, limits);
	return pid != -1 && child_verdict(&trial, error);
}

/* Its arguments are the controllers that are needed. */
int
scope_trial_main(int argc, char **argv)
{
	struct limits limits = { 0 };
	struct cgroups cgroups;
	struct error error;
	bool ours;

	for (int i = 1; i < argc; i++)
		for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
			if (strcmp(argv[i], cgroup_controller(limit)) == 0)
				limits.most[limit] = 1;
	ours = cgroups_locate(&cgroups, &error) &&
	    cgroups_check(&cgroups, &limits, 1, &error);
	cgroups_free(&cgroups);
	if (!ours)
		puts(error.text);
	return ours ? EXIT_SUCCESS : EXIT_FAILURE;
}

void
scope_restart(const struct project *project, char **argv, struct error *error)
{
	for (int i = 0;; i++) {
		autofree char *name = xasprintf(ARGUMENT, i);

		if (argv[i] == NULL) {
			unsetenv(name);
			break;
		}
		if (setenv(name, argv[i], true) == -1)
			fatal("cannot set a variable: %s", strerror(errno));
	}
	exec_in_scope(project, (const char *const[]){ "scope", NULL }, error);
}

bool
scope_entered(void)
{
	return entered;
}

int
scope_main(int argc, char **argv)
{
	struct strlist words = { 0 };
	int status;

	(void)argc;
	(void)argv;
	for (int i = 0;; i++) {
		autofree char *name = xasprintf(ARGUMENT, i);
		const char *word = getenv(name);

		if (word == NULL)
			break;
		strlist_add(&words, word);
		unsetenv(name);
	}
	if (words.count == 0)
		fatal_usage("this role is for `jailbox box` to run");
	entered = true;
	status = box_main((int)words.count, words.items);
	strlist_free(&words);
	return status;
}
