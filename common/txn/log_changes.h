/* What a session did to its project, gathered from its log. */
#ifndef COMMON_TXN_LOG_CHANGES_H
#define COMMON_TXN_LOG_CHANGES_H

#include "common/audit/record.h"
#include "common/txn/net_changes.h"

/* All zeros is an empty one. */
struct log_changes {
	char *project;
	char *undoes;    /* the session that this one took back */
	char *box_draft; /* if it is a box, the draft that took its writes */
	struct net_changes effect; /* the changes that were applied */
	struct changes moves;    /* those of them that have `from`, in order */
	struct changes pending;  /* of a last intent that has no outcome */
	struct strlist branches; /* that a draft's commits arrived on */
	bool unrecorded;         /* it is a box that could write past the log */
	bool malformed;          /* an entry's changes made no sense */
};

/* A logfile_visitor, which stops at a malformed entry. */
bool log_changes_visit(void *logged, const json_t *entry);
void log_changes_free(struct log_changes *logged);

#endif
