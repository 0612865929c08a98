#include "jbx-box/plan.h"

#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "common/state/rendezvous.h"
#include "jbx-box/homes.h"
#include "jbx-box/net/link.h"
#include "jbx-box/vm/machine.h"

/* The box has its own, and the host's are full of ways to the host. */
static const char *const never_within[] = { "/dev", "/proc", "/run", "/sys",
	BOX_HOME, BOX_WORKSPACE };
static const char *const never_above[] = { "/etc", "/tmp", "/var/tmp",
	BOX_HOME };

char *
need_program(
    const char *name, const char *package, const struct project *project)
{
	static const char *const administrators[] = { "/usr/sbin", "/sbin" };
	char *path = system_program(name, project);

	for (size_t i = 0; path == NULL && i < nitems(administrators); i++) {
		autofree char *place =
		    xasprintf("%s/%s", administrators[i], name);

		if (access(place, X_OK) == 0)
			path = realpath(place, NULL);
	}
	if (path == NULL)
		fatal(
		    "%s is not on PATH; install the %s package", name, package);
	return path;
}

static char *
need_helper(const char *name)
{
	struct error error;
	char *path = helper_path(name, &error);

	if (path == NULL)
		fatal("%s", error.text);
	return path;
}

/* Why `path` cannot be a toolchain, or NULL. */
static const char *
objection(const struct box_plan *plan, const char *path)
{
	struct stat st;

	if (stat(path, &st) == -1 ||
	    !(S_ISDIR(st.st_mode) || S_ISREG(st.st_mode)))
		return "it is neither a file nor a directory";
	if (plan->users_home != NULL &&
	    host_path_within(plan->users_home, path))
		return "it holds your whole home directory; name a part of it";
	if (host_path_within(path, plan->project.path))
		return "it is in the project, and would go round its masks";
	if (host_path_within(path, plan->state.path))
		return "it is in the state directory, with your key and logs";
	for (size_t i = 0; i < nitems(never_within); i++)
		if (host_path_within(path, never_within[i]))
			return "the box has its own of that";
	for (size_t i = 0; i < nitems(never_above); i++)
		if (host_path_within(never_above[i], path))
			return "the box has its own of that; name a part of it";
	return NULL;
}

static void
find_toolchains(struct box_plan *plan)
{
	const struct strlist *asked = &plan->options->read_only;

	for (size_t i = 0; i < asked->count; i++) {
		autofree char *path = realpath(asked->items[i], NULL);
		const char *why =
		    path == NULL ? strerror(errno) : objection(plan, path);

		if (why != NULL)
			fatal("cannot add %s with --ro: %s", asked->items[i],
			    why);
		if (!strlist_has(&plan->toolchains, path))
			strlist_add(&plan->toolchains, path);
	}
	strlist_sort(&plan->toolchains);
}

static void
find_session(struct box_plan *plan)
{
	autoclose const int session = rendezvous_join(plan->project.path);

	if (session == -1)
		fatal(
		    "--tools-only needs a live session: first run `jailbox %s "
		    "--write' in another terminal",
		    plan->project.path);
	plan->relayc = need_helper("jbx-relayc");
}

/* With a route that leads nowhere, programs would try IPv6 in vain. */
static bool
wants_ipv6(const struct box_options *options)
{
	struct endpoint exception;

	for (size_t i = 0; i < options->exceptions.count; i++)
		if (endpoint_parse(&exception, options->exceptions.items[i]) &&
		    !ip_is_v4(&exception.ip))
			return true;
	return ipv6_is_routed();
}

void
box_plan_make(struct box_plan *plan, const struct box_options *options,
    const char *monitor)
{
	const char *home = getenv("HOME");
	struct error error;

	*plan =
	    (struct box_plan){ options, .uid = options->root ? 0 : BOX_UID };
	if (!project_open(&plan->project, options->dir, &error) ||
	    !state_open(&plan->state, true, &error))
		fatal("%s", error.text);
	if (home != NULL)
		plan->users_home = realpath(home, NULL);
	find_toolchains(plan);
	plan->monitor = xstrdup(monitor);
	plan->self = need_helper("jbx-box");
	plan->bwrap = need_program("bwrap", "bubblewrap", &plan->project);
	if (!options->offline) {
		plan->nft = need_program("nft", "nftables", &plan->project);
		plan->ipv6 = wants_ipv6(options);
	}
	if (options->sharing == SHARE_TOOLS_ONLY)
		find_session(plan);
	if (options->vm.wanted)
		machine_prepare(plan);
	if (options->name != NULL)
		plan->home =
		    home_use(&plan->state, options->name, &plan->project);
}

const char *
project_path(const char *inside)
{
	return host_path_within(inside, BOX_WORKSPACE) ?
	    inside + sizeof(BOX_WORKSPACE) :
	    inside;
}

void
box_plan_free(struct box_plan *plan)
{
	char *const paths[] = { plan->users_home, plan->home, plan->self,
		plan->monitor, plan->relayc, plan->bwrap, plan->nft, plan->qemu,
		plan->kernel, plan->initramfs };

	for (size_t i = 0; i < nitems(paths); i++)
		free(paths[i]);
	strlist_free(&plan->toolchains);
	state_close(&plan->state);
	project_close(&plan->project);
}
