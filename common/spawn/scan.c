#include "common/spawn/scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/policy/path.h"

/* Of the ignore files and the paths that the reader adds to a policy. */
#define LIMIT_RULE_BYTES MIB(64)

static bool
charge_rule(struct scan *scan, size_t len, struct error *error)
{
	scan->rule_bytes += MSG_HEADER_SIZE + len;
	return scan->rule_bytes <= LIMIT_RULE_BYTES ||
	    fail(error,
		"the " IGNORE_FILE_NAME " files and the paths of hidden files "
		"come to more than 64 MiB; hide whole directories instead");
}

/* Only the reader can know that a file is hidden for its content. */
static bool
take_finding(
    struct scan *scan, size_t len, struct scan_news *news, struct error *error)
{
	const struct finding *finding = &news->finding;
	const bool secret = finding->reason == REASON_SECRET;

	if (scan->policy != NULL &&
	    (secret || finding->reason == REASON_LINKED)) {
		news->newly_hidden = scan->findings_dropped &&
		    (policy_hides(scan->policy, finding->path, false) ==
			    REASON_NONE ||
			policy_ran_out(scan->policy));
		if (!charge_rule(scan, len, error))
			return false;
		if (!policy_add(scan->policy,
			secret ? RULE_SECRET : RULE_LINKED, finding->path,
			error))
			return fail(
			    error, "a file that must be hidden cannot be");
	}
	return scan->findings_dropped ||
	    findings_add(&scan->findings, finding, error);
}

/* The reader has parsed each rule with the same code, so it must be valid. */
static enum scan_verdict
take_rule(
    struct scan *scan, bool ignore_file, struct cursor *in, struct error *error)
{
	const size_t len = in->rest.len;
	const char *path = cursor_string(in, LIMIT_PATH);
	const char *text =
	    ignore_file ? cursor_string(in, LIMIT_IGNORE_FILE) : "";

	if (!cursor_end(in) || !path_is_clean(path))
		return SCAN_VIOLATION;
	if (!charge_rule(scan, len, error))
		return SCAN_FAILED;
	if (scan->policy == NULL ||
	    (ignore_file ? policy_add_ignore(
			       scan->policy, path, span_of(text), error) :
			   policy_add(scan->policy, RULE_RUNS, path, error)))
		return SCAN_TAKEN;
	return SCAN_VIOLATION;
}

enum scan_verdict
scan_take(struct scan *scan, enum msg_type type, struct cursor *in,
    struct scan_news *news, struct error *error)
{
	const size_t len = in->rest.len;

	*news = (struct scan_news){ 0 };
	switch (type) {
	case MSG_IGNORE_FILE:
	case MSG_RUNS:
		return take_rule(scan, type == MSG_IGNORE_FILE, in, error);
	case MSG_FINDING:
		if (!finding_parse(in, &news->finding))
			return SCAN_VIOLATION;
		return take_finding(scan, len, news, error) ? SCAN_TAKEN :
							      SCAN_FAILED;
	case MSG_CONFIG_FILE:
		news->config_file = cursor_string(in, LIMIT_PATH);
		if (!path_is_clean(news->config_file))
			return SCAN_VIOLATION;
		break;
	case MSG_PROGRESS:
		news->files = cursor_u64(in);
		news->bytes = cursor_u64(in);
		break;
	case MSG_PRESCANNED:
		free((char *)scan->result.note);
		scan->result = prescan_get(in);
		scan->result.note = xstrdup(scan->result.note);
		break;
	default:
		return SCAN_VIOLATION;
	}
	return cursor_end(in) ? SCAN_TAKEN : SCAN_VIOLATION;
}

void
scan_free(struct scan *scan)
{
	findings_free(&scan->findings);
	allowed_free(&scan->allowed);
	free((char *)scan->result.note);
}

bool
scan_send_rule(void *arg, enum rule_kind kind, const char *text)
{
	const struct child *reader = arg;
	autobuf struct buf rule = { 0 };

	buf_put_u8(&rule, (uint8_t)kind);
	buf_put_string(&rule, text);
	return msg_send(reader->fd, MSG_RULE, 0, &rule);
}

void
scan_send_allowed(
    struct scan *scan, const struct child *reader, const char *project)
{
	struct state state;
	struct error error;
	bool sent = true;

	if (!state_open(&state, false, &error))
		return;
	if (!allowed_load(&scan->allowed, &state, project, &error))
		log_warn("%s", error.text);
	state_close(&state);
	for (size_t i = 0; sent && i < scan->allowed.paths.count; i++) {
		autobuf struct buf body = { 0 };

		buf_add_span(&body, digest_span(&scan->allowed.contents[i]));
		sent = msg_send(reader->fd, MSG_TRUST, 0, &body);
	}
}

bool
scan_run(struct scan *scan, struct child *reader, enum prescan_purpose purpose,
    bool show_progress, struct error *error)
{
	enum scan_verdict verdict = SCAN_TAKEN;
	autobuf struct buf request = { 0 };
	struct msg msg = { 0 };
	struct scan_news news;
	bool asked;

	buf_put_u8(&request, (uint8_t)purpose);
	asked = msg_send(reader->fd, MSG_PRESCAN, 1, &request);
	if (!child_await(reader, error))
		return false;
	while (verdict == SCAN_TAKEN && msg.type != MSG_PRESCANNED) {
		struct cursor in;

		if (!asked ||
		    !child_receive(
			reader, &msg, now_ms() + READER_PATIENCE_MS)) {
			fail(error, "the reader died or stopped answering");
			verdict = SCAN_FAILED;
			break;
		}
		in = cursor_over(buf_span(&msg.body));
		verdict = scan_take(scan, msg.type, &in, &news, error);
		if (show_progress && msg.type == MSG_PROGRESS)
			fprintf(stderr, "\rScanning: %" PRIu64 " files",
			    news.files);
	}
	if (show_progress)
		fprintf(stderr, "\r%40s\r", "");
	buf_free(&msg.body);
	findings_sort(&scan->findings);
	if (verdict == SCAN_VIOLATION)
		fail(error, "the reader broke the protocol: it sent a bad %s",
		    msg.name);
	return verdict == SCAN_TAKEN &&
	    (scan->result.status == ST_OK ||
		fail(error, "%s", scan->result.note));
}
