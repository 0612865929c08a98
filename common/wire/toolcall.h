/* From a tool's name and JSON parameters to the call that the monitor takes. */
#ifndef COMMON_WIRE_TOOLCALL_H
#define COMMON_WIRE_TOOLCALL_H

#include "common/protocol/codec.h"
#include "common/text/json.h"

/* Borrows from the parameters, which must outlive it. */
struct toolcall {
	struct call call;
	struct span path;   /* as given and cut to LIMIT_PATH, for the log */
	struct buf content; /* call.content, where it had to be decoded */
};

/*
 * `name` and `params` are what the agent sent: any value, or NULL. Failure
 * leaves call.tool and `path` set for toolcall_put_bad(), and in `error` the
 * whole text for the agent. Either way, call toolcall_free() afterwards.
 */
must_check bool toolcall_decode(struct toolcall *toolcall, const json_t *name,
    const json_t *params, struct error *error);

/* Append the body of the MSG_BAD_CALL for a call that did not decode. */
void toolcall_put_bad(struct buf *out, const struct toolcall *toolcall);
void toolcall_free(struct toolcall *toolcall);

#endif
