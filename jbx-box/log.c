#include "jbx-box/log.h"

#include <time.h>

#include "common/base/log.h"
#include "jbx-box/limits/limits.h"

/* So that a box cannot fill the disk with its log. */
#define LOG_ENTRIES_MAX 1000000

static bool
append(struct box_log *log, const char *operation, struct buf *members)
{
	const bool written =
	    log_writer_append(&log->writer, operation, members);

	log->entries++;
	buf_free(members);
	return written;
}

/* For all that the box can cause as often as it likes. */
static bool
append_status(struct box_log *log, const char *operation, struct buf *members,
    const char *status, bool blocked)
{
	record_string(members, "status", status);
	if (blocked) {
		record_bool(members, "blocked", true);
		record_string(members, "blockReason", status);
		log->counts.blocked++;
	}
	return append(log, operation, members) &&
	    (log->entries < LOG_ENTRIES_MAX ||
		fail(&log->writer.error,
		    "the log has reached its limit of %d entries; start a new box",
		    LOG_ENTRIES_MAX));
}

static bool
append_verdict(struct box_log *log, const char *operation, struct buf *members,
    enum denial denial)
{
	return append_status(
	    log, operation, members, denial_name(denial), denial != DENY_NONE);
}

/* As NAME=HOST, for each host. */
static void
record_secrets(struct buf *record, const struct secrets *secrets)
{
	struct strlist pairs = { 0 };

	for (size_t i = 0; i < secrets->count; i++) {
		const struct secret *secret = &secrets->items[i];

		for (size_t j = 0; j < secret->hosts.count; j++) {
			autofree char *pair = xasprintf(
			    "%s=%s", secret->name, secret->hosts.items[j]);

			strlist_add(&pairs, pair);
		}
	}
	if (pairs.count > 0)
		record_strings(record, "secrets", &pairs);
	strlist_free(&pairs);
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
	if (options->sharing == SHARE_DRAFT)
		record_string(record, "draft", plan->draft.id);
	if (options->name != NULL)
		record_string(record, "name", options->name);
	record_strings(record, "exclude", &options->exclude);
	record_strings(record, "allow", &options->allow);
	record_strings(record, "toolchains", &plan->toolchains);
	record_bool(record, "network", !options->offline);
	record_strings(record, "allowHost", &options->hosts);
	record_strings(record, "allowAddr", &options->exceptions);
	record_secrets(record, &options->secrets);
	record_bool(record, "nested", options->nested);
	limits_record(record, &options->limits);
	record_number(record, "startedAt", (uint64_t)time(NULL));
}

struct logfile *
box_log_create(struct box_log *log, const struct box_plan *plan)
{
	autobuf struct buf record = { 0 };
	struct logfile *file;
	struct error error;

	*log = (struct box_log){ .entries = 1 };
	record_start(&record, plan);
	if (!session_dir_create(&log->dir, &plan->state, &error) ||
	    (file = logfile_create(&plan->state, &log->dir, &record, &error)) ==
		NULL)
		fatal("%s", error.text);
	return file;
}

bool
box_log_prescan(struct box_log *log, const struct restrictions *found)
{
	const struct allowed *allowed = &found->scan.allowed;
	struct buf record = { 0 };

	for (size_t i = 0; i < allowed->paths.count; i++) {
		struct buf entry = { 0 };

		record_string(&entry, "path", allowed->paths.items[i]);
		record_digest(&entry, "contentHash", &allowed->contents[i]);
		append(log, "remembered", &entry);
	}
	record_digest(&record, "directoryHash", &found->scan.result.hash);
	record_number(&record, "files", found->scan.result.files);
	record_number(&record, "bytes", found->scan.result.bytes);
	record_number(&record, "hidden", found->paths[PATH_MASKED].count);
	return append(log, "prescan", &record);
}

/* The arguments are left out, since they may hold a token. */
bool
box_log_run(struct box_log *log, const char *program, uint32_t walls)
{
	struct buf record = { 0 };

	record_string(&record, "program", program);
	record_walls(&record, walls);
	return append(log, "run", &record);
}

bool
box_log_attempt(struct box_log *log, const struct net_attempt *attempt)
{
	struct buf record = { 0 };

	refusals_note(&log->refusals, attempt);
	if (attempt->name[0] != '\0')
		record_string(&record, "name", attempt->name);
	if (attempt->lookup) {
		record_number(&record, "type", attempt->type);
	} else {
		record_string(
		    &record, "address", ip_format(&attempt->to.ip).text);
		record_number(&record, "port", attempt->to.port);
		log->connections += attempt->denial == DENY_NONE;
	}
	return append_verdict(log, attempt->lookup ? "resolve" : "connect",
	    &record, attempt->denial);
}

static void
record_if_given(struct buf *record, const char *name, struct span value)
{
	if (value.len > 0)
		record_span(record, name, value);
}

bool
box_log_broker(struct box_log *log, const struct broker_event *event)
{
	const bool refused = event->verdict != BROKER_USED;
	struct buf record = { 0 };

	record_if_given(&record, "secret", event->secret);
	record_if_given(&record, "name", event->host);
	record_if_given(&record, "method", event->method);
	record_if_given(&record, "path", event->path);
	record_if_given(&record, "detail", event->cause);
	if (refused && log->broker_fault.text[0] == '\0')
		fail(&log->broker_fault, "%.*s", (int)event->cause.len,
		    event->cause.data);
	return append_status(log, "secret", &record,
	    broker_verdict_name(event->verdict), refused);
}

bool
box_log_stream(
    struct box_log *log, const struct published_port *port, bool refused)
{
	struct buf record = { 0 };

	if (port != NULL)
		record_number(&record, "port", port->host);
	if (port != NULL && port->box != port->host)
		record_number(&record, "boxPort", port->box);
	return append_verdict(log, port != NULL ? "inbound" : "join", &record,
	    refused ? DENY_BUSY : DENY_NONE);
}

bool
box_log_exec(struct box_log *log, uint64_t number, const char *program)
{
	struct buf record = { 0 };

	if (number != 0)
		record_number(&record, "number", number);
	record_string(&record, "program", program);
	return append_verdict(
	    log, "exec", &record, number != 0 ? DENY_NONE : DENY_BUSY);
}

bool
box_log_exec_end(struct box_log *log, uint64_t number, int status)
{
	struct buf record = { 0 };

	record_number(&record, "number", number);
	if (status != -1)
		record_number(&record, "exitStatus", (uint64_t)status);
	return append(log, "exec-end", &record);
}

bool
box_log_allow(struct box_log *log, const char *host)
{
	struct buf record = { 0 };

	record_string(&record, "name", host);
	return append(log, "allow", &record);
}

static void
append_paths(
    struct box_log *log, const char *operation, const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		struct buf record = { 0 };

		record_string(&record, "path", project_path(paths->items[i]));
		append(log, operation, &record);
	}
}

bool
box_log_seal(struct box_log *log, int status, const struct restrictions *found,
    const char *ending, const char *detail)
{
	const struct strlist *hazards = &found->paths[PATH_CHANGED];
	struct buf record = { 0 };

	append_paths(log, "displaced", &found->paths[PATH_DISPLACED]);
	append_paths(log, "hazard", hazards);
	if (status != -1)
		record_number(&record, "exitStatus", (uint64_t)status);
	record_number(&record, "hazards", hazards->count);
	limits_record_hits(&record, log->limits_hit);
	return append(log, "exit", &record) &&
	    log_writer_seal(&log->writer, ending, detail, &log->counts);
}
