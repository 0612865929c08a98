/* Asking jbx-box whether this host supports one of its features. */
#include <fcntl.h>
#include <unistd.h>

#include "common/spawn/launch.h"

bool
box_feature_available(
    const char *feature, const struct project *project, struct error *error)
{
	const char *const argv[] = { "jbx-box", "available", feature, NULL };
	autofree char *path = helper_path("jbx-box", error);
	struct child child;
	const pid_t pid = path != NULL ? launch_fork(&child, error) : -1;

	if (pid == 0) {
		const int program = open(path, O_PATH | O_CLOEXEC);

		/* The environment leads to the user's bus and state directory.
		 */
		launch_become_owner(project);
		fexecve(program, (char **)argv,
		    project == NULL ? environ : (char *[]){ NULL });
		launch_fail("run jbx-box");
	}
	return pid != -1 && child_verdict(&child, error);
}
