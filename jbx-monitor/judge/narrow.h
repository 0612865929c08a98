/* What the flags given with --resume may do to a session's rights. Pure. */
#ifndef JBX_MONITOR_JUDGE_NARROW_H
#define JBX_MONITOR_JUDGE_NARROW_H

#include "jbx-monitor/options.h"

/* Apply the flags that narrow `rights`. Fails if one would widen them. */
must_check bool narrow_rights(
    struct rights *rights, const struct options *flags, struct error *error);

#endif
