#include "jbx-box/view.h"

#include <sys/socket.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"

#define LINKS_MAX 40 /* in one path, as for the kernel */

/* For when the project itself is at BOX_HOME. */
#define SPARE_HOME BOX_PRIVATE "/home"

const char *const view_system_paths[] = { "/usr", "/bin", "/sbin", "/lib",
	"/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store", NULL };

/* The box has its own of these, with all that is in them... */
static const char *const own_trees[] = { "/dev", "/proc", "/sys", BOX_PRIVATE,
	BOX_RUNTIME };

/* ...and of these, in which the host's files can be put. */
static const char *const own_directories[] = { "/etc", "/run", "/tmp",
	"/var/tmp" };

static bool
overlap(const char *a, const char *b)
{
	return host_path_within(a, b) || host_path_within(b, a);
}

const char *
view_objection(const char *path)
{
	for (size_t i = 0; i < nitems(own_trees); i++)
		if (host_path_within(path, own_trees[i]))
			return "the box has its own of that";
	for (size_t i = 0; i < nitems(own_directories); i++)
		if (host_path_within(own_directories[i], path))
			return "the box has its own of that; name a part of it";
	return NULL;
}

bool
view_holds_system(const char *path)
{
	/* /bin and its like are usually links to the same names in /usr. */
	const char *short_name =
	    host_path_within(path, "/usr") ? path + strlen("/usr") : path;

	for (const char *const *top = view_system_paths; *top != NULL; top++)
		if (host_path_within(*top, short_name))
			return true;
	return false;
}

/* A colon or a newline would end the home's field in /etc/passwd. */
static bool
can_be_home(const struct view *view, const char *path)
{
	return view_objection(path) == NULL && !view_holds_system(path) &&
	    !host_path_within(path, view->project) &&
	    strpbrk(path, ":\n") == NULL &&
	    (host_path_within(path, BOX_HOME) || !overlap(path, BOX_HOME));
}

static void
place_home(struct view *view, const char *name)
{
	autofree char *real =
	    name != NULL && name[0] == '/' ? realpath(name, NULL) : NULL;

	/* Kept homes name BOX_HOME, so a project below it must not take it. */
	const bool project_below = host_path_within(view->project, BOX_HOME) &&
	    strcmp(view->project, BOX_HOME) != 0;

	if (real == NULL || !can_be_home(view, real) ||
	    (project_below && !host_path_within(real, BOX_HOME))) {
		name = can_be_home(view, BOX_HOME) ? BOX_HOME : SPARE_HOME;
		view->home = xstrdup(name);
	} else {
		view->home = xstrdup(real);
		if (strpbrk(name, ":\n") != NULL || strstr(name, "/..") != NULL)
			name = real;
		view_add_links(view, name);
	}
	view->home_name = xstrdup(name);
}

void
view_make(struct view *view, const char *project, const char *home)
{
	*view = (struct view){ xstrdup(
	    view_objection(project) == NULL ? project : BOX_WORKSPACE) };
	place_home(view, home);
}

void
view_share(struct view *view, const char *path, bool writable)
{
	struct strlist *list = writable ? &view->writable : &view->read_only;

	if (!strlist_has(list, path))
		strlist_add(list, path);
}

/* Would a link at `path` take the place of a directory that the box needs? */
static bool
is_needed(const char *path)
{
	return view_objection(path) != NULL ||
	    (host_path_within(BOX_HOME, path) && strcmp(path, BOX_HOME) != 0);
}

static void
add_link(struct view *view, const char *path, const char *target)
{
	if (!strlist_has(&view->links, path)) {
		strlist_add(&view->links, path);
		strlist_add(&view->link_targets, target);
	}
}

/*
 * Follow the first link in the absolute path `name`. Returns the path that is
 * then left to resolve, or NULL if there is no link.
 */
static char *
follow_first_link(struct view *view, const char *name)
{
	autobuf struct buf path = { 0 };
	bool passed_link = false;

	while (*(name += strspn(name, "/")) != '\0') {
		const size_t parent = path.len, len = strcspn(name, "/");
		char target[PATH_MAX] = "";

		if (len == 2 && strncmp(name, "..", len) == 0)
			while (path.len > 0 && path.data[--path.len] != '/')
				continue;
		else if (len != 1 || name[0] != '.')
			buf_printf(&path, "/%.*s", (int)len, name);
		name += len;
		if (!passed_link &&
		    readlink(buf_cstr(&path), target, sizeof(target) - 1) == -1)
			continue;

		/* If /home is a link, the box gets one at /home/NAME. */
		if (is_needed(buf_cstr(&path))) {
			passed_link = true;
			continue;
		}
		if (passed_link && realpath(buf_cstr(&path), target) == NULL)
			return NULL;
		add_link(view, buf_cstr(&path), target);
		return xasprintf("%.*s/%s%s",
		    target[0] == '/' ? 0 : (int)parent, buf_cstr(&path), target,
		    name);
	}
	return NULL;
}

void
view_add_links(struct view *view, const char *name)
{
	autofree char *here = name[0] == '/' ? NULL : getcwd(NULL, 0);
	char *rest = xasprintf("%s/%s", here != NULL ? here : "", name);

	for (int links = 0; rest != NULL && links < LINKS_MAX; links++) {
		autofree char *followed = rest;

		rest = follow_first_link(view, followed);
	}
	free(rest);
}

static bool
any(const struct strlist *tops, const char *path,
    bool (*related)(const char *path, const char *top))
{
	for (size_t i = 0; i < tops->count; i++)
		if (related(path, tops->items[i]))
			return true;
	return false;
}

bool
view_shows(const struct view *view, const char *path)
{
	if (host_path_within(path, view->project) ||
	    any(&view->read_only, path, host_path_within) ||
	    any(&view->writable, path, host_path_within))
		return true;
	for (const char *const *top = view_system_paths; *top != NULL; top++)
		if (host_path_within(path, *top))
			return !host_path_within(path, view->home);
	return false;
}

void
view_second_names(const struct view *view, struct strlist *pairs)
{
	const char *const names[][2] = { { BOX_WORKSPACE, view->project },
		{ BOX_HOME, view->home } };

	for (size_t i = 0; i < nitems(names); i++) {
		const char *name = names[i][0];

		if (overlap(name, view->project) || overlap(name, view->home) ||
		    any(&view->read_only, name, overlap) ||
		    any(&view->writable, name, overlap) ||
		    any(&view->links, name, overlap))
			continue;
		strlist_add(pairs, name);
		strlist_add(pairs, names[i][1]);
	}
}

void
view_await_second_names(void)
{
	char done;

	if (shutdown(SECOND_NAMES_FD, SHUT_WR) == -1)
		fatal_usage("this role is for the first process of a box");

	/* A builder that has failed has said why. */
	if (read(SECOND_NAMES_FD, &done, 1) != 1)
		_exit(EXIT_FAILURE);
	close(SECOND_NAMES_FD);
}

void
view_free(struct view *view)
{
	free(view->project);
	free(view->home);
	free(view->home_name);
	strlist_free(&view->read_only);
	strlist_free(&view->writable);
	strlist_free(&view->links);
	strlist_free(&view->link_targets);
}
