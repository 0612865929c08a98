#include "common/base/directory.h"

#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

int
open_directory(int at, const char *path)
{
	return openat(
	    at, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

bool
list_names(int at, const char *path, struct strlist *names)
{
	const int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd != -1 ? xcheck(fdopendir(fd)) : NULL;
	const struct dirent *entry;
	bool whole;

	if (dir == NULL)
		return false;
	while (errno = 0, (entry = readdir(dir)) != NULL)
		if (strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			strlist_add(names, entry->d_name);
	whole = errno == 0;
	closedir(dir);
	strlist_sort(names);
	return whole;
}

/* Remove `name` if it is no directory, and otherwise make it accessible. */
static bool
unlink_or_unlock(int dir, const char *name, bool *gone)
{
	*gone = unlinkat(dir, name, 0) == 0;
	return *gone || (errno == EISDIR && fchmodat(dir, name, 0700, 0) == 0);
}

/*
 * Remove the directory `name` of `top`, moving its own directories up into
 * `top` under fresh names, so that no tree is too deep to remove.
 */
static bool
flatten(int top, const char *name)
{
	autoclose const int dir = open_directory(top, name);
	struct strlist names = { 0 };
	bool gone, good = dir != -1 && list_names(dir, ".", &names);

	for (size_t i = 0; good && i < names.count; i++) {
		autofree char *fresh = NULL;

		if (!(good = unlink_or_unlock(dir, names.items[i], &gone)) ||
		    gone)
			continue;
		fresh = xasprintf(
		    "%08x%08x", randombytes_random(), randombytes_random());
		good = renameat(dir, names.items[i], top, fresh) == 0;
	}
	strlist_free(&names);
	return good && unlinkat(top, name, AT_REMOVEDIR) == 0;
}

bool
empty_directory(int top)
{
	for (bool more = true; more;) {
		struct strlist names = { 0 };
		bool gone, good = list_names(top, ".", &names);

		for (size_t i = 0; good && i < names.count; i++)
			good = unlink_or_unlock(top, names.items[i], &gone) &&
			    (gone || flatten(top, names.items[i]));
		more = names.count > 0;
		strlist_free(&names);
		if (!good)
			return false;
	}
	return true;
}

char *
work_tree_prefix(const char *dir)
{
	for (const char *end = dir + strlen(dir); end != NULL;
	     end = memrchr(dir, '/', (size_t)(end - dir))) {
		autofree char *git =
		    xasprintf("%.*s/.git", (int)(end - dir), dir);
		struct stat st;

		if (stat(git, &st) == 0)
			return *end == '/' ? xasprintf("%s/", end + 1) :
					     xstrdup("");
	}
	return xstrdup("");
}
