/* Writing JSON-RPC 2.0 responses, a line each, or a line for each batch. */
#ifndef COMMON_WIRE_JSONRPC_H
#define COMMON_WIRE_JSONRPC_H

#include "common/text/json.h"

#define RPC_LIMIT_ID 1024 /* bytes */

enum rpc_error {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
	RPC_HEADER_MISMATCH = -32020, /* MCP's, as is the next */
	RPC_UNSUPPORTED_VERSION = -32022
};

/* All zeros is empty. */
struct rpc_output {
	struct buf lines;     /* whole ones, for the owner to send and remove */
	size_t batched;       /* bytes that wait for the rest of their batch */
	bool no_null_id;      /* leave out an id that is not known */
	enum rpc_error error; /* the latest, or 0 */
};

/* Where a response goes. All zeros is for no request in particular. */
struct rpc_reply {
	struct buf id; /* as JSON; empty if the request had none to use */
	struct rpc_batch *batch;
};

/* Append an id or a progress token; or nothing, if the value cannot be one. */
void rpc_put_id(struct buf *out, const json_t *id);

/* The first reply of a batch, which leaves once all its replies are freed. */
struct rpc_reply rpc_batch_new(void);

/* One more reply in the batch of `first`, which need not have one. */
struct rpc_reply rpc_reply_beside(const struct rpc_reply *first);
void rpc_reply_free(struct rpc_output *output, struct rpc_reply *reply);

/*
 * Start a response, and return the buffer to which the members of its result,
 * or further members of its error, are appended. Then pass that to rpc_end().
 */
struct buf *rpc_begin_result(
    struct rpc_output *output, const struct rpc_reply *reply);
struct buf *rpc_begin_error(struct rpc_output *output,
    const struct rpc_reply *reply, enum rpc_error code, const char *message);
void rpc_end(struct rpc_output *output, struct buf *out);

/* A whole response that is JSON already. */
void rpc_put_response(struct rpc_output *output, const struct rpc_reply *reply,
    struct span response);

/* A whole error response. Returns false. */
bool rpc_fail(struct rpc_output *output, const struct rpc_reply *reply,
    enum rpc_error code, const char *fmt, ...) printf_like(4, 5);

#endif
