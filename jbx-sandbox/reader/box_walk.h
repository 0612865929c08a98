/*
 * The reader's work for a box: which paths the box must not have as they are,
 * and afterwards which of those that run unasked have changed. The pre-scan has
 * judged contents; these walks go by names and types, and also enter .git and
 * node_modules.
 */
#ifndef JBX_SANDBOX_READER_BOX_WALK_H
#define JBX_SANDBOX_READER_BOX_WALK_H

#include "common/protocol/box_walk.h"
#include "jbx-sandbox/reader/job.h"

/* What the rules, the pre-scan and each walk leave for the next. Start at 0. */
struct box_notes {
	struct strlist excludes;
	struct policy *user_rules; /* --exclude and .jailboxignore alone */
	struct strmap masked;

	/* True for what runs unasked under another name, false for its parents.
	 */
	struct strmap aliases;
	struct strmap fingerprints; /* of each file that runs unasked */
};

void box_note_rule(
    struct box_notes *notes, enum rule_kind kind, const char *text);

/* Call after the rules and before the pre-scan. */
void box_notes_start(struct box_notes *notes);
void box_notes_free(struct box_notes *notes);

/* Answer MSG_WALK. False if it needs a pre-scan that there has not been. */
must_check bool box_walk(struct job *job, const struct walk_request *request);

/* Answer MSG_MAKE_STAND_IN for a clean path. */
void box_send_stand_in(struct view *view, uint32_t id, const char *path);

#endif
