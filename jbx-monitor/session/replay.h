/* Rebuilding a session's state from the entries of its log. */
#ifndef JBX_MONITOR_SESSION_REPLAY_H
#define JBX_MONITOR_SESSION_REPLAY_H

#include "jbx-monitor/session/session.h"

/* Load all of the log in s->dir. Fails if it is sealed or cannot be trusted. */
must_check bool replay_log(struct session *s, struct error *error);

#endif
