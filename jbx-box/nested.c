#include "jbx-box/nested.h"

#include <sys/stat.h>

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/builder/builder.h"

bool
nested_on_host(const struct box_options *options)
{
	return options->nested && !options->vm.wanted;
}

/* A mount keeps a name in place only for its own namespace. */
bool
nested_moves_masks(const struct box_options *options)
{
	return nested_on_host(options) && options->sharing == SHARE_WRITE;
}

/* The host's root owns /proc, whatever number a namespace shows for it. */
bool
is_host_root(uid_t uid)
{
	struct stat st;

	return stat("/proc", &st) == -1 || st.st_uid == uid;
}

bool
nested_may_write(const struct project *project, struct error *error)
{
	return box_feature_available("nested-write", project, error);
}

/*
 * With the host's root as its user, a box needs no capability to write the
 * kernel's settings through a /proc of its own, or to have overlayfs copy a
 * set-id program into the project.
 */
void
nested_check(const struct box_plan *plan)
{
	struct error error;

	if (nested_on_host(plan->options) &&
	    is_host_root(geteuid() == 0 ? plan->project.uid : geteuid()))
		fatal("--nested would let a box that runs as root take over "
		      "this host; give %s to an ordinary user, as whom the box "
		      "then runs, or add --vm",
		    plan->project.path);
	if (nested_moves_masks(plan->options) &&
	    !nested_may_write(&plan->project, &error))
		fatal("%s; add --vm, or leave out --nested or --write",
		    error.text);
}

bool
nested_available(struct error *error)
{
	if (is_host_root(geteuid()))
		return fail(
		    error, "a box on a project that root owns cannot nest");

	/* The builder's, bubblewrap's two, and the nested one. */
	for (int depth = 0; depth < 3; depth++)
		enter_namespaces(0);
	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 ||
	    fail(error, "cannot nest user namespaces: %s", strerror(errno));
}

void
nested_describe(const struct box_options *options, struct strlist *lines)
{
	if (!nested_on_host(options))
		return;
	strlist_add(
	    lines, "user namespaces open more of this host's kernel to attack");
	if (options->sharing == SHARE_READ_ONLY ||
	    options->sharing == SHARE_WRITE)
		strlist_add(lines,
		    "files that the host replaces, and sockets it adds, are exposed");
	if (!nested_moves_masks(options))
		return;
	strlist_add(lines,
	    "masked and read-only files can be moved, removed or replaced");
}
