/* What the user is told before and after, all on standard error. */
#ifndef JBX_BOX_REPORT_H
#define JBX_BOX_REPORT_H

#include "jbx-box/git/git.h"
#include "jbx-box/log.h"

/* One escaped line, and one with as much of a list as fits. */
void say(const char *label, const char *fmt, ...) printf_like(2, 3);
void say_some(const char *label, const struct strlist *list);

void report_start(const struct box_plan *plan, const struct restrictions *found,
    const struct box_git *git, const char *name);
void report_end(const struct box_log *log, bool networked);

/* Not even --quiet leaves this out. */
void report_changes(const struct restrictions *found);

#endif
