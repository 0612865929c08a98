/* What the user is told before and after, all on standard error. */
#ifndef JBX_BOX_REPORT_H
#define JBX_BOX_REPORT_H

#include "jbx-box/log.h"

void report_start(const struct box_plan *plan, const struct restrictions *found,
    const char *name);
void report_end(const struct box_log *log, bool networked);

/* Not even --quiet leaves this out. */
void report_hazards(const struct strlist *hazards);

#endif
