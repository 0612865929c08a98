#include "jbx-monitor/session/sovguard.h"

#include <stdlib.h>

#include "common/base/limits.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

/* A self-hosted server takes 100 a minute. Other files wait to be read. */
#define LIMIT_PRESCAN_FILES 80
#define PRESCAN_AT_ONCE 4
#define LIMIT_CLEAN_HASHES 100000

static bool
is_on(const struct session *s)
{
	return s->peers[PEER_SOVGUARD].chan != NULL;
}

static uint32_t
request(struct session *s, enum msg_type type, struct buf *body)
{
	return peer_request(&s->peers[PEER_SOVGUARD], type, body);
}

void
sovguard_start(struct session *s)
{
	const struct settings *settings = &s->options->sovguard;
	autobuf struct buf out = { 0 };

	if (!is_on(s))
		return;
	buf_put_string(&out, settings->url);
	buf_put_string(&out, settings->key);
	buf_put_string(&out, settings->encryption_key);
	s->sovguard.start_request = request(s, MSG_SOVGUARD_START, &out);
}

bool
sovguard_wants_files(const struct session *s)
{
	return is_on(s) && !s->sovguard.prescanned;
}

void
sovguard_add_file(struct session *s, const char *path)
{
	if (s->sovguard.files.count < LIMIT_PRESCAN_FILES)
		strlist_add(&s->sovguard.files, path);
	else
		s->sovguard.files_left_out++;
}

bool
sovguard_prescan(struct session *s)
{
	struct sovguard *g = &s->sovguard;
	size_t running = 0;
	struct op *op;

	if (!sovguard_wants_files(s))
		return true;
	if (g->start_request != 0)
		return false;
	TAILQ_FOREACH (op, &s->ops, link)
		running += op->origin == ORIGIN_PRESCAN;
	while (running < PRESCAN_AT_ONCE && g->files_begun < g->files.count &&
	    !g->down) {
		const char *path = g->files.items[g->files_begun++];

		if (policy_hides(s->policy, path, false) != REASON_NONE)
			continue;
		op = op_new(s, ORIGIN_PRESCAN, TOOL_READ_FILE, path);
		op->call.flags = CALL_BASE64;
		op_set_stage(op, STAGE_ADMITTED);
		running++;
	}
	if (running > 0)
		return false;
	if (g->files_left_out > 0)
		console_notice(s->console, NOTICE_INFO,
		    "SovGuard will scan %zu more "
		    "configuration files when they are read.",
		    g->files_left_out);
	g->prescanned = true;
	return true;
}

/* The buyer's word on an allowed file is final, and it stays on this host. */
static bool
may_send(const struct session *s, const char *path)
{
	return !policy_allows(s->policy, path);
}

static void
send_text(struct session *s, struct op *op, struct span text)
{
	autobuf struct buf out = { 0 };

	/* Decoded text can outgrow a message; new lines can repeat secrets. */
	op->review.unscanned = text.len > LIMIT_FILE ||
	    (text.len > 0 && op->operation == OP_WRITE &&
		!may_send(s, op->result.path) &&
		plan_file(&op->plan)->before.type == FT_FILE);
	if (text.len == 0 || op->review.unscanned || op->cancelled) {
		op_scanned(s, op);
		return;
	}
	buf_put_string(&out, op->result.path);
	buf_put_u8(&out, op->operation == OP_WRITE);
	buf_put_u8(&out, op->plan.hazard != HAZARD_NONE);
	buf_put_bytes(&out, text);
	op->request = request(s, MSG_SOVGUARD_SCAN, &out);
	op_set_stage(op, STAGE_AT_SOVGUARD);
}

