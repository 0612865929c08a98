#include "common/spawn/scan.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/limits.h"
#include "common/policy/path.h"

#define PATIENCE_MS 30000

bool
scan_add_rule(void *arg, enum rule_kind kind, const char *text)
{
	struct scan *scan = arg;
	autobuf struct buf rule = { 0 };

	buf_put_u8(&rule, (uint8_t)kind);
	buf_put_string(&rule, text);
	buf_put_bytes(&scan->rules, buf_span(&rule));
	return true;
}

static bool
send_request(const struct scan *scan)
{
	struct cursor rules = cursor_over(buf_span(&scan->rules));
	autobuf struct buf out = { 0 };

	for (; cursor_more(&rules); out.len = 0) {
		buf_add_span(&out, cursor_bytes(&rules, scan->rules.len));
		if (!msg_send(scan->reader.fd, MSG_RULE, 0, &out))
			return false;
	}
	buf_put_u8(&out, false);
	return msg_send(scan->reader.fd, MSG_PRESCAN, 1, &out);
}

static bool
take_message(struct scan *scan, struct error *error)
{
	struct cursor in = cursor_over(buf_span(&scan->last.body));
	struct finding finding;
	const char *dir, *text;

	switch (scan->last.type) {
	case MSG_IGNORE_FILE:
		dir = cursor_string(&in, LIMIT_PATH);
		text = cursor_string(&in, LIMIT_IGNORE_FILE);
		if (cursor_end(&in) && path_is_clean(dir))
			return scan->ignores == NULL ||
			    policy_add_ignore(
				scan->ignores, dir, span_of(text), error);
		break;
	case MSG_RUNS:
		text = cursor_string(&in, LIMIT_PATH);
		if (!cursor_end(&in) || !path_is_clean(text) ||
		    (scan->findings.bytes += scan->last.body.len) >
			LIMIT_FINDINGS_BYTES)
			break;
		strlist_add(&scan->runs, text);
		return true;
	case MSG_PROGRESS:
		if (scan->showing_progress)
			fprintf(stderr, "\rScanning: %" PRIu64 " files",
			    cursor_u64(&in));
		return true;
	case MSG_FINDING:
		if (finding_parse(&in, &finding))
			return findings_add(&scan->findings, &finding, error);
		break;
	case MSG_PRESCANNED:
		scan->result = prescan_get(&in);
		if (cursor_end(&in))
			return scan->result.status == ST_OK ||
			    fail(error, "%s", scan->result.note);
		break;
	default:
		break;
	}
	return fail(error, "the reader broke the protocol: it sent a bad %s",
	    scan->last.name);
}

static bool
converse(struct scan *scan, struct error *error)
{
	if (!child_await(&scan->reader, error))
		return false;
	if (!send_request(scan))
		return fail(error, "the reader died");
	do {
		if (!child_receive(
			&scan->reader, &scan->last, now_ms() + PATIENCE_MS))
			return fail(
			    error, "the reader died or stopped answering");
		if (!take_message(scan, error))
			return false;
	} while (scan->last.type != MSG_PRESCANNED);
	findings_sort(&scan->findings);
	return true;
}

bool
scan_run(struct scan *scan, struct error *error)
{
	const bool done = converse(scan, error);

	child_stop(&scan->reader);
	if (scan->showing_progress)
		fprintf(stderr, "\r%40s\r", "");
	return done;
}

void
scan_free(struct scan *scan)
{
	findings_free(&scan->findings);
	strlist_free(&scan->runs);
	buf_free(&scan->rules);
	buf_free(&scan->last.body);
}
