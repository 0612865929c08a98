/* The half of mcp.h that answers a tool's call. */
#include "common/wire/mcp_answer.h"

#include <stdlib.h>

#include "common/wire/toolresult.h"

/* Past this many bytes held for batches, a result gives way to an error. */
#define LIMIT_BATCHED MIB(32)
#define BATCH_FULL \
	"The call succeeded, but the batch has no room for its result. " \
	"Send large reads on their own."

struct buf *
mcp_begin_result(struct mcp *mcp, const struct rpc_reply *reply, bool stateless)
{
	struct buf *out = rpc_begin_result(&mcp->out, reply);

	if (stateless)
		buf_add_str(out, "\"resultType\":\"complete\",");
	return out;
}

void
mcp_progress(struct mcp *mcp, struct mcp_call *call)
{
	if (call->progress_token.len == 0 || call->cancelled)
		return;
	buf_printf(&mcp->out.lines,
	    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\","
	    "\"params\":{\"progressToken\":%s,\"progress\":%u,"
	    "\"message\":\"waiting for the buyer's approval\"}}\n",
	    buf_cstr(&call->progress_token), ++call->progress);
}

static void
put_result(
    struct mcp *mcp, const struct mcp_call *call, const struct answer *answer)
{
	struct buf *out = mcp_begin_result(mcp, &call->reply, call->stateless);

	toolresult_put(out, call->tool, call->flags, answer,
	    call->stateless ? SERVER_META : NULL);
	if (answer->status != ST_OK)
		buf_add_str(out, ",\"isError\":true");
	rpc_end(&mcp->out, out);
}

static void
put_failure(struct mcp *mcp, const struct mcp_call *call, enum status status,
    const char *text)
{
	put_result(mcp, call,
	    &(struct answer){ .status = status, .data = span_of(text) });
}

static bool
has_room(const struct mcp *mcp, const struct mcp_call *call)
{
	return call->reply.batch == NULL || mcp->out.batched <= LIMIT_BATCHED;
}

static void
put_answer(
    struct mcp *mcp, const struct mcp_call *call, const struct answer *answer)
{
	if (call->error != 0)
		rpc_fail(
		    &mcp->out, &call->reply, call->error, "%s", call->refusal);
	else if (call->refusal != NULL)
		put_failure(mcp, call, ST_INVALID, call->refusal);
	else if (answer == NULL)
		put_failure(mcp, call, ST_ENDED, status_text(ST_ENDED));
	else if (has_room(mcp, call) || answer->status != ST_OK)
		put_result(mcp, call, answer);
	else
		put_failure(mcp, call, ST_TOO_LARGE, BATCH_FULL);
}

/* A line end in JSON is mere white space, but would end our line. */
static void
put_on_one_line(struct buf *out, struct span json)
{
	uint8_t *start = buf_reserve(out, json.len), *end = start + json.len;

	buf_add_span(out, json);
	for (const char *c = "\r\n"; *c != '\0'; c++)
		for (uint8_t *at = start;
		     (at = memchr(at, *c, (size_t)(end - at))) != NULL;)
			*at = ' ';
}

static void
put_json_result(struct mcp *mcp, const struct mcp_call *call,
    struct span content, struct span meta)
{
	struct buf *out = mcp_begin_result(mcp, &call->reply, call->stateless);
	const bool members = meta.len > 0 && memchr(meta.data, ':', meta.len);

	buf_add_str(out, "\"content\":");
	put_on_one_line(out, content);
	if (members || call->stateless) {
		buf_add_str(out, ",\"_meta\":{");
		if (members)
			put_on_one_line(out, SPAN(meta.data + 1, meta.len - 2));
		if (call->stateless)
			buf_printf(out, "%s" SERVER_META, members ? "," : "");
		buf_add_str(out, "}");
	}
	rpc_end(&mcp->out, out);
}

void
mcp_call_free(struct mcp *mcp, struct mcp_call *call)
{
	rpc_reply_free(&mcp->out, &call->reply);
	TAILQ_REMOVE(&mcp->calls, call, link);
	buf_free(&call->progress_token);
	buf_free(&call->body);
	buf_free(&call->request);
	free(call->refusal);
	free(call);
}

void
mcp_finish(struct mcp *mcp, struct mcp_call *call, const struct answer *answer)
{
	if (!call->cancelled)
		put_answer(mcp, call, answer);
	mcp_call_free(mcp, call);
}

void
mcp_fail(struct mcp *mcp, struct mcp_call *call, const char *text)
{
	if (!call->cancelled)
		put_failure(mcp, call, ST_ENDED, text);
	mcp_call_free(mcp, call);
}

void
mcp_finish_lost(struct mcp *mcp, struct mcp_call *call)
{
	mcp_fail(mcp, call,
	    call->type == MSG_CALL && call->tool != TOOL_UNKNOWN &&
		    tools[call->tool].operation == OP_WRITE ?
		"The session ended before it answered, so it is unknown whether "
		"this change was applied. Look before you send it again." :
		"The session ended before it answered. Nothing was changed.");
}

void
mcp_finish_whole(struct mcp *mcp, struct mcp_call *call, struct span response)
{
	if (has_room(mcp, call))
		rpc_put_response(&mcp->out, &call->reply, response);
	else
		put_failure(mcp, call, ST_TOO_LARGE, BATCH_FULL);
	mcp_call_free(mcp, call);
}

void
mcp_finish_json(struct mcp *mcp, struct mcp_call *call, struct span content,
    struct span meta)
{
	if (!call->cancelled && has_room(mcp, call))
		put_json_result(mcp, call, content, meta);
	else if (!call->cancelled)
		put_failure(mcp, call, ST_TOO_LARGE, BATCH_FULL);
	mcp_call_free(mcp, call);
}
