#include "jbx-monitor/session/prescan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/link.h"
#include "jbx-monitor/session/session.h"
#include "jbx-monitor/strays.h"

/* Of the ignore files and the paths that the reader adds to our policy. */
#define LIMIT_RULE_BYTES MIB(64)

static void
ask_reader(struct session *s)
{
	autobuf struct buf out = { 0 };

	s->prescan.rule_bytes = 0;
	s->prescan.running++;
	buf_put_u8(&out, sovguard_wants_files(s));
	peer_request(&s->peers[PEER_READER], MSG_PRESCAN, &out);
}

void
prescan_start(struct session *s)
{
	findings_free(&s->prescan.findings);
	s->prescan.stale = s->prescan.shown = false;
	s->phase = PHASE_PRESCAN;
	ask_reader(s);
}

/* Count the rule that a message brings. Returns false if there is no room. */
static bool
charge(struct session *s, const struct delivery *d)
{
	s->prescan.rule_bytes += MSG_HEADER_SIZE + d->body->len;
	if (s->prescan.rule_bytes <= LIMIT_RULE_BYTES)
		return true;
	session_fail(s,
	    "the " IGNORE_FILE_NAME " files and the paths of hidden files "
	    "come to more than 64 MiB; hide whole directories instead");
	return false;
}

bool
prescan_on_ignore_file(struct session *s, struct delivery *d)
{
	const char *dir = cursor_string(&d->in, LIMIT_PATH);
	const char *text = cursor_string(&d->in, LIMIT_IGNORE_FILE);
	struct error error;

	/* The reader has parsed it with the same code, so it cannot fail here.
	 */
	return cursor_end(&d->in) && s->prescan.running > 0 &&
	    (!charge(s, d) ||
		policy_add_ignore(s->policy, dir, span_of(text), &error));
}

bool
prescan_on_runs(struct session *s, struct delivery *d)
{
	const char *path = cursor_string(&d->in, LIMIT_PATH);
	struct error error;

	return cursor_end(&d->in) && s->prescan.running > 0 &&
	    (!charge(s, d) || policy_add(s->policy, RULE_RUNS, path, &error));
}

bool
prescan_on_config_file(struct session *s, struct delivery *d)
{
	const char *path = cursor_string(&d->in, LIMIT_PATH);

	if (!cursor_end(&d->in) || s->prescan.running == 0 ||
	    !path_is_clean(path))
		return false;
	sovguard_add_file(s, path);
	return true;
}

static void
keep(struct session *s, const struct finding *finding)
{
	struct error error;

	if (s->phase == PHASE_PRESCAN &&
	    !findings_add(&s->prescan.findings, finding, &error))
		session_fail(s, "%s", error.text);
}

void
prescan_hide(struct session *s, const struct finding *finding)
{
	const bool news =
	    policy_hides(s->policy, finding->path, false) == REASON_NONE;
	const bool by_reader = finding->reason != REASON_SOVGUARD;
	const enum rule_kind kind =
	    finding->reason == REASON_SECRET ? RULE_SECRET : RULE_LINKED;
	struct error error;

	/* The reader hides its own findings. */
	if (by_reader ?
		!policy_add(s->policy, kind, finding->path, &error) :
		!session_add_rule(s, RULE_SOVGUARD, finding->path, &error)) {
		session_fail(s, "a file that must be hidden cannot be");
		return;
	}
	keep(s, finding);

	/* After a crash the reader finds its own again, and SovGuard may not.
	 */
	if (news && (s->phase == PHASE_ACTIVE || !by_reader))
		journal_hide(s, finding);
	if (!news || s->phase != PHASE_ACTIVE)
		return;
	if (finding->line != 0)
		console_notice(s->console, NOTICE_WARNING,
		    "Hid %s: %s on line %" PRIu64
		    ". The allow command lifts this.",
		    finding->path, finding->rule, finding->line);
	else
		console_notice(s->console, NOTICE_WARNING,
		    "Hid %s: %s. The allow command lifts this.", finding->path,
		    reason_text(finding->reason));
}

bool
prescan_on_finding(struct session *s, struct delivery *d)
{
	struct finding finding;

	if (!finding_parse(&d->in, &finding) || d->peer->owed == 0)
		return false;
	if (finding.reason != REASON_SECRET && finding.reason != REASON_LINKED)
		keep(s, &finding);
	else if (charge(s, d))
		prescan_hide(s, &finding);
	return true;
}

bool
prescan_on_progress(struct session *s, struct delivery *d)
{
	const uint64_t files = cursor_u64(&d->in);
	const uint64_t bytes = cursor_u64(&d->in);

	if (!cursor_end(&d->in))
		return false;
	if (s->phase == PHASE_PRESCAN && s->prescan.running > 0)
		console_progress(s->console, files, bytes);
	return true;
}

static void
collect_strays(struct session *s)
{
	struct prescan_state *p = &s->prescan;

	for (size_t i = 0; i < p->findings.count; i++) {
		const struct finding *finding = &p->findings.items[i];

		if (finding->reason == REASON_TEMPORARY &&
		    stray_is_abandoned(&s->state, s->dir.id, finding->path))
			strlist_add(&p->strays, finding->path);
	}
}

bool
prescan_on_done(struct session *s, struct delivery *d)
{
	struct prescan_state *p = &s->prescan;
	const struct prescan result = prescan_get(&d->in);

	if (!cursor_end(&d->in) || p->running == 0)
		return false;
	peer_answered(d->peer);
	p->running--;
	if (result.status != ST_OK) {
		console_notice(s->console, NOTICE_ERROR, "%s", result.note);
		session_end(s, END_FAILED, "the pre-scan failed");
		return true;
	}
	free(p->note);
	p->result = result;
	p->result.note = p->note = xstrdup(result.note);
	if (s->peers[PEER_WRITER].chan != NULL && p->strays.count == 0)
		collect_strays(s);
	return true;
}

