/* From a glob as it was typed to the plain patterns that it stands for. */
#ifndef COMMON_POLICY_EXPAND_H
#define COMMON_POLICY_EXPAND_H

#include "common/base/strmap.h"

/*
 * Append patterns for wild_match(), given enum glob_flag bits. One that holds
 * from the root starts with "/", and one for directories only ends with it.
 */
must_check bool glob_expand(struct strlist *patterns, const char *glob,
    unsigned int flags, struct error *error);

#endif
