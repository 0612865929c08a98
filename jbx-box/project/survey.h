/*
 * What in the project and the toolchains the box must not have as it is. The
 * confined reader judges contents; this goes by names and modes, and opens
 * nothing but directories.
 */
#ifndef JBX_BOX_PROJECT_SURVEY_H
#define JBX_BOX_PROJECT_SURVEY_H

#include "common/protocol/findings.h"
#include "jbx-box/plan.h"

/* Each is a mount, and the kernel allows 100,000 with their copies. */
#define GUARDS_MAX 10000

enum guard_kind {
	GUARD_MASK,    /* there, but unreadable */
	GUARD_PROTECT, /* read-only */
	GUARD_REDACT,  /* read-only, and without its credentials */
	GUARD_KIND_COUNT
};

struct survey {
	struct strlist guards[GUARD_KIND_COUNT]; /* paths in the box */
	struct digest directory_hash; /* and the rest of the pre-scan's */
	uint64_t files;
	uint64_t bytes;
	struct strlist linked; /* writable files that have other names */

	struct policy *policy;
	struct policy *own_rules; /* --exclude and .jailboxignore alone */
	struct strmap masked;     /* by the reader's word or ours */
	struct strmap aliases;    /* what runs unasked under another name: true;
				     the directories above it: false */
	struct strmap runnable;   /* a fingerprint of each that runs unasked */
};

/* Fatal if the project cannot be made safe to share. */
void survey_take(struct survey *survey, const struct box_plan *plan);

/* Add the files that run unasked, and that are new or changed since. */
void survey_changes(struct survey *survey, const struct box_plan *plan,
    struct strlist *changed);
void survey_free(struct survey *survey);

#endif