/* Returns true once there is nothing left to remove. */
static bool
sweep(struct session *s)
{
	struct prescan_state *p = &s->prescan;
	autobuf struct buf out = { 0 };

	if (p->swept == p->strays.count)
		return true;
	if (p->sweep_request == 0 &&
	    journal_text(s, "sweep", "path", p->strays.items[p->swept])) {
		buf_put_string(&out, p->strays.items[p->swept]);
		p->sweep_request =
		    peer_request(&s->peers[PEER_WRITER], MSG_SWEEP, &out);
	}
	return false;
}

bool
prescan_swept(struct session *s, uint32_t request, enum status status)
{
	struct prescan_state *p = &s->prescan;

	if (p->sweep_request == 0 || request != p->sweep_request)
		return false;
	peer_answered(&s->peers[PEER_WRITER]);
	p->sweep_request = 0;
	if (status == ST_OK)
		p->stale = true;
	else
		console_notice(s->console, NOTICE_WARNING,
		    "Cannot remove %s, which a "
		    "crash left: %s.",
		    p->strays.items[p->swept], status_text(status));
	p->swept++;
	return true;
}

static void
activate(struct session *s)
{
	struct prescan_state *p = &s->prescan;

	journal_prescan(s, &p->result, p->findings.count);
	if (s->phase != PHASE_PRESCAN)
		return;
	for (size_t i = 0; i < p->findings.count; i++)
		link_exclusion(s, p->findings.items[i].path,
		    p->findings.items[i].directory, false);
	for (size_t i = 0; i < s->rights.allow.count; i++)
		link_exclusion(s, s->rights.allow.items[i], false, true);
	for (size_t i = 0; i < p->lifted.count; i++)
		link_exclusion(s, p->lifted.items[i], false, true);
	link_activate(s, &p->result.hash);
	if (s->paused_by_buyer)
		link_pause(s);
	findings_free(&p->findings);

	/* A read-only session had a writer only to sweep with. */
	if (s->peers[PEER_WRITER].chan != NULL)
		strays_forget_crashes(&s->state, s->project->path, s->dir.id);
	if (s->rights.mode == MODE_READ_ONLY)
		peer_close(&s->peers[PEER_WRITER]);
	s->phase = PHASE_ACTIVE;
	s->was_active = true;
	console_ready(s->console);
}

void
prescan_advance(struct session *s)
{
	struct prescan_state *p = &s->prescan;

	if (p->running > 0 || !sweep(s) || !sovguard_prescan(s))
		return;
	if (p->stale) {
		prescan_start(s);
		return;
	}
	/* A bad token is better reported before the buyer has read a long list.
	 */
	if (!s->ever_connected)
		return;
	if (!p->shown) {
		p->shown = true;
		findings_sort(&p->findings);
		console_findings(s->console, &p->result, p->findings.items,
		    p->findings.count);
		if (!p->confirmed)
			console_confirm(s->console);
	}
	if (p->confirmed)
		activate(s);
}

static enum reason
reason_to_hide(const struct session *s, const char *path)
{
	const enum reason reason = policy_hides(s->policy, path, true);

	if (reason != REASON_NONE)
		return reason;
	/* A glob scope leaves out as a file what it lets in as a directory. */
	return policy_hides(s->policy, path, false) == REASON_SCOPE ?
	    REASON_NONE :
	    policy_hides(s->policy, path, false);
}

void
prescan_allow(struct session *s, const char *typed)
{
	autofree char *path = NULL;
	struct error error;
	enum reason reason;
	bool glob, protected;

	if (path_clean(typed, s->project->path, &path) != ST_OK) {
		console_notice(s->console, NOTICE_WARNING,
		    "%s is not a path in the project.", typed);
		return;
	}
	reason = reason_to_hide(s, path);
	if (reason != REASON_NONE && !reason_can_be_lifted(reason)) {
		console_notice(s->console, NOTICE_WARNING,
		    "%s stays hidden (%s): allow "
		    "lifts only the automatic exclusions.",
		    path, reason_text(reason));
		return;
	}
	protected = policy_hazard(s->policy, path) == HAZARD_HOST;
	glob = strpbrk(path, "*?") != NULL && reason != REASON_SECRET;
	if (!session_add_rule(
		s, glob ? RULE_ALLOW : RULE_ALLOW_PATH, path, &error)) {
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
		return;
	}
	/* No call is served between the rule and its entry. */
	if (!journal_text(s, "override", glob ? "glob" : "path", path))
		return;
	console_notice(s->console, NOTICE_INFO,
	    "Allowed %s for this session.%s", path,
	    protected ?
		" It runs on the host unasked, and a write to it now needs no more approval than any other." :
		"");
	if (s->phase == PHASE_ACTIVE) {
		link_exclusion(s, path, false, true);

		/* What it opens may hold ignore files. The reader takes them in
		 * first. */
		if (reason != REASON_SECRET && reason != REASON_SOVGUARD)
			ask_reader(s);
	} else {
		strlist_add(&s->prescan.lifted, path);
		s->prescan.stale = true;
	}
}

void
prescan_free(struct prescan_state *prescan)
{
	free(prescan->note);
	findings_free(&prescan->findings);
	strlist_free(&prescan->lifted);
	strlist_free(&prescan->strays);
}
