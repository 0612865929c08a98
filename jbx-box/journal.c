#include "jbx-box/journal.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/log.h"

static bool
append(struct box_journal *journal, const char *operation, struct buf *members)
{
	if (!journal->failed &&
	    !logfile_append(journal->log, operation, members, &journal->error))
		journal->failed = true;
	journal->entries++;
	buf_free(members);
	return !journal->failed;
}

/* For all that the box can cause as often as it likes. */
static bool
append_verdict(struct box_journal *journal, const char *operation,
    struct buf *members, enum denial denial)
{
	record_string(members, "status", denial_name(denial));
	if (denial != DENY_NONE) {
		record_bool(members, "blocked", true);
		record_string(members, "blockReason", denial_name(denial));
		journal->counts.blocked++;
	}
	return append(journal, operation, members) &&
	    (journal->entries < JOURNAL_ENTRIES_MAX ||
		fail(&journal->error,
		    "the log has reached its limit of %d entries; start a new box",
		    JOURNAL_ENTRIES_MAX));
}

static void
record_start(struct buf *record, const struct box_plan *plan)
{
	const struct box_options *options = plan->options;

	record_string(record, "project", plan->project.path);
	record_string(record, "transport", "box");
	record_string(record, "mode", sharing_name(options->sharing));
	record_string(
	    record, "backend", options->vm.wanted ? "vm" : "namespaces");
	if (options->name != NULL)
		record_string(record, "name", options->name);
	record_strings(record, "exclude", &options->exclude);
	record_strings(record, "allow", &options->allow);
	record_strings(record, "toolchains", &plan->toolchains);
	record_bool(record, "network", !options->offline);
	record_strings(record, "allowHost", &options->hosts);
	record_strings(record, "allowAddr", &options->exceptions);
	record_number(record, "startedAt", (uint64_t)time(NULL));
}

void
box_journal_open(struct box_journal *journal, const struct box_plan *plan,
    const struct survey *survey)
{
	struct buf record = { 0 };

	*journal = (struct box_journal){ .entries = 1 };
	record_start(&record, plan);
	if (session_dir_create(&journal->dir, &plan->state, &journal->error))
		journal->log = logfile_create(
		    &plan->state, &journal->dir, &record, &journal->error);
	buf_free(&record);
	if (journal->log == NULL)
		fatal("%s", journal->error.text);
	if (plan->options->sharing == SHARE_TOOLS_ONLY)
		return;
	record_digest(&record, "directoryHash", &survey->directory_hash);
	record_number(&record, "files", survey->files);
	record_number(&record, "bytes", survey->bytes);
	record_number(&record, "hidden", survey->guards[GUARD_MASK].count);
	if (!append(journal, "prescan", &record))
		fatal("%s", journal->error.text);
}

/* Not the arguments, which may hold a token. */
bool
box_journal_run(
    struct box_journal *journal, const char *program, uint32_t walls)
{
	struct buf record = { 0 };

	record_string(&record, "program", program);
	record_walls(&record, walls);
	return append(journal, "run", &record);
}

bool
box_journal_attempt(
    struct box_journal *journal, const struct net_attempt *attempt)
{
	struct buf record = { 0 };

	if (attempt->name[0] != '\0')
		record_string(&record, "name", attempt->name);
	if (attempt->lookup) {
		record_number(&record, "type", attempt->type);
	} else {
		record_string(
		    &record, "address", ip_format(&attempt->to.ip).text);
		record_number(&record, "port", attempt->to.port);
		journal->connections += attempt->denial == DENY_NONE;
	}
	return append_verdict(journal, attempt->lookup ? "resolve" : "connect",
	    &record, attempt->denial);
}

bool
box_journal_stream(struct box_journal *journal, uint16_t port, bool refused)
{
	struct buf record = { 0 };

	if (port != 0)
		record_number(&record, "port", port);
	return append_verdict(journal, port != 0 ? "inbound" : "join", &record,
	    refused ? DENY_BUSY : DENY_NONE);
}

bool
box_journal_sync(struct box_journal *journal)
{
	if (!journal->failed && fdatasync(logfile_fd(journal->log)) == -1) {
		fail(&journal->error, "cannot sync the log: %s",
		    strerror(errno));
		journal->failed = true;
	}
	return !journal->failed;
}

bool
box_journal_seal(struct box_journal *journal, int status,
    const struct strlist *hazards, const char *ending, const char *detail)
{
	struct buf record = { 0 };

	for (size_t i = 0; i < hazards->count; i++) {
		record_string(&record, "path", hazards->items[i]);
		append(journal, "hazard", &record);
	}
	if (status != -1)
		record_number(&record, "exitStatus", (uint64_t)status);
	record_number(&record, "hazards", hazards->count);
	return append(journal, "exit", &record) &&
	    logfile_seal(journal->log, ending, detail, &journal->counts,
		&journal->error);
}

void
box_journal_close(struct box_journal *journal)
{
	logfile_close(journal->log);
	session_dir_close(&journal->dir);
}
