#include "common/config/places.h"

#include <sys/stat.h>

#include <dirent.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/config/lines.h"
#include "common/policy/path.h"
#include "common/state/state.h"

#define LINKS_MAX 40 /* as in the kernel */

const char *
path_trail(struct strlist *trail, const char *path)
{
	autobuf struct buf real = { 0 };
	autofree char *whole = xstrdup(path);
	size_t links = 0;

	for (char *rest = whole; rest != NULL;) {
		const char *name = strsep(&rest, "/");
		const size_t parent = real.len;
		char target[PATH_MAX] = "";

		if (strcmp(name, "..") == 0) {
			while (real.len > 0 && real.data[--real.len] != '/')
				continue;
		} else if (name[0] != '\0' && strcmp(name, ".") != 0) {
			buf_printf(&real, "/%s", name);
			if (readlink(buf_cstr(&real), target, PATH_MAX - 1) <=
				0 ||
			    ++links > LINKS_MAX)
				continue;
			strlist_add(trail, buf_cstr(&real));
			real.len = target[0] == '/' ? 0 : parent;
			rest = xasprintf(
			    "%s/%s", target, rest != NULL ? rest : "");
			free(whole);
			whole = rest;
		}
	}
	strlist_add(trail, real.len > 0 ? buf_cstr(&real) : "/");
	return trail->items[trail->count - 1];
}

bool
path_leads_through(const char *path, const char *top)
{
	struct strlist trail = { 0 };
	bool found = false;

	path_trail(&trail, path);
	for (size_t i = 0; i < trail.count; i++)
		found |= path_within(trail.items[i], top);
	strlist_free(&trail);
	return found;
}

/* The directory, and each thing in it or in its agents/ that may be a link. */
static void
add_directory(struct strlist *trail, const char *directory, int depth)
{
	DIR *dir = depth > 0 ? opendir(directory) : NULL;

	path_trail(trail, directory);
	if (dir == NULL)
		return;
	for (const struct dirent *entry; (entry = readdir(dir)) != NULL;) {
		autofree char *path =
		    xasprintf("%s/%s", directory, entry->d_name);

		if (entry->d_name[0] != '.')
			add_directory(trail, path, depth - 1);
	}
	closedir(dir);
}

static void
add_home(struct strlist *directories, const char *home)
{
	autofree char *directory = xasprintf("%s/.config/jailbox", home);

	strlist_add(directories, directory);
}

void
config_directories(const char *project, struct strlist *directories)
{
	autofree char *directory = config_directory();
	const char *home = home_directory();
	const struct passwd *owner;
	struct stat st;

	/* The next command may lack XDG_CONFIG_HOME, or may not be root's. */
	if (directory != NULL)
		strlist_add(directories, directory);
	if (home != NULL)
		add_home(directories, home);
	if (stat(project, &st) == 0 && st.st_uid != geteuid() &&
	    (owner = getpwuid(st.st_uid)) != NULL)
		add_home(directories, owner->pw_dir);
}

void
config_places(const char *project, struct strlist *paths)
{
	struct strlist directories = { 0 }, trail = { 0 };

	config_directories(project, &directories);
	for (size_t i = 0; i < directories.count; i++)
		add_directory(&trail, directories.items[i], 2);
	strlist_free(&directories);
	for (size_t i = 0; i < trail.count; i++) {
		const char *place = trail.items[i];

		if (path_within(place, project) && strcmp(place, project) != 0)
			strlist_add(paths, place + strlen(project) + 1);
		else if (path_within(project, place))
			strlist_add(paths, ".");
	}
	strlist_free(&trail);
}

bool
config_protect(struct policy *policy, const char *project, struct error *error)
{
	struct strlist paths = { 0 };
	bool good = true;

	config_places(project, &paths);
	for (size_t i = 0; good && i < paths.count; i++)
		good = policy_add(policy, RULE_CONFIG, paths.items[i], error);
	strlist_free(&paths);
	return good;
}
