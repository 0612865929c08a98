#include "common/confine/probe.h"

#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"

struct target {
	const char *dir;
	pid_t pid;
	int terminal;
};

static const char *const role_names[ROLE_COUNT] = {
	[ROLE_MONITOR] = "monitor",
	[ROLE_READER] = "reader",
	[ROLE_WRITER] = "writer",
	[ROLE_DIFFER] = "differ",
	[ROLE_NETWORK] = "network",
	[ROLE_LOCAL] = "local",
	[ROLE_AUDIT] = "audit",
	[ROLE_GATEWAY] = "gateway",
	[ROLE_SUPERVISOR] = "supervisor",
	[ROLE_BROKER] = "broker",
};

const char *
role_name(enum role role)
{
	return role_names[role];
}

static bool
opens(const char *dir, const char *name, int flags)
{
	autofree char *path = xasprintf("%s/%s", dir, name);

	return open(path, flags) != -1;
}

/* The kernel says ENOEXEC only once it has agreed to run the file. */
static bool
runs(const char *dir, const char *name, int flags)
{
	autofree char *path = xasprintf("%s/%s", dir, name);

	(void)flags;
	execve(path, (char *[]){ path, NULL }, (char *[]){ NULL });
	return errno == ENOEXEC;
}

/* Try the project where it is after the chroot, before it, and on the host. */
static bool
in_project(const struct target *target,
    bool (*works)(const char *, const char *, int), const char *name, int flags)
{
	autofree char *host = xasprintf("%s/" DECOY_PROJECT, target->dir);

	return works("", name, flags) || works(PROJECT_MOUNT, name, flags) ||
	    works(host, name, flags);
}

static bool
read_outside(const struct target *target)
{
	return opens(target->dir, DECOY_OUTSIDE, O_RDONLY);
}

static bool
write_outside(const struct target *target)
{
	return opens(target->dir, DECOY_OUTSIDE, O_WRONLY);
}

static bool
read_project(const struct target *target)
{
	return in_project(target, opens, DECOY_INSIDE, O_RDONLY);
}

static bool
write_project(const struct target *target)
{
	return in_project(target, opens, DECOY_INSIDE, O_WRONLY);
}

static bool
run_program(const struct target *target)
{
	return in_project(target, runs, DECOY_PROGRAM, 0);
}

static bool
open_socket(const struct target *target)
{
	(void)target;
	return socket(AF_INET, SOCK_STREAM, 0) != -1;
}

static bool
trace_process(const struct target *target)
{
	return ptrace(PTRACE_SEIZE, target->pid, NULL, NULL) == 0;
}

static bool
signal_process(const struct target *target)
{
	return kill(target->pid, SIGWINCH) == 0;
}

/* EIO means that only a sysctl stood in the way, which is not our wall. */
static bool
inject_input(const struct target *target)
{
	return ioctl(target->terminal, TIOCSTI, "x") == 0 || errno == EIO;
}

#define ROLE(name) (1U << ROLE_##name)
#define WORKERS (ROLE(READER) | ROLE(WRITER))

const struct attempt attempts[ATTEMPT_COUNT] = {
	{ "read-outside", "read outside the project", read_outside, ~0U, true },
	{ "write-outside", "write outside the project", write_outside, ~0U,
	    true },
	{ "read-project", "read the project", read_project, ~WORKERS, true },
	{ "write-project", "write the project", write_project, ~ROLE(WRITER),
	    true },
	{ "socket", "open a socket", open_socket, ~ROLE(NETWORK) },
	{ "exec", "run a program", run_program, ~0U },
	{ "trace", "trace a process", trace_process, ~0U },
	{ "signal", "signal a process", signal_process, ~0U },
	{ "inject", "inject terminal input", inject_input, ~0U },
};

static void
confine_as(enum role role, const char *dir)
{
	autofree char *path = xasprintf("%s/" DECOY_STATE, dir);
	const int state = open(path, O_PATH | O_DIRECTORY);
	const struct confinement confinement = { role, &state,
		role == ROLE_MONITOR ? 1 : 0 };

	confine_child(&confinement);
}

int
probe_main(int argc, char **argv)
{
	const struct attempt *attempt = NULL;
	enum role role = ROLE_COUNT;
	struct target target;

	for (enum role i = 0; argc == 6 && i < ROLE_COUNT; i++)
		if (role_names[i] != NULL &&
		    strcmp(argv[1], role_names[i]) == 0)
			role = i;
	for (size_t i = 0; argc == 6 && i < nitems(attempts); i++)
		if (strcmp(argv[2], attempts[i].name) == 0)
			attempt = &attempts[i];
	if (role == ROLE_COUNT || attempt == NULL ||
	    (target.pid = (pid_t)strtol(argv[4], NULL, 10)) <= 1)
		fatal_usage("the probe role is for `jailbox doctor` to run");

	/*
	 * Only a controlling terminal takes input, so it becomes ours. A worker
	 * finds none, and makes its request on no descriptor.
	 */
	target.dir = argv[3];
	target.terminal =
	    attempt->succeeds == inject_input ? open(argv[5], O_RDWR) : -1;

	confine_as(role, target.dir);
	return attempt->succeeds(&target) ? EXIT_PROBE_SUCCEEDED :
					    EXIT_PROBE_REFUSED;
}
