#include "jbx-box/toolchains.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/files.h"

#define ADVICE_MAX 5

/* Where tools put a project's virtual environment. */
static const char *const environments[] = { ".venv", "venv", "env" };

static bool
takes_second_name(const char *path, const char *name, const char *named)
{
	return host_path_within(path, name) && !host_path_within(named, name);
}

const char *
toolchain_objection(const struct box_plan *plan, const char *path)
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

	/* The host's /run is full of ways to the host. */
	if (host_path_within(path, "/run") ||
	    takes_second_name(path, BOX_WORKSPACE, plan->view.project) ||
	    takes_second_name(path, BOX_HOME, plan->view.home))
		return "the box has its own of that";
	if (host_path_within(plan->view.home, path) ||
	    host_path_within(BOX_HOME, path))
		return "the box has its own of that; name a part of it";
	return view_objection(path);
}

void
toolchains_find(struct box_plan *plan)
{
	const struct strlist *asked = &plan->options->read_only;

	for (size_t i = 0; i < asked->count; i++) {
		autofree char *path = realpath(asked->items[i], NULL);
		const char *why = path == NULL ?
		    strerror(errno) :
		    toolchain_objection(plan, path);

		if (why != NULL)
			fatal("cannot add %s with --ro: %s", asked->items[i],
			    why);
		if (!strlist_has(&plan->toolchains, path))
			strlist_add(&plan->toolchains, path);
		view_share(&plan->view, path, false);
		view_add_links(&plan->view, asked->items[i]);
	}
	strlist_sort(&plan->toolchains);
}

/* The directory of a toolchain's programs, or NULL. The caller frees it. */
static char *
programs_of(const char *top)
{
	autofree char *bin = xasprintf("%s/bin/", top);

	if (access(bin, X_OK) == 0)
		return xasprintf("%s/bin", top);
	return strcmp(strrchr(top, '/'), "/bin") == 0 ? xstrdup(top) : NULL;
}

/* The directory that a program is in, or the one above if that is "bin". */
static char *
prefix_of(const char *program)
{
	char *prefix = xstrdup(program);
	char *name;

	*strrchr(prefix, '/') = '\0';
	if ((name = strrchr(prefix, '/')) != NULL && strcmp(name, "/bin") == 0)
		*name = '\0';
	return prefix;
}

/* Is any directory on the way to the absolute `path` in `top`? */
static bool
leads_through(const char *path, const char *top)
{
	for (const char *end = path; (end = strchr(end + 1, '/')) != NULL;) {
		autofree char *dir = xstrndup(path, (size_t)(end - path));
		autofree char *real = realpath(dir, NULL);

		if (real == NULL || host_path_within(real, top))
			return true;
	}
	return false;
}

/* What to give --ro for a link that leads to `real`, or NULL. */
static char *
path_to_add(const struct box_plan *plan, const char *link, const char *real)
{
	autofree char *prefix = prefix_of(real);
	char target[PATH_MAX] = "";

	if (toolchain_objection(plan, prefix) != NULL ||
	    host_path_within(plan->state.path, prefix))
		return toolchain_objection(plan, real) == NULL ? xstrdup(real) :
								 NULL;

	/*
	 * The box needs the prefix under the name that the link uses, but not
	 * under one that a box could have chosen, or could point elsewhere.
	 */
	if (readlink(link, target, sizeof(target) - 1) > 0 &&
	    target[0] == '/' && !leads_through(target, plan->project.path)) {
		autofree char *named = prefix_of(target);
		autofree char *resolved = realpath(named, NULL);

		if (resolved != NULL && strcmp(resolved, prefix) == 0)
			return xstrdup(named);
	}
	return xstrdup(prefix);
}

static void
advise(const struct box_plan *plan, const char *link, const char *real,
    struct strlist *advised)
{
	autofree char *path = path_to_add(plan, link, real);

	if (plan->options->quiet || path == NULL || strlist_has(advised, path))
		return;
	if (advised->count < ADVICE_MAX)
		log_warn("%s leads out of the box; to use it, add --ro %s",
		    project_path(link), path);
	strlist_add(advised, path);
}

static void
follow_programs(struct box_plan *plan, const char *top, struct strlist *advised)
{
	autofree char *bin = programs_of(top);
	struct strlist names = { 0 };

	if (bin == NULL || !list_names(AT_FDCWD, bin, &names))
		return;
	for (size_t i = 0; i < names.count; i++) {
		autofree char *link = xasprintf("%s/%s", bin, names.items[i]);
		autofree char *real = NULL;
		char first;

		if (readlink(link, &first, 1) == -1 ||
		    (real = realpath(link, NULL)) == NULL)
			continue;
		if (view_shows(&plan->view, real))
			view_add_links(&plan->view, link);
		else
			advise(plan, link, real, advised);
	}
	strlist_free(&names);
}

/* A box may have made these links, so they earn nothing but advice. */
static void
check_environment(
    const struct box_plan *plan, const char *name, struct strlist *advised)
{
	autofree char *python =
	    xasprintf("%s/%s/bin/python", plan->project.path, name);
	autofree char *python3 = xasprintf("%s3", python);
	autofree char *real = realpath(python, NULL);
	char first = '\0';

	/* One of the two names the interpreter, and the other its sibling. */
	if (real != NULL && !view_shows(&plan->view, real) &&
	    strncmp(strrchr(real, '/'), "/py", strlen("/py")) == 0 &&
	    access(real, X_OK) == 0 && readlink(python, &first, 1) == 1)
		advise(plan, first == '/' ? python : python3, real, advised);
}

void
toolchains_follow_links(struct box_plan *plan)
{
	struct strlist advised = { 0 };

	if (plan->options->sharing != SHARE_TOOLS_ONLY)
		for (size_t i = 0; i < nitems(environments); i++)
			check_environment(plan, environments[i], &advised);
	for (size_t i = 0; i < plan->toolchains.count; i++)
		follow_programs(plan, plan->toolchains.items[i], &advised);
	if (advised.count > ADVICE_MAX)
		log_warn("more programs lead to %zu other paths out of the box",
		    advised.count - ADVICE_MAX);
	strlist_free(&advised);
}

static void
add_directory(struct strlist *directories, const char *path)
{
	if (path != NULL && strchr(path, ':') == NULL &&
	    !strlist_has(directories, path))
		strlist_add(directories, path);
}

/* The user's own PATH knows which version nvm or pyenv has chosen. */
void
toolchains_put_path(struct buf *path, const struct box_plan *plan)
{
	const struct strlist *tops = &plan->toolchains;
	const char *users = getenv("PATH");
	autofree char *entries = xstrdup(users != NULL ? users : "");
	struct strlist directories = { 0 };

	for (char *rest = entries; rest != NULL && tops->count > 0;) {
		const char *entry = strsep(&rest, ":");
		autofree char *real =
		    entry[0] == '/' ? realpath(entry, NULL) : NULL;

		for (size_t i = 0; real != NULL && i < tops->count; i++)
			if (host_path_within(real, tops->items[i]))
				add_directory(&directories, real);
	}
	for (size_t i = 0; i < tops->count; i++) {
		autofree char *bin = programs_of(tops->items[i]);

		add_directory(&directories, bin);
	}
	for (size_t i = 0; i < directories.count; i++)
		buf_printf(path, "%s:", directories.items[i]);
	strlist_free(&directories);
}
