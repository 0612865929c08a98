#include "jbx-box/available.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
	if (available)
		return EXIT_SUCCESS;
	puts(error.text);
	return EXIT_FAILURE;
}
