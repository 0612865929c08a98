/*
 * For a conversation (mcp.h) whose tool calls another Jailbox server carries
 * out: what to send to that server, and how to take its lines.
 */
#ifndef COMMON_WIRE_MCP_FORWARD_H
#define COMMON_WIRE_MCP_FORWARD_H

#include "common/wire/mcp.h"

/* The first line to send. Send nothing else until it is answered. */
#define MCP_GREETING \
	"{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"jailbox/session\"}\n"

/* The caller frees both. */
struct greeting {
	char *project; /* which the conversation borrows */
	char *refusal; /* why the server will not serve us, or NULL */
};

/* Take the answer to MCP_GREETING. Returns false if it is a refusal. */
bool mcp_take_greeting(
    struct mcp *mcp, struct span line, struct greeting *greeting);

/* Append the notifications that say what holds for this client alone. */
void mcp_put_settings(struct buf *out, const struct mcp *mcp);
void mcp_put_cancellation(struct buf *out, const struct mcp_call *call);

/* The text of `call` within `line`, which mcp_receive() has just been given. */
struct span mcp_request_in(struct span line, const struct mcp_call *call);

/* Copy that text to the `request` of each new call, up to `most` bytes long. */
void mcp_keep_requests(struct mcp *mcp, struct span line, size_t most);

/* Pass on a notification, or a response to a call that is still open. */
void mcp_take_response(struct mcp *mcp, struct span line);

#endif
