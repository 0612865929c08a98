#include "jbx-monitor/strays.h"

#include <sys/stat.h>

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/policy/path.h"
#include "common/state/rendezvous.h"

#define MARKS "writing"

static char *
mark_name(const char *project, const char *session)
{
	return xasprintf(MARKS "/%s.%s", project_key(project).text, session);
}

void
strays_mark(const struct state *state, const char *project, const char *session)
{
	autofree char *name = mark_name(project, session);
	int fd;

	mkdirat(state->fd, MARKS, 0700);
	fd = openat(
	    state->fd, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	cleanup_close(&fd);
}

void
strays_unmark(
    const struct state *state, const char *project, const char *session)
{
	autofree char *name = mark_name(project, session);

	unlinkat(state->fd, name, 0);
}

static bool
is_live(const struct state *state, const char *session)
{
	struct session_dir dir = { 0 };
	struct error error;
	const bool live = session_dir_open(&dir, state, session, &error) &&
	    session_dir_is_live(&dir);

	session_dir_close(&dir);
	return live;
}

static void
list_crashes(
    const struct state *state, const char *project, struct strlist *sessions)
{
	const struct project_key key = project_key(project);
	const size_t len = strlen(key.text);
	const int fd =
	    openat(state->fd, MARKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *marks = fd != -1 ? fdopendir(fd) : NULL;
	const struct dirent *mark;

	if (marks == NULL) {
		cleanup_close(&fd);
		return;
	}
	while ((mark = readdir(marks)) != NULL)
		if (strncmp(mark->d_name, key.text, len) == 0 &&
		    mark->d_name[len] == '.' &&
		    !is_live(state, mark->d_name + len + 1))
			strlist_add(sessions, mark->d_name + len + 1);
	closedir(marks);
}

bool
strays_possible(const struct state *state, const char *project)
{
	struct strlist crashes = { 0 };
	bool any;

	list_crashes(state, project, &crashes);
	any = crashes.count > 0;
	strlist_free(&crashes);
	return any;
}

void
strays_forget_crashes(
    const struct state *state, const char *project, const char *self)
{
	struct strlist crashes = { 0 };

	list_crashes(state, project, &crashes);
	for (size_t i = 0; i < crashes.count; i++)
		if (strcmp(crashes.items[i], self) != 0)
			strays_unmark(state, project, crashes.items[i]);
	strlist_free(&crashes);
}

bool
stray_is_abandoned(
    const struct state *state, const char *self, const char *path)
{
	autofree char *session = NULL;

	if (!path_is_temporary(path))
		return false;
	session = xstrdup(path_name(path) + strlen(TEMPORARY_PREFIX));
	session[strcspn(session, ".")] = '\0';
	return strcmp(session, self) == 0 || !is_live(state, session);
}
