/* The client of a reader's pre-scan: for sessions, boxes and `jailbox scan`. */
#ifndef COMMON_SPAWN_SCAN_H
#define COMMON_SPAWN_SCAN_H

#include "common/protocol/findings.h"
#include "common/spawn/spawn.h"
#include "common/state/allowed.h"

/* How long a reader that owes an answer may stay silent. */
#define READER_PATIENCE_MS 30000

/* All zeros is a scan that keeps its findings and has no policy. */
struct scan {
	struct policy *policy; /* if not NULL, gets the rules that come up */
	bool findings_dropped; /* the caller has no more use for the list */

	struct allowed allowed; /* see scan_send_allowed() */
	size_t rule_bytes;      /* that the reader has sent */
	struct findings findings;
	struct prescan result; /* owns its note */
};

/* What one message says beyond what the scan keeps. It points into it. */
struct scan_news {
	struct finding finding;
	bool newly_hidden; /* it is dropped, and was visible until now */
	const char *config_file;
	uint64_t files; /* of MSG_PROGRESS */
	uint64_t bytes;
};

enum scan_verdict {
	SCAN_TAKEN,
	SCAN_FAILED,   /* the error says why, and what to do */
	SCAN_VIOLATION /* no sound reader sends this */
};

/* Check and apply one of the reader's messages. */
must_check enum scan_verdict scan_take(struct scan *scan, enum msg_type type,
    struct cursor *in, struct scan_news *news, struct error *error);
void scan_free(struct scan *scan);

/*
 * For a caller with no event loop and a `reader` fresh from spawn_worker():
 * send each rule, then run the whole scan. scan_send_rule() is a rule_visitor,
 * and leaves any failure for scan_run() to explain.
 */
bool scan_send_rule(void *reader, enum rule_kind kind, const char *text);
must_check bool scan_run(struct scan *scan, struct child *reader,
    enum prescan_purpose purpose, bool show_progress, struct error *error);

/*
 * Before scan_run(): load the project's false alarms into the scan, and have
 * the reader trust them. A list that cannot be read gets a warning.
 */
void scan_send_allowed(
    struct scan *scan, const struct child *reader, const char *project);

#endif
