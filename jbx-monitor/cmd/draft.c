/* jailbox draft: what a box has left in a draft. See jailbox-draft(1). */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/draft/commands.h"
#include "jbx-monitor/draft/review.h"

bool
draft_operands(
    struct cli *cli, struct changeset_request *request, struct strlist *paths)
{
	struct state state;
	struct error error;
	bool flagged = false;

	if (!state_open(&state, true, &error))
		fatal("%s", error.text);
	for (int flag; (flag = cli_next(cli)) != CLI_END;) {
		if (flag != CLI_OPERAND)
			flagged = true;
		else if (cli->value[0] == '\0')
			fatal_usage(
			    "an empty operand names neither a draft nor a path");
		else if (request->id == NULL && paths->count == 0 &&
		    !cli->flags_ended && names_draft(&state, cli->value))
			request->id = cli->value;
		else
			strlist_add(paths, cli->value);
	}
	state_close(&state);
	request->paths = paths;
	return flagged;
}

int
draft_exit(bool ok, bool complete, const struct error *error)
{
	if (fflush(stdout) == EOF || ferror(stdout)) {
		complete = false;
		if (errno != EPIPE)
			log_warn(
			    "cannot write the output: %s", strerror(errno));
	}
	if (!ok)
		log_warn("%s", error->text);
	return ok && complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int
draft_apply(int argc, char **argv)
{
	static const struct flag flags[] = {
		{ "overwrite", NULL,
		    "under the PATHs, replace what you have changed too; undo brings it back" },
		{ NULL },
	};
	struct cli cli = {
		"usage: jailbox draft apply [--overwrite] [ID] [PATH...]\n\n"
		"Apply all that needs no answer of its own, and name the rest. Naming a path is\n"
		"no answer: only `jailbox draft review` gives one. Exits with 1 if anything but\n"
		"ignored files is left.",
		flags, argc, argv
	};
	struct changeset_request request = { CHANGESET_APPLY,
		.logs_refusals = true };
	struct strlist paths = { 0 };
	struct changeset set;
	struct error error;
	size_t left = 0;
	bool ok;

	request.overwrite = draft_operands(&cli, &request, &paths);
	if (request.overwrite && paths.count == 0)
		fatal_usage(
		    "--overwrite needs a PATH; `.` is all of this directory");
	if ((ok = changeset_open(&set, &request, &error) &&
		    changeset_read(&set, true, &error))) {
		changeset_take_ready(&set);
		ok = changeset_apply(&set, stdout, &error);
	}
	for (enum item_class class = 0; class < ITEM_IGNORED; class ++)
		left += changeset_left(&set, class);
	left += paths.count == 0 && commits_remain(&set.commits);
	changeset_close(&set);
	strlist_free(&paths);
	return draft_exit(ok, left == 0, &error);
}

static void
name_lost_commits(struct draft *draft)
{
	struct commits commits;
	struct project project;
	struct error error;

	if (!draft_load(draft, &error))
		return;
	if (!project_open(&project, draft->project, &error)) {
		if (draft_has_git_state(draft, "objects"))
			print_line("Any commits go with the draft, unread.");
		return;
	}
	commits_start(&commits, draft, &project, COMMITS_SECONDS_BRIEF);
	commits_check(&commits, NULL, true);
	if (commits.touched || commits.error.text[0] == '\0')
		commits_print(stdout, &commits, COMMITS_LOST);
	commits_close(&commits);
	project_close(&project);
}

/* It depends on neither the record nor the project, so that it always works. */
static int
draft_drop(int argc, char **argv)
{
	struct cli cli = {
		"usage: jailbox draft drop [ID]\n\n"
		"Remove a draft, with all that it holds. This cannot be undone.",
		(const struct flag[]){ { NULL } }, argc, argv
	};
	autodraft struct draft draft = { 0 };
	const char *id = NULL;
	struct state state;
	struct error error;
	bool ok;

	while (cli_next(&cli) != CLI_END) {
		if (id != NULL)
			fatal_usage("drop takes one ID, and no path");
		id = cli.value;
	}
	if (!state_open(&state, true, &error))
		fatal("%s", error.text);
	ok = changeset_find(&draft, &state, id, &error) &&
	    draft_lock(&draft, &error);
	if (ok)
		name_lost_commits(&draft);
	if (ok && (ok = draft_remove(&draft, &error)))
		print_line("Dropped draft %s.", draft.id);
	state_close(&state);
	return draft_exit(ok, true, &error);
}

/* Each takes its own name as argv[0]. */
static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} subcommands[] = {
	{ "apply", draft_apply },
	{ "diff", draft_diff },
	{ "drop", draft_drop },
	{ "finish", cmd_draft_finish },
	{ "list", draft_list },
	{ "review", cmd_draft_review },
};

static const char usage[] =
    "usage: jailbox draft COMMAND [ID] ...\n\n"
    "See, apply or drop what `jailbox box --draft` has changed. ID is by default\n"
    "the latest draft of the project that holds the current directory.\n\n"
    "commands:\n"
    "  list     name the drafts of all projects\n"
    "  diff     print the changes as a patch, or a line each with --stat\n"
    "  review   take or leave each change, and apply those taken\n"
    "  apply    apply all that needs no answer, and name the rest\n"
    "  drop     remove a draft\n"
    "  finish   sum up a draft and offer what to do, as its box does at the end";

int
cmd_draft(int argc, char **argv)
{
	struct cli cli = { usage, (const struct flag[]){ { NULL } }, argc,
		argv };

	for (size_t i = 0; argc > 1 && i < nitems(subcommands); i++)
		if (strcmp(argv[1], subcommands[i].name) == 0)
			return subcommands[i].run(argc - 1, argv + 1);
	if (cli_next(&cli) != CLI_END)
		fatal_usage(
		    "there is no `jailbox draft %s`; see `jailbox draft --help`",
		    cli.value);
	fatal_usage(
	    "name one of list, diff, review, apply and drop; see `jailbox draft --help`");
}
