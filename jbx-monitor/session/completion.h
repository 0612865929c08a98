/* Finding the paths that Tab offers. Nothing of this reaches the agent. */
#ifndef JBX_MONITOR_SESSION_COMPLETION_H
#define JBX_MONITOR_SESSION_COMPLETION_H

#include "jbx-monitor/session/op.h"

/* Answer a CMD_COMPLETE, at once or when the reader has listed a directory. */
void completion_begin(struct session *s, const struct command *command);
void completion_listed(struct session *s, const struct op *op);

#endif