static void
scan_read(struct session *s, struct op *op)
{
	const struct answer *result = &op->result;
	autobuf struct buf out = { 0 };

	if (!may_send(s, result->path) ||
	    (result->hashed &&
		strmap_get(
		    &s->sovguard.clean, digest_span(&result->hash), NULL))) {
		op_scanned(s, op);
	} else if (result->encoding == ENC_UTF8 ||
	    result->encoding == ENC_BINARY) {
		send_text(s, op, result->data);
	} else {
		buf_put_u8(&out, (uint8_t)result->encoding);
		buf_put_bytes(&out, result->data);
		op->request =
		    peer_request(&s->peers[PEER_DIFFER], MSG_DECODE, &out);
		op_set_stage(op, STAGE_DECODING);
	}
}

bool
sovguard_on_decoded(struct session *s, struct delivery *d)
{
	const struct span text = cursor_bytes(&d->in, LIMIT_TEXT);
	struct op *op = op_awaiting(s, STAGE_DECODING, d->id);

	if (!cursor_end(&d->in) || op == NULL ||
	    !decoding_keeps_ascii(op->result.data, op->result.encoding, text))
		return false;
	peer_answered(d->peer);
	send_text(s, op, text);
	return true;
}

static void
scan_search(struct session *s, struct op *op)
{
	autobuf struct buf text = { 0 };

	for (struct cursor hits = cursor_over(op->result.entries);
	     cursor_more(&hits);) {
		const struct entry hit = entry_get(&hits);

		if (may_send(s, hit.path)) {
			buf_add_span(&text, hit.data);
			buf_add_str(&text, "\n");
		}
	}
	send_text(s, op, buf_span(&text));
}

/* Send the lines that a compared write adds, or all of a binary file. */
static void
scan_additions(struct session *s, struct op *op)
{
	const struct comparisons *list = op->review.comparisons;
	const struct comparison *file = &list->items[list->done - 1];
	struct runs runs = runs_of(file);
	autobuf struct buf text = { 0 };
	struct run run;

	if (op->call.tool == TOOL_EDIT_FILE)
		buf_add_span(&text, op->result.data);
	while (runs_next(&runs, &run))
		if (run.kind == RUN_CHANGED || file->new.encoding == ENC_BINARY)
			buf_add_span(&text, run.new);
	compare_drop(s, &op->review.comparisons);
	send_text(s, op, buf_span(&text));
}

void
sovguard_advance(struct session *s)
{
	struct op *op, *next;

	for (op = TAILQ_FIRST(&s->ops); op != NULL; op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->stage == STAGE_COMPARING &&
		    compare_step(s, op->review.comparisons))
			scan_additions(s, op);
	}
}

void
sovguard_scan(struct session *s, struct op *op)
{
	const enum tool tool = op->call.tool;
	const bool wanted = is_on(s) && !op->cancelled;

	if (wanted && op->operation == OP_READ) {
		scan_read(s, op);
	} else if (wanted && op->operation == OP_SEARCH) {
		scan_search(s, op);
	} else if (!wanted ||
	    (tool != TOOL_WRITE_FILE && tool != TOOL_EDIT_FILE)) {
		op_scanned(s, op);
	} else if (tool == TOOL_EDIT_FILE && !op->result.truncated) {
		/* An edit releases its diff, which has all that it adds. */
		send_text(s, op, op->result.data);
	} else {
		op->review.comparisons =
		    comparisons_new(&op->plan.changes, false);
		op_set_stage(op, STAGE_COMPARING);
	}
}

static void
note_health(
    struct session *s, enum sovguard_outcome outcome, const char *detail)
{
	const bool down = outcome != SOVGUARD_OK;

	if (down == s->sovguard.down)
		return;
	s->sovguard.down = down;
	journal_connection(s, down ? "sovguard-down" : "sovguard-up", NULL);
	if (down)
		console_notice(s->console, NOTICE_WARNING,
		    "SovGuard is unavailable (%s). "
		    "The local guard stays on, and writes need your approval.",
		    detail);
	else
		console_notice(s->console, NOTICE_INFO, "SovGuard is back.");
}

