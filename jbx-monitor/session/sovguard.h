/* A second opinion on contents from SovGuard, through a child of its own. */
#ifndef JBX_MONITOR_SESSION_SOVGUARD_H
#define JBX_MONITOR_SESSION_SOVGUARD_H

#include "jbx-monitor/session/op.h"

struct sovguard {
	uint32_t start_request; /* owed, or 0 */
	uint32_t report_request;
	bool down;
	struct strmap clean; /* hashes of contents that it has passed */

	/* The configuration files of the pre-scan. */
	struct strlist files;
	size_t files_begun;
	size_t files_left_out;
	bool prescanned;

	/* What it flagged last, for `report`. */
	char *flagged_path;
	struct digest flagged_hash;
	uint8_t flagged_score;
};

message_handler sovguard_on_decoded, sovguard_on_verdict;

/* Each of these does nothing, or nothing is needed, when there is no key. */
void sovguard_start(struct session *s);
bool sovguard_wants_files(const struct session *s);
void sovguard_add_file(struct session *s, const char *path);

/* Take the pre-scan of those files further. Returns true once it is over. */
bool sovguard_prescan(struct session *s);

/* Scan what `op` would release or add, then finish it or call op_scanned(). */
void sovguard_scan(struct session *s, struct op *op);

/* Go on with the writes that wait for the differ to find what they add. */
void sovguard_advance(struct session *s);

/* The buyer's `report`: the last thing flagged was a false alarm. */
void sovguard_report(struct session *s);
void sovguard_free(struct sovguard *sovguard);

#endif
