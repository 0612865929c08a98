/* The lines above a change's diff: its name, and what a diff cannot show. */
#ifndef JBX_MONITOR_CONSOLE_HEADING_H
#define JBX_MONITOR_CONSOLE_HEADING_H

#include "jbx-monitor/judge/comparison.h"

/* Append painted lines, each with its newline. `move` is the word for one. */
void paint_heading(struct buf *out, const struct change *change,
    const struct comparison *c, const char *move);

#endif
