/* jbx-audit key. */
#include <stdio.h>
#include <stdlib.h>

#include "common/audit/keys.h"
#include "common/base/cli.h"
#include "common/base/log.h"
#include "jbx-audit/commands.h"

int
audit_key(int argc, char **argv)
{
	static const struct flag flags[] = { { NULL } };
	struct cli cli = {
		"usage: jbx-audit key\n\n"
		"Print your public key, with which others can verify your sessions.",
		flags, argc, argv
	};
	struct public_key key;
	struct state state;
	struct error error;

	if (cli_next(&cli) != CLI_END)
		fatal_usage("key takes no operand");
	if (!state_open(&state, true, &error) ||
	    !identity_public(&state, true, &key, &error))
		fatal_usage("%s", error.text);
	puts(key_format(&key).text);
	state_close(&state);
	return EXIT_SUCCESS;
}
