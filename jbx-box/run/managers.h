/* Where the usual version managers and installers keep their toolchains. */
#ifndef JBX_BOX_RUN_MANAGERS_H
#define JBX_BOX_RUN_MANAGERS_H

#include "common/base/strmap.h"

struct manager {
	const char *name;
	const char *variable; /* names its root, if that is not a usual one */
	const char *roots;    /* the usual ones, with blanks between; or NULL */

	/* Globs from the root, of which all else stays outside the box. */
	const char *parts;
	const char *prefixes; /* each has a bin, and may have credentials */
	bool writes_root;     /* so the variable must not be set in the box */
};

extern const struct manager managers[]; /* ends with a NULL name */

/* Managers that are one program on PATH. Ends with NULL. */
extern const char *const manager_programs[];

/* From the home: settings that choose versions. Ends with NULL. */
extern const char *const manager_settings[];

/* The root that this user has, or NULL. The caller frees it. */
char *manager_root(const struct manager *manager);

/* Add the files in `prefix` that can hold a registry's credentials. */
void add_credential_files(struct strlist *paths, const char *prefix);

/* Add the paths that `pattern` matches in `dir`, the highest version first. */
void add_matches(struct strlist *paths, const char *dir, const char *pattern);

/*
 * Where the host has a path from the home, given the XDG variables and the
 * directories and variables in `pairs`, which may be NULL. The caller frees it.
 */
char *users_path(const char *path, const struct strlist *pairs);

#endif
