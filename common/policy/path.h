/*
 * Paths within a project, as text. A clean path is relative, with no empty,
 * "." or ".." name in it; the project's root is ".".
 */
#ifndef COMMON_POLICY_PATH_H
#define COMMON_POLICY_PATH_H

#include "common/base/buf.h"
#include "common/base/status.h"

/*
 * Clean what an agent or the buyer typed; "" is the root. An absolute path is
 * taken only if it is inside `root`, which may be NULL. Gives ST_OUTSIDE,
 * ST_BAD_PATH, or ST_OK and a string for the caller to free.
 */
must_check enum status path_clean(
    const char *path, const char *root, char **clean);
bool path_is_clean(const char *path);

/* Is clean `path` the same as clean `dir`, or under it? */
bool path_within(const char *path, const char *dir);

/* The last name of a clean path. */
const char *path_name(const char *path);

/* Do the two differ in nothing but Unicode normalisation? */
bool path_equivalent(const char *a, const char *b);

/*
 * The writer's temporary files have names of this form, with the session's id
 * between the two parts.
 */
#define TEMPORARY_PREFIX ".jailbox-"
#define TEMPORARY_SUFFIX ".tmp"
bool name_is_temporary(struct span name);
bool path_is_temporary(const char *path);

/* For the nth change of an intent, from 0. The caller frees it. */
char *temporary_name(const char *session, size_t n);

#endif
