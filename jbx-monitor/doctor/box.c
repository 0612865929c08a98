/* Which flags of `jailbox box` this host supports. No session needs them. */
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-monitor/doctor/checks.h"

static const struct {
	const char *name;
	const char *feature; /* as jbx-box knows it */
	const char *flags;
} features[] = {
	{ "box-limits", "limits", "--memory, --cpus and --pids" },
	{ "box-nested", "nested", "--nested" },
	{ "box-nested-write", "nested-write", "--nested with --write" },
};

/* With our environment, in which systemd-run(1) finds the user's bus. */
static bool
is_available(const char *program, const char *feature, struct error *error)
{
	struct child child;
	const pid_t pid = launch_fork(&child, error);

	if (pid == 0) {
		execl(program, "jbx-box", "available", feature, NULL);
		launch_fail("run jbx-box");
	}
	return pid != -1 && child_verdict(&child, error);
}

void
check_box(struct report *report)
{
	struct error error;
	autofree char *program = helper_path("jbx-box", &error);

	for (size_t i = 0; program != NULL && i < nitems(features); i++)
		if (is_available(program, features[i].feature, &error))
			report_add(report, features[i].name, GRADE_OK,
			    "a box can have %s", features[i].flags);
		else
			report_add(report, features[i].name, GRADE_NOTE,
			    "%s; for %s, add --vm", error.text,
			    features[i].flags);
}
