/*
 * The false alarms that the console's `always allow` has remembered for one
 * project. See jailbox-console(7), FILES.
 */
#ifndef COMMON_STATE_ALLOWED_H
#define COMMON_STATE_ALLOWED_H

#include "common/state/state.h"

#define LIMIT_ALLOWED 256

/* All zeros is empty. */
struct allowed {
	struct strlist paths;
	struct digest contents[LIMIT_ALLOWED]; /* one for each path */
};

/* A file that is missing gives an empty list; so does one that fails. */
must_check bool allowed_load(struct allowed *allowed, const struct state *state,
    const char *project, struct error *error);

/* Store `content` in place of what `path` had or, if it is NULL, nothing. */
must_check bool allowed_store(const struct state *state, const char *project,
    const char *path, const struct digest *content, struct error *error);

/* The parser of allowed_load(). */
must_check bool allowed_parse(struct allowed *allowed, struct span file);
void allowed_free(struct allowed *allowed);

#endif
