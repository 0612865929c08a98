/* From the monitor's answer to the JSON that an agent gets. */
#ifndef COMMON_WIRE_TOOLRESULT_H
#define COMMON_WIRE_TOOLRESULT_H

#include "common/protocol/codec.h"

/*
 * Append the members of a result, without the braces around them: "content",
 * and "_meta" if there is anything to say in it. Of the call, only its `tool`
 * and `flags` matter. For a failure the one item is the answer's `data`.
 * `meta` is further members for "_meta", or NULL.
 */
void toolresult_put(struct buf *out, enum tool tool, uint32_t flags,
    const struct answer *answer, const char *meta);

#endif
