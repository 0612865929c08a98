#include "jbx-box/available.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "jbx-box/limits/limits.h"
#include "jbx-box/nested.h"

int
available_main(int argc, char **argv)
{
	struct error error;

	if (argc != 2)
		fatal_usage("this role is for `jailbox doctor` to run");
	if (strcmp(argv[1], "limits") == 0 ? limits_available(&error) :
					     nested_available(&error))
		return EXIT_SUCCESS;
	puts(error.text);
	return EXIT_FAILURE;
}
