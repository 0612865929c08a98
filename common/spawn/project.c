/* The directory that a session shares, and those that it must never be. */
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/policy/path.h"
#include "common/policy/spelling.h"
#include "common/spawn/launch.h"
#include "common/state/state.h"

static bool
check_place(const char *path, struct error *error)
{
	const char *home = getenv("HOME");
	autofree char *real_home = home != NULL ? realpath(home, NULL) : NULL;
	autofree char *state = NULL;

	if (strcmp(path, "/") == 0)
		return fail(error,
		    "will not share the whole file system; name a project's "
		    "directory");
	if (real_home != NULL && host_path_within(real_home, path))
		return fail(error,
		    "will not share %s: it %s your home directory; name a "
		    "project's directory",
		    path, strcmp(real_home, path) == 0 ? "is" : "contains");
	if ((state = state_locate(error)) == NULL)
		return false;
	if (host_path_within(state, path) || host_path_within(path, state))
		return fail(error,
		    "will not share %s: it overlaps the state directory %s, "
		    "which holds your key and logs; name another directory or "
		    "set XDG_STATE_HOME",
		    path, state);
	return true;
}

static bool
refuse(const char *dir, struct error *error)
{
	const int cause = errno;
	autobuf struct buf meant = { 0 };
	const char *fault = spelling_fault(dir, getenv("HOME"), &meant);

	if (cause != ENOENT || fault == NULL)
		return fail(error,
		    "cannot use %s as the project: %s; name a directory that "
		    "you can read",
		    dir, strerror(cause));
	return fail(error, "cannot use %s as the project: %s; write %s%s", dir,
	    fault, meant.len > 0 ? "it as " : "its whole path, from /",
	    buf_cstr(&meant));
}

/* After a link, ".." may lead elsewhere than its text says. */
static char *
absolute_name(const char *dir, const char *real)
{
	autofree char *cwd = get_current_dir_name();
	autofree char *whole =
	    xasprintf("%s/%s", dir[0] == '/' || cwd == NULL ? "" : cwd, dir);
	autofree char *clean = NULL;
	autofree char *named = NULL;
	autofree char *target = NULL;

	if (path_clean(whole, "/", &clean) == ST_OK) {
		named = xasprintf("/%s", clean);
		target = realpath(named, NULL);
	}
	return xstrdup(
	    target != NULL && strcmp(target, real) == 0 ? named : real);
}

static bool
open_checked(struct project *project, const char *dir, struct error *error)
{
	struct stat st;

	if ((project->path = realpath(dir, NULL)) == NULL ||
	    (project->fd = open(project->path,
		 O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) == -1 ||
	    fstat(project->fd, &st) == -1 ||
	    access(project->path, R_OK | X_OK) == -1)
		return refuse(dir, error);
	project->named = absolute_name(dir, project->path);
	project->uid = st.st_uid;
	project->gid = st.st_gid;
	return check_place(project->path, error);
}

bool
project_open(struct project *project, const char *dir, struct error *error)
{
	*project = (struct project){ .fd = -1 };
	if (reserve_standard_fds(error) && open_checked(project, dir, error))
		return true;
	project_close(project);
	return false;
}

void
project_close(struct project *project)
{
	free(project->path);
	free(project->named);
	cleanup_close(&project->fd);
	*project = (struct project){ .fd = -1 };
}

enum status
project_relative(const struct project *project, const char *path, char **clean)
{
	const enum status status =
	    path_clean(path, project != NULL ? project->path : NULL, clean);

	return status == ST_OUTSIDE && project != NULL ?
	    path_clean(path, project->named, clean) :
	    status;
}

char *
project_whereabouts(const struct project *project)
{
	char link[32], path[PATH_MAX];
	ssize_t len;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", project->fd);
	len = readlink(link, path, sizeof(path));
	return xstrndup(path, len > 0 ? (size_t)len : 0);
}
