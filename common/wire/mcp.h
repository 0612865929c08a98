/*
 * The server's side of the Model Context Protocol, with no transport: messages
 * go in, and lines of JSON collect in a buffer. It answers everything itself
 * but tools/call, which it lists for its owner to take to the monitor.
 * jailbox-mcp(7) describes the behaviour.
 */
#ifndef COMMON_WIRE_MCP_H
#define COMMON_WIRE_MCP_H

#include <sys/queue.h>

#include "common/base/strmap.h"
#include "common/protocol/codec.h"
#include "common/protocol/messages.h"
#include "common/wire/jsonrpc.h"

#define MCP_LIMIT_BATCH 64 /* messages */
#define MCP_LIMIT_NAME 100 /* bytes kept of a client's name */

#define MCP_WORKSPACE "/workspace" /* the project's second name in a box */

enum mcp_revision {
	MCP_UNDECIDED, /* requests are served all the same */
	MCP_2024_11_05,
	MCP_2025_03_26,
	MCP_2025_06_18,
	MCP_2025_11_25, /* the last to start with initialize */
	MCP_2026_07_28,
	MCP_REVISION_COUNT
};

/* A tools/call that has not been answered. */
struct mcp_call {
	TAILQ_ENTRY(mcp_call) link;
	enum tool tool;
	enum msg_type type; /* MSG_CALL or MSG_BAD_CALL */
	struct buf body; /* of that message; the owner may take or reuse it */
	bool cancelled;  /* by the client, which then gets no answer */
	size_t position; /* of its message in a batch */

	/* For the owner; zero at first. */
	uint32_t id;
	int stage;

	/* Private. */
	struct rpc_reply reply;
	bool stateless;
	uint32_t flags;
	char *refusal;        /* why it is a bad call */
	enum rpc_error error; /* if the message itself is at fault */
	struct buf progress_token;
	unsigned int progress;
};

/* The fields of Streamable HTTP that mirror a message; empty if absent. */
struct mcp_fields {
	struct span version;
	struct span method;
	struct span name;
};

/* One client's conversation. */
struct mcp {
	struct rpc_output out;
	TAILQ_HEAD(, mcp_call) calls; /* oldest first */
	char *name; /* the client's, or ""; NULL before its first request */

	/* Private. */
	const char *project;
	const struct mcp_fields *fields; /* if it is relayed */
	bool writable;
	bool renounced;              /* the client gave up its right to write */
	struct strlist second_names; /* by which the client knows the project */
	uint64_t max_result;
	enum mcp_revision revision;
};

/* Borrows `project`, the path that the client is told. */
void mcp_init(struct mcp *mcp, const char *project, bool writable);

/*
 * mcp_init() for one POST to a relay, borrowing `fields`. The buyer judges a
 * known tool's arguments, so here a MSG_CALL has an empty body.
 */
void mcp_init_relayed(
    struct mcp *mcp, const struct mcp_fields *fields, bool writable);
void mcp_free(struct mcp *mcp);

/* Take one message or batch. It may add calls, and mark calls as cancelled. */
void mcp_receive(struct mcp *mcp, struct span text);

/* Say that `call` waits for the buyer, if the client asked to be told. */
void mcp_progress(struct mcp *mcp, struct mcp_call *call);

/* Answer `call` and free it. With no `answer`, the session has ended. */
void mcp_finish(
    struct mcp *mcp, struct mcp_call *call, const struct answer *answer);

/* mcp_finish() with JSON: `content` is an array, `meta` an object or "". */
void mcp_finish_json(struct mcp *mcp, struct mcp_call *call,
    struct span content, struct span meta);

#endif
