/* The table of tools, as MCP's tools/list shows it. */
#ifndef COMMON_WIRE_TOOLSCHEMA_H
#define COMMON_WIRE_TOOLSCHEMA_H

#include "common/base/buf.h"

/* Append the array of tools; those that write only if `writable`. */
void toolschema_put(struct buf *out, bool writable);

#endif
