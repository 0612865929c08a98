#include "jbx-box/available.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/limits/limits.h"
#include "jbx-box/nested.h"
#include "jbx-box/verify/nested.h"

int
available_main(int argc, char **argv)
{
	struct error error;
	bool available;

	if (argc != 2)
		fatal_usage("this role is for `jailbox doctor` to run");
	if (strcmp(argv[1], "limits") == 0)
		available = limits_available(&error);
	else if (strcmp(argv[1], "nested") == 0)
		available = nested_available(&error);
	else
		available = moved_masks_hold(&error);
	if (!available)
		dprintf(STDOUT_FILENO, "%s\n", error.text);

	/* Exit handlers, such as a sanitizer's, may find no /proc by now. */
	_exit(available ? EXIT_SUCCESS : EXIT_FAILURE);
}
