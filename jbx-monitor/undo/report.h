/* Telling the buyer, a line for each path, what an undo does. */
#ifndef JBX_MONITOR_UNDO_REPORT_H
#define JBX_MONITOR_UNDO_REPORT_H

#include "common/protocol/change.h"

/* A worker cannot give a file away. */
#define UNDO_OWNER_REMARK \
	"but not with its old owner or group; chown can mend that"

struct undo_report {
	bool dry_run;
	size_t undone;
	size_t already; /* back as they were */
	size_t left;    /* not, or not wholly, undone */
};

void undo_report_step(struct undo_report *report, const struct change *step);
void undo_report_stray(const struct undo_report *report, const char *path);
void undo_report_left(
    struct undo_report *report, const char *path, const char *why);
void undo_report_totals(const struct undo_report *report);

#endif