static void
note_flags(struct session *s, struct op *op, uint8_t score, const char *flags)
{
	struct sovguard *g = &s->sovguard;

	buf_printf(&op->flags, "%sSovGuard: %s", op->flags.len > 0 ? "; " : "",
	    flags[0] != '\0' ? flags : "flagged");
	if (!op->result.hashed)
		return;
	free(g->flagged_path);
	g->flagged_path = xstrdup(op->result.path);
	g->flagged_hash = op->result.hash;
	g->flagged_score = score;
}

static void
take_score(struct session *s, struct op *op, uint8_t score, const char *flags)
{
	struct strmap *clean = &s->sovguard.clean;

	if (score > op->result.score)
		op->result.score = score;
	if (score >= SCORE_WARN)
		note_flags(s, op, score, flags);
	else if (op->operation == OP_READ && op->result.hashed &&
	    clean->count < LIMIT_CLEAN_HASHES)
		strmap_put(clean, digest_span(&op->result.hash), 0);

	if (score < SCORE_BLOCK || op->operation == OP_WRITE) {
		op_scanned(s, op);
	} else if (op->call.tool == TOOL_READ_FILE) {
		prescan_hide(s,
		    &(struct finding){ .reason = REASON_SOVGUARD,
			.path = op->result.path,
			.rule = "" });
		op_finish(s, op, ST_EXCLUDED, NULL);
	} else {
		op_finish(s, op, ST_DANGEROUS, NULL);
	}
}

bool
sovguard_on_verdict(struct session *s, struct delivery *d)
{
	struct sovguard *g = &s->sovguard;
	const enum sovguard_outcome outcome =
	    cursor_enum(&d->in, SOVGUARD_OUTCOME_COUNT);
	const uint8_t score = cursor_enum(&d->in, SCORE_MAX + 1);
	const char *detail = cursor_string(&d->in, LIMIT_NOTE);
	struct op *op = op_awaiting(s, STAGE_AT_SOVGUARD, d->id);

	if (!cursor_end(&d->in) || d->id == 0 ||
	    (op == NULL && d->id != g->start_request &&
		d->id != g->report_request))
		return false;
	peer_answered(d->peer);

	if (d->id == g->report_request) {
		g->report_request = 0;
		if (outcome == SOVGUARD_OK)
			console_notice(s->console, NOTICE_INFO,
			    "Reported to SovGuard as a false alarm.");
		else
			console_notice(s->console, NOTICE_WARNING,
			    "The report was not sent: %s", detail);
		return true;
	}
	if (op == NULL && outcome == SOVGUARD_KEY_REFUSED) {
		console_notice(s->console, NOTICE_ERROR, "%s", detail);
		session_end(s, END_FAILED, "SovGuard's settings were refused");
		return true;
	}
	note_health(s, outcome, detail);
	if (op == NULL) {
		g->start_request = 0;
	} else if (outcome == SOVGUARD_OK) {
		take_score(s, op, score, detail);
	} else {
		op->review.unscanned = true;
		op_scanned(s, op);
	}
	return true;
}

void
sovguard_report(struct session *s)
{
	struct sovguard *g = &s->sovguard;
	autobuf struct buf out = { 0 };

	if (g->flagged_path == NULL || g->report_request != 0) {
		console_notice(s->console, NOTICE_INFO, "%s",
		    is_on(s) ?
			"SovGuard has flagged nothing since the last report." :
			"SovGuard is not in use; see `jailbox config set'.");
		return;
	}
	journal_content(s, "report", g->flagged_path, &g->flagged_hash);
	buf_put_string(&out, g->flagged_path);
	buf_add_span(&out, digest_span(&g->flagged_hash));
	buf_put_u8(&out, g->flagged_score);
	g->report_request = request(s, MSG_SOVGUARD_REPORT, &out);
	free(g->flagged_path);
	g->flagged_path = NULL;
}

void
sovguard_free(struct sovguard *sovguard)
{
	strmap_free(&sovguard->clean);
	strlist_free(&sovguard->files);
	free(sovguard->flagged_path);
}
