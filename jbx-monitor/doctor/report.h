/* What `jailbox doctor` found, printed as it goes or as one JSON object. */
#ifndef JBX_MONITOR_DOCTOR_REPORT_H
#define JBX_MONITOR_DOCTOR_REPORT_H

#include "common/base/buf.h"

enum grade {
	GRADE_OK,
	GRADE_NOTE,   /* a session can run, but the buyer should know */
	GRADE_FAILED, /* no session should run */
};

/* All zeros but for `json` is an empty report. */
struct report {
	bool json;
	struct buf checks;
	unsigned int failures;
};

/* Unless the grade is GRADE_OK, the text gives the cause and the fix. */
void report_add(struct report *report, const char *name, enum grade grade,
    const char *fmt, ...) printf_like(4, 5);

/* Print the conclusion, free the report, and return the exit status. */
int report_finish(struct report *report);

#endif
