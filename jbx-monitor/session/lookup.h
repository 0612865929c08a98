/* Asking the reader what is at a path. The monitor opens no project file. */
#ifndef JBX_MONITOR_SESSION_LOOKUP_H
#define JBX_MONITOR_SESSION_LOOKUP_H

#include "common/protocol/change.h"
#include "jbx-monitor/session/dispatch.h"

/* `found` is NULL if the path could not be looked at. */
typedef void lookup_handler(
    struct session *s, const char *path, const struct file_state *found);

/* Those that await their replies. All zeros is none. */
struct lookups {
	struct lookup *items;
	size_t count;
	size_t capacity;
};

message_handler lookup_on_inspected;

/* A file of up to `largest` bytes is hashed; a larger one has a zero hash. */
void lookup(struct session *s, const char *path, uint64_t largest,
    lookup_handler *handler);
void lookups_free(struct lookups *lookups);

#endif
