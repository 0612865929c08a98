/*
 * The subcommands of `jailbox draft` that have files of their own, and what
 * they share. Each takes its name as argv[0], and returns the exit status.
 */
#ifndef JBX_MONITOR_DRAFT_COMMANDS_H
#define JBX_MONITOR_DRAFT_COMMANDS_H

#include "common/base/cli.h"
#include "jbx-monitor/draft/changeset.h"

int draft_diff(int argc, char **argv);
int draft_list(int argc, char **argv);

/*
 * Read [FLAG] [ID] [PATH...] into `request`, which borrows the command line and
 * `paths`. Returns whether the command's one flag was given.
 */
bool draft_operands(
    struct cli *cli, struct changeset_request *request, struct strlist *paths);

/* Report a failure, of the command or of its output, and give the status. */
int draft_exit(bool ok, bool complete, const struct error *error);

#endif
