#include "jbx-box/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "jbx-box/gateway/access.h"
#include "jbx-box/limits/limits.h"
#include "jbx-box/nested.h"
#include "jbx-box/run/run.h"

#define LINE_ROOM 60
#define HAZARDS_SHOWN_MAX 20

void
say(const char *label, const char *fmt, ...)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf line = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	if (label != NULL)
		buf_printf(&line, "  %-10s ", label);
	escape_line(&line, buf_span(&text));
	buf_add_str(&line, "\n");
	fwrite(line.data, 1, line.len, stderr);
}

/* As many as fit on a line, and the number of the rest. */
static void
say_some_of(const char *label, const struct strlist *list, uint64_t total)
{
	autobuf struct buf text = { 0 };
	size_t shown = 0;

	for (; shown < list->count; shown++) {
		const char *item = project_path(list->items[shown]);

		if (shown > 0 && text.len + strlen(item) > LINE_ROOM - 10)
			break;
		buf_printf(&text, "%s%s", shown > 0 ? ", " : "", item);
	}
	if (shown < total)
		buf_printf(&text, " and %" PRIu64 " more", total - shown);
	if (list->count > 0)
		say(label, "%s", buf_cstr(&text));
}

void
say_some(const char *label, const struct strlist *list)
{
	say_some_of(label, list, list->count);
}

static void
report_project(const struct box_plan *plan, const struct restrictions *found)
{
	switch (plan->options->sharing) {
	case SHARE_READ_ONLY:
		say("project", "read-only at %s", plan->view.project);
		break;
	case SHARE_WRITE:
		say("project",
		    "WRITABLE at %s: these writes bypass approval and undo",
		    plan->view.project);
		break;
	case SHARE_DRAFT:
		say("project", "writable at %s", plan->view.project);
		say("draft", "%s%s: the project changes only when you apply it",
		    plan->draft.id,
		    plan->draft.sessions.count > 1 ? ", continued" : "");
		break;
	case SHARE_TOOLS_ONLY:
		say("project",
		    "not mounted; `jailbox mcp " BOX_WORKSPACE
		    "` joins its live session");
		break;
	}
	say_some("masked", &found->paths[PATH_MASKED]);
	say_some("read-only", &found->paths[PATH_READ_ONLY]);
	say_some("redacted", &found->paths[PATH_REDACTED]);
	if (found->hard_links > 0)
		say("WARNING",
		    "a write to a hard link changes its twins outside the project too");
	say_some_of(
	    "hard links", &found->paths[PATH_HARD_LINKED], found->hard_links);
	if (found->paths[PATH_FOREIGN].count > 0)
		say("WARNING",
		    "the draft cannot change these, whose owner or group is not yours");
	say_some("foreign", &found->paths[PATH_FOREIGN]);
	say_some("toolchain", &plan->toolchains);
}

static void
report_network(const struct box_options *options)
{
	if (options->offline)
		say("network", "none");
	else if (options->hosts.count == 0)
		say("network",
		    "the public internet; not this host, not its LAN");
	say_some("only hosts", &options->hosts);
	say_some("except", &options->exceptions);
	if (options->exceptions.count > 0)
		say("", EXCEPTION_CAUTION);
	for (size_t i = 0; i < options->npublished; i++)
		say("published", "127.0.0.1:%u, from port %u inside",
		    options->published[i].host, options->published[i].box);
}

static void
report_kernel(const struct box_options *options)
{
	const unsigned int cpus = options->limits.most[LIMIT_CPUS] / WHOLE_CPU;
	struct strlist limits = { 0 }, exposed = { 0 };

	nested_describe(options, &exposed);
	for (size_t i = 0; i < exposed.count; i++)
		say(i == 0 ? "NESTED" : "", "%s", exposed.items[i]);
	limits_describe(options, &limits);
	say_some("limits", &limits);
	if (options->vm.wanted)
		say("machine", "%u MiB, %u processor%s, %s; booting",
		    options->limits.most[LIMIT_MEMORY], cpus,
		    cpus == 1 ? "" : "s",
		    options->vm.emulated ? "emulated" : "KVM");
	strlist_free(&limits);
	strlist_free(&exposed);
}

void
report_start(const struct box_plan *plan, const struct restrictions *found,
    const struct box_git *git, const char *name)
{
	const struct box_options *options = plan->options;

	say(NULL, "Jailbox box on %s", plan->project.path);
	if (options->stored.summary != NULL)
		say("settings", "%s", options->stored.summary);
	report_project(plan, found);
	git_report_start(git, plan);
	report_network(options);
	secrets_report(options);
	if (options->agent != NULL)
		run_report(plan);
	if (options->name != NULL)
		say("home", "kept as \"%s\"", options->name);
	else if (options->agent == NULL)
		say("home", "thrown away at the end; --name keeps it");
	if (name != NULL)
		say("enter", "`jailbox box exec %s` opens a second terminal",
		    name);
	report_kernel(options);
}

void
report_end(const struct box_log *log, bool networked)
{
	if (networked)
		say(NULL,
		    "The box has ended: %" PRIu64 " connection%s, %" PRIu64
		    " refused.",
		    log->connections, log->connections == 1 ? "" : "s",
		    log->counts.blocked);
	else
		say(NULL, "The box has ended.");
	for (size_t i = 0; i < log->refusals.count; i++)
		say("refused", "%s", log->refusals.lines[i]);
	if (log->refusals.more)
		say("refused", "and more; see the log");
	if (log->broker_fault.text[0] != '\0')
		say("broker", "%s", log->broker_fault.text);
	say("log", "jbx-audit show %s", log->dir.id);
}

static void
warn_of(const struct strlist *paths, size_t most, const char *what,
    const char *advice)
{
	if (paths->count == 0)
		return;

	/* The box may have left a sequence open, or its text invisible. */
	if (isatty(STDERR_FILENO))
		fputs("\030\033[m", stderr);
	say(NULL, "WARNING: %s", what);
	say(NULL, "%s", advice);
	for (size_t i = 0; i < paths->count && i < most; i++)
		say(NULL, "  %s", project_path(paths->items[i]));
	if (paths->count > most)
		say(NULL, "  and %zu more; see the log", paths->count - most);
}

void
report_changes(const struct restrictions *found)
{
	warn_of(&found->paths[PATH_DISPLACED], RESTRICTIONS_MAX,
	    "these masked or read-only paths were moved, removed or replaced.",
	    "Unless you did that, put them back, or the next box may show their secrets:");
	warn_of(&found->paths[PATH_CHANGED], HAZARDS_SHOWN_MAX,
	    "these can run on this host unasked, and are new or changed.",
	    "Read them before you open the project in an editor, a shell or git:");
}
