/* What mcp.c, which takes requests, shares with mcp_answer.c. */
#ifndef COMMON_WIRE_MCP_ANSWER_H
#define COMMON_WIRE_MCP_ANSWER_H

#include "common/wire/mcp.h"

#define META "io.modelcontextprotocol/"
#define SERVER_INFO \
	"{\"name\":\"jailbox\",\"title\":\"Jailbox\"," \
	"\"version\":\"" PACKAGE_VERSION "\"}"
#define SERVER_META "\"" META "serverInfo\":" SERVER_INFO

/* rpc_begin_result(), and the members that every result starts with. */
struct buf *mcp_begin_result(
    struct mcp *mcp, const struct rpc_reply *reply, bool stateless);

/* Take a call off the list, answered or not. */
void mcp_call_free(struct mcp *mcp, struct mcp_call *call);

#endif
