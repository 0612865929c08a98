#include "jbx-monitor/session/remembered.h"

#include <string.h>

#include "common/base/limits.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/session.h"

static struct allowed *
reload(struct session *s)
{
	struct allowed *allowed = &s->prescan.scan.allowed;
	struct error error;

	allowed_free(allowed);
	if (!allowed_load(allowed, &s->state, s->project->path, &error))
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
	return allowed;
}

static void
trust(struct session *s, const struct digest *content)
{
	session_trust(s, content);
	strmap_put(&s->sovguard.clean, digest_span(content), 0);
}

void
remembered_load(struct session *s)
{
	const struct allowed *allowed = reload(s);

	for (size_t i = 0; i < allowed->paths.count; i++)
		trust(s, &allowed->contents[i]);
}

void
remembered_announce(struct session *s)
{
	const struct allowed *allowed = &s->prescan.scan.allowed;

	for (size_t i = 0; i < allowed->paths.count; i++)
		journal_content(s, "remembered", allowed->paths.items[i],
		    &allowed->contents[i]);
	if (allowed->paths.count > 0 && s->buyer_present)
		console_notice(s->console, NOTICE_INFO,
		    "False alarms remembered: %zu. Type always to list them.",
		    allowed->paths.count);
}

/* Why `path` is hidden, or will be by its name once an allow has lapsed. */
static enum reason
lasting_reason(const struct session *s, const char *path)
{
	const enum reason reason = policy_hides(s->policy, path, false);
	const char *slash = strrchr(path, '/');

	if (reason != REASON_NONE || !policy_allows(s->policy, path))
		return reason;
	return policy_hides_name(s->policy, slash != NULL ? slash + 1 : path);
}

static void
on_inspected(
    struct session *s, const char *path, const struct file_state *found)
{
	static const struct digest too_large;
	const enum reason reason = lasting_reason(s, path);
	struct error error;

	console_hold_script(s->console, false);
	if (found == NULL || found->type != FT_FILE ||
	    digest_equal(&found->hash, &too_large))
		fail(&error, "it is not a file of 10 MiB or less");
	else if (reason == REASON_NONE && !policy_allows(s->policy, path))
		fail(&error, "it is not hidden");
	else if (reason != REASON_NONE && reason != REASON_SECRET &&
	    reason != REASON_SOVGUARD)
		fail(&error, "it is not hidden for its content (%s)%s",
		    reason_text(reason),
		    reason_can_be_lifted(reason) ?
			"; --allow PATH --save lifts that for good" :
			"");
	else if (allowed_store(
		     &s->state, s->project->path, path, &found->hash, &error) &&
	    session_add_rule(s, RULE_CLEAR, path, &error)) {
		if (!journal_content(s, "remember", path, &found->hash))
			return;
		trust(s, &found->hash);
		reload(s);
		console_notice(s->console, NOTICE_INFO,
		    "Allowed %s in this project for as long as its content stays the same.",
		    path);
		prescan_lifted(s, path);
		return;
	}
	console_notice(s->console, NOTICE_WARNING,
	    "Cannot always allow %s: %s.", path, error.text);
}

void
remembered_add(struct session *s, const char *path)
{
	console_hold_script(s->console, true);
	lookup(s, path, LIMIT_FILE, on_inspected);
}

void
remembered_list(struct session *s)
{
	const struct strlist *paths = &reload(s)->paths;

	for (size_t i = 0; i < paths->count; i++)
		console_notice(s->console, NOTICE_INFO,
		    "Always allowed, unless it has changed: %s",
		    paths->items[i]);
	if (paths->count == 0)
		console_notice(
		    s->console, NOTICE_INFO, "No false alarm is remembered.");
}

void
remembered_forget(struct session *s, const char *path)
{
	struct error error;

	if (!strlist_has(&reload(s)->paths, path))
		console_notice(s->console, NOTICE_WARNING,
		    "%s is not remembered: type always for the list.", path);
	else if (!allowed_store(
		     &s->state, s->project->path, path, NULL, &error))
		console_notice(s->console, NOTICE_WARNING, "%s", error.text);
	else if (journal_text(s, "forget", "path", path)) {
		reload(s);
		console_notice(s->console, NOTICE_INFO,
		    "Forgot the false alarm in %s.", path);

		/* The reader goes on trusting the content, so hide it by name.
		 */
		if (!policy_allows(s->policy, path))
			prescan_hide(s,
			    &(struct finding){
				REASON_SECRET, .path = path, .rule = "" });
	}
}
