/* Opening, listing and emptying directories. These set errno on failure. */
#ifndef COMMON_BASE_DIRECTORY_H
#define COMMON_BASE_DIRECTORY_H

#include "common/base/strmap.h"

/* For reading, and never through a link in the last place. */
int open_directory(int at, const char *path);

/* Add the names in a directory, but for "." and "..", and sort them. */
must_check bool list_names(int at, const char *path, struct strlist *names);

/*
 * Remove all that is in `top`, whatever its depth and modes. No link is
 * followed, so a box may have written it, but none may be writing it now.
 */
must_check bool empty_directory(int top);

/*
 * The way to the real path `dir` from the top of the git work tree that it is
 * in, ending in "/"; or "" if it is the top, or in none. The caller frees it.
 */
char *work_tree_prefix(const char *dir);

#endif
