/* jailbox undo: put back what a session changed. See jailbox-undo(1). */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "common/policy/path.h"
#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/undo/restore.h"

enum {
	FLAG_DRY_RUN,
	FLAG_GVISOR,
	FLAG_PROJECT
};

static const struct flag flags[] = {
	[FLAG_DRY_RUN] = { "dry-run", NULL,
	    "say what would happen, and change nothing" },
	[FLAG_GVISOR] = { "gvisor", NULL, "run the writer under gVisor too" },
	[FLAG_PROJECT] = { "project", "DIR",
	    "where the project of SESSION is, if it has moved" },
	{ NULL },
};

static const char usage[] =
    "usage: jailbox undo [flags] [SESSION] [PATH...]\n\n"
    "Put back what a session changed, or only what it changed under the PATHs.\n"
    "SESSION is by default the latest that changed them, in the current project\n"
    "if there is one. Whatever you have changed since is left alone and named.";

struct undo {
	bool gvisor;
	char *project; /* from the flag */
	struct state state;
	struct target target;
	struct worker worker;
	struct undo_steps steps;
	struct undo_report report;
};

/* A dry run gets the reader, which could not write if it wanted to. */
static bool
start_worker(struct undo *undo, struct error *error)
{
	const char *path = undo->target.logged.project;
	struct child *child = &undo->worker.child;
	struct project project;
	bool spawned;

	if (access(path, F_OK) == -1 && errno == ENOENT)
		return fail(error,
		    "%s is gone; if it has moved, say where to: jailbox undo --project DIR %s",
		    path, undo->target.dir.id);
	if (!project_open(&project, path, error))
		return false;
	undo->worker.largest = store_largest(undo->target.store);
	spawned = spawn_worker(child, &project,
	    undo->report.dry_run ? ROLE_READER : ROLE_WRITER, undo->gvisor,
	    error);
	project_close(&project);
	if (spawned && child_await(child, error))
		return true;
	if (spawned)
		child_stop(child);
	return false;
}

/* A script relies on the default; a person may be in the wrong directory. */
static bool
confirm(const struct undo *undo, struct error *error)
{
	char answer[16] = "";

	if (!undo->target.guessed || undo->report.dry_run ||
	    !isatty(STDIN_FILENO))
		return true;
	log_warn("the latest change is in %s, and you are not in that project",
	    undo->target.logged.project);
	fprintf(stderr, "Undo session %s there? [y/N] ", undo->target.dir.id);
	if (fgets(answer, sizeof(answer), stdin) == NULL)
		fputc('\n', stderr);
	answer[strcspn(answer, "\r\n")] = '\0';
	return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ||
	    fail(error,
		"nothing was undone; `jbx-audit list` shows the sessions");
}

static void
announce(const struct undo *undo)
{
	const struct log_changes *logged = &undo->target.logged;

	print_line("%s session %s in %s",
	    undo->report.dry_run ? "Would undo" : "Undoing",
	    undo->target.dir.id, logged->project);
	if (logged->undoes != NULL)
		print_line(
		    "That was itself an undo, so this brings back the changes of %s.",
		    logged->undoes);
	for (size_t i = 0; i < logged->branches.count; i++)
		print_line(
		    "The branch jailbox/%s stays; `git branch -D` removes it.",
		    path_name(logged->branches.items[i]));
}

static void
rehearse(struct undo *undo)
{
	for (size_t i = 0; i < undo->steps.strays.count; i++)
		undo_report_stray(&undo->report, undo->steps.strays.items[i]);
	for (size_t i = 0; i < undo->steps.changes.count; i++)
		undo_report_step(&undo->report, &undo->steps.changes.items[i]);
	undo_report_totals(&undo->report);
}

static bool
perform(struct undo *undo, struct error *error)
{
	struct session_dir dir;
	bool ok;

	if (!session_dir_create(&dir, &undo->state, error))
		return false;
	ok = undo_restore(&undo->state, &dir, &undo->target, &undo->steps,
	    &undo->worker, &undo->report, error);
	undo_report_totals(&undo->report);
	if (undo->report.undone > 0)
		print_line("To take this back: jailbox undo %s", dir.id);
	session_dir_close(&dir);
	return ok;
}

static bool
plan_and_act(struct undo *undo, struct error *error)
{
	undo_steps_plan(
	    &undo->steps, &undo->target, &undo->worker, &undo->report);
	if (undo->worker.lost)
		return fail(error,
		    "the worker was lost before anything was changed; `jailbox doctor` may say why");

	/* With nothing to do there is nothing to log either. */
	if (undo->report.dry_run ||
	    undo->steps.strays.count + undo->steps.changes.count == 0)
		rehearse(undo);
	else if (!perform(undo, error))
		return false;
	return undo->report.left == 0 ||
	    fail(error,
		"%zu of the paths %s left alone; `jbx-audit diff %s` shows what the session did to them",
		undo->report.left,
		undo->report.dry_run       ? "would be" :
		    undo->report.left == 1 ? "was" :
					     "were",
		undo->target.dir.id);
}

static bool
run(struct undo *undo, const struct strlist *operands, struct error *error)
{
	bool ok;

	if (!state_open(&undo->state, false, error) ||
	    !target_open(
		&undo->target, &undo->state, operands, undo->project, error) ||
	    !confirm(undo, error))
		return false;
	announce(undo);
	fflush(stdout);
	if (!start_worker(undo, error))
		return false;
	confine(&(struct confinement){ ROLE_MONITOR, &undo->state.fd, 1 });
	ok = plan_and_act(undo, error);
	child_stop(&undo->worker.child);
	return ok;
}

int
cmd_undo(int argc, char **argv)
{
	struct cli cli = { usage, flags, argc, argv };
	struct strlist operands = { 0 };
	struct undo undo = { 0 };
	const char *project = NULL;
	struct error error;
	bool ok;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == FLAG_DRY_RUN)
			undo.report.dry_run = true;
		else if (flag == FLAG_GVISOR)
			undo.gvisor = true;
		else if (flag == FLAG_PROJECT)
			project = cli.value;
		else if (cli.value[0] == '\0')
			fatal_usage(
			    "an empty operand names neither a session nor a path");
		else
			strlist_add(&operands, cli.value);
	}
	if (project != NULL &&
	    (operands.count == 0 || !names_session(operands.items[0])))
		fatal_usage(
		    "--project needs a SESSION; `jbx-audit list` shows them");
	if (project != NULL && (undo.project = realpath(project, NULL)) == NULL)
		fatal_usage("cannot find %s: %s", project, strerror(errno));
	ok = run(&undo, &operands, &error);
	fflush(stdout);
	if (!ok)
		log_warn("%s", error.text);
	undo_steps_free(&undo.steps);
	target_close(&undo.target);
	state_close(&undo.state);
	free(undo.project);
	strlist_free(&operands);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
