#include "jbx-box/run/private.h"

#include <stdlib.h>
#include <string.h>

#include "common/policy/policy.h"
#include "common/spawn/launch.h"
#include "jbx-box/run/managers.h"

/* From the home. Many programs, and the user, keep their own things here. */
static const char *const common_directories[] = { ".", ".cache", ".config",
	".local", ".local/bin", ".local/lib", ".local/share", ".local/state",
	"bin" };

/* Has any part of it a name that a project would hide as a secret's? */
static bool
has_secret_name(const char *path)
{
	static struct policy *policy;
	autofree char *copy = xstrdup(path + 1);

	if (policy == NULL)
		policy = policy_new();
	for (char *rest = copy; is_given(rest);) {
		const enum reason reason =
		    policy_hides_name(policy, strsep(&rest, "/"));

		if (reason != REASON_NONE && reason != REASON_DEPENDENCIES)
			return true;
	}
	return false;
}

const char *
private_objection(const struct box_plan *plan, const char *path)
{
	const char *home = plan->users_home;

	for (size_t i = 0; i < nitems(common_directories); i++) {
		autofree char *dir = users_path(common_directories[i], NULL);
		autofree char *real = realpath(dir, NULL);

		if (real != NULL && host_path_within(real, path))
			return "it leads to a directory that many programs use";
	}
	if (home != NULL && host_path_within(path, home))
		path += strlen(home);
	return path[0] != '\0' && has_secret_name(path) ?
	    "it has the name of a key, a credential or a database, or leads to one" :
	    NULL;
}
