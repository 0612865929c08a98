#include "jbx-audit/sessions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"

bool
sessions_open(struct sessions *sessions)
{
	struct error error;
	autofree char *path = state_locate(&error);

	*sessions = (struct sessions){ 0 };
	if (path != NULL && access(path, F_OK) == -1 && errno == ENOENT)
		return false;
	if (!state_open(&sessions->state, false, &error) ||
	    !state_sessions(&sessions->state, &sessions->ids, &error))
		fatal_usage("%s", error.text);
	if (sessions->ids.count == 0) {
		state_close(&sessions->state);
		return false;
	}
	sessions->fd = openat(sessions->state.fd, SESSIONS_NAME,
	    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (sessions->fd == -1)
		fatal_usage("cannot open %s/" SESSIONS_NAME ": %s", path,
		    strerror(errno));
	return true;
}

bool
sessions_next(struct sessions *sessions, struct session_dir *dir)
{
	struct error error;

	while (sessions->next < sessions->ids.count) {
		if (session_dir_open(dir, &sessions->state,
			sessions->ids.items[sessions->next++], &error))
			return true;
		log_warn("%s", error.text);
		sessions->failed = true;
	}
	return false;
}

int
sessions_close(struct sessions *sessions)
{
	close(sessions->fd);
	strlist_free(&sessions->ids);
	state_close(&sessions->state);
	return sessions->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
