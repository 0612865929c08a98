/*
 * A writer that is killed can leave its temporary file in the project. Each
 * session that may write is marked in the state directory until it ends, so
 * that the next one knows to sweep, even if it is read-only.
 */
#ifndef JBX_MONITOR_STRAYS_H
#define JBX_MONITOR_STRAYS_H

#include "common/state/state.h"

/* Best effort: a session that may write sweeps whatever the marks say. */
void strays_mark(
    const struct state *state, const char *project, const char *session);
void strays_unmark(
    const struct state *state, const char *project, const char *session);

/* Did a session that could write to the project crash? */
bool strays_possible(const struct state *state, const char *project);

/* The project has been swept: drop the marks of dead sessions but `self`. */
void strays_forget_crashes(
    const struct state *state, const char *project, const char *self);

/* Is `path` a temporary file that no live session but `self` can be using? */
bool stray_is_abandoned(
    const struct state *state, const char *self, const char *path);

#endif
