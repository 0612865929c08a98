/* Going through all the local sessions, oldest first. */
#ifndef JBX_AUDIT_SESSIONS_H
#define JBX_AUDIT_SESSIONS_H

#include "common/state/state.h"

struct sessions {
	struct state state;
	int fd; /* the directory that holds them */
	struct strlist ids;
	size_t next;
	bool failed;
};

/* False if there are none. Exits if the state directory cannot be used. */
must_check bool sessions_open(struct sessions *sessions);

/* Open the next, for the caller to close. Reports those that will not open. */
must_check bool sessions_next(
    struct sessions *sessions, struct session_dir *dir);

/* Returns the exit status. */
int sessions_close(struct sessions *sessions);

#endif
