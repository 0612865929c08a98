/* False alarms that outlast the session: `always allow`, `always`, `forget`. */
#ifndef JBX_MONITOR_SESSION_REMEMBERED_H
#define JBX_MONITOR_SESSION_REMEMBERED_H

struct session;

/* Have those of earlier sessions trusted, and once there is a log, log them. */
void remembered_load(struct session *s);
void remembered_announce(struct session *s);

/* The buyer's commands. The paths are clean. */
void remembered_add(struct session *s, const char *path);
void remembered_list(struct session *s);
void remembered_forget(struct session *s, const char *path);

#endif
