/* Which flags of `jailbox box` this host supports. No session needs them. */
#include "common/spawn/spawn.h"
#include "jbx-monitor/doctor/checks.h"

static const struct {
	const char *name;
	const char *feature; /* as jbx-box knows it */
	const char *flags;
	bool in_vm; /* a virtual machine has it on any host */
} features[] = {
	{ "box-limits", "limits", "--memory, --cpus and --pids", true },
	{ "box-nested", "nested", "--nested", true },
	{ "box-nested-write", "nested-write", "--nested with --write", true },
	{ "box-draft", "draft", "--draft" },
	{ "box-secret", "secret", "--secret" },
};

void
check_box(struct report *report)
{
	struct error error;
	autofree char *program = helper_path("jbx-box", &error);

	for (size_t i = 0; program != NULL && i < nitems(features); i++)
		if (box_feature_available(features[i].feature, NULL, &error))
			report_add(report, features[i].name, GRADE_OK,
			    "a box can have %s", features[i].flags);
		else if (!features[i].in_vm)
			report_add(report, features[i].name, GRADE_NOTE, "%s",
			    error.text);
		else
			report_add(report, features[i].name, GRADE_NOTE,
			    "%s; for %s, add --vm", error.text,
			    features[i].flags);
}
