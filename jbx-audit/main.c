/* jbx-audit: check, read and tidy the logs of sessions. See jbx-audit(1). */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/buf.h"
#include "common/base/cli.h"
#include "common/base/log.h"
#include "jbx-audit/commands.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *help;
} commands[] = {
	{ "list", audit_list, "list the sessions" },
	{ "show", audit_show, "show what happened in a session" },
	{ "diff", audit_diff, "print a session's net change as a patch" },
	{ "verify", audit_verify, "check a log, an attestation or both" },
	{ "attest", audit_attest, "check and print a session's attestation" },
	{ "export", audit_export, "write a session's record to one file" },
	{ "key", audit_key, "print your public key" },
	{ "prune", audit_prune, "delete old sessions" },
};

static _Noreturn void
no_command(int argc, char **argv)
{
	static const struct flag flags[] = { { NULL } };
	static struct buf usage;
	struct cli cli = { NULL, flags, argc, argv };

	buf_add_str(&usage,
	    "usage: jbx-audit COMMAND [flags] [SESSION|FILE]\n\ncommands:\n");
	for (size_t i = 0; i < nitems(commands); i++)
		buf_printf(
		    &usage, "  %-24s %s\n", commands[i].name, commands[i].help);
	buf_add_str(&usage,
	    "\nSESSION is an id or the start of one, by default the latest that the\n"
	    "command can answer for. Inside a project, only its own sessions count.\n"
	    "Each command has a --help of its own.");
	cli.usage = buf_cstr(&usage);
	if (cli_next(&cli) == CLI_END)
		fatal_usage(
		    "name a command, such as list, show or verify; --help lists them");
	fatal_usage("unknown command %s; --help lists the commands", cli.value);
}

int
main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < nitems(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0) {
			const int status = commands[i].run(argc - 1, argv + 1);

			/* Not EXIT_FAILURE, which would say "altered". */
			if (fflush(stdout) == EOF || ferror(stdout))
				fatal_usage(
				    "cannot write to standard output: %s",
				    strerror(errno));
			return status;
		}
	}
	no_command(argc, argv);
}
