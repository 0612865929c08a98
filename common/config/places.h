/*
 * Where the user's configuration is, and the ways in which a project could
 * reach it. No agent may change what is in these places.
 */
#ifndef COMMON_CONFIG_PLACES_H
#define COMMON_CONFIG_PLACES_H

#include "common/base/strmap.h"
#include "common/policy/policy.h"

#define CONFIG_FILE_NAME "config"

/*
 * Add to `trail` the real path of each link that the absolute `path` leads
 * through, and then of where it ends, which need not exist. Returns that end.
 */
const char *path_trail(struct strlist *trail, const char *path);

/* Is any path of that trail in `top`, a real path? */
bool path_leads_through(const char *path, const char *top);

/* Add each directory that a later command on `project` may take settings from.
 */
void config_directories(const char *project, struct strlist *directories);

/*
 * Add the clean paths from the root of `project`, a real path, at which a write
 * would change the configuration or an agent file. "." is the whole project.
 */
void config_places(const char *project, struct strlist *paths);

/* Have the policy of `project` refuse each write to them. */
must_check bool config_protect(
    struct policy *policy, const char *project, struct error *error);

#endif
