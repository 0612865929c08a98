#include "jbx-box/available.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/draft/trial.h"
#include "jbx-box/limits/limits.h"
#include "jbx-box/nested.h"
#include "jbx-box/verify/nested.h"

static const struct {
	const char *name;
	bool (*is_available)(struct error *error);
} features[] = {
	{ "draft", draft_available },
	{ "limits", limits_available },
	{ "nested", nested_available },
	{ "nested-write", moved_masks_hold },
	{ "secret", secrets_available },
};

int
available_main(int argc, char **argv)
{
	struct error error;
	bool available;
	size_t i = 0;

	while (argc == 2 && i < nitems(features) &&
	    strcmp(argv[1], features[i].name) != 0)
		i++;
	if (argc != 2 || i == nitems(features))
		fatal_usage("this role is for `jailbox doctor` to run");
	available = features[i].is_available(&error);
	if (!available)
		dprintf(STDOUT_FILENO, "%s\n", error.text);

	/* Exit handlers, such as a sanitizer's, may find no /proc by now. */
	_exit(available ? EXIT_SUCCESS : EXIT_FAILURE);
}
