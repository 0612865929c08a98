#include "common/wire/mcp_forward.h"

#include <stdlib.h>

#include "common/base/jsonw.h"

bool
mcp_take_greeting(struct mcp *mcp, struct span line, struct greeting *greeting)
{
	struct error ignored;
	json_auto_t *message = json_parse(line, &ignored);
	const json_t *result = json_object_get(message, "result");
	const char *project = json_cstring(json_object_get(result, "project"));
	const char *refusal = json_cstring(
	    json_object_get(json_object_get(message, "error"), "message"));

	if (!json_is_integer(json_object_get(message, "id"))) {
		free(greeting->refusal);
		greeting->refusal = refusal != NULL ? xstrdup(refusal) : NULL;
		return false;
	}
	if (project != NULL) {
		free(greeting->project);
		mcp->project = greeting->project = xstrdup(project);
	}

	/* An older server knows no greeting, and refuses writes for itself. */
	mcp_set_writable(
	    mcp, !json_is_false(json_object_get(result, "writable")));
	return true;
}

static void
begin_notification(struct buf *out, const char *name)
{
	buf_printf(out,
	    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/%s\",\"params\":{",
	    name);
}

static void
put_with_string(
    struct buf *out, const char *name, const char *member, const char *value)
{
	begin_notification(out, name);
	buf_printf(out, "\"%s\":", member);
	jsonw_string(out, span_of(value));
	buf_add_str(out, "}}\n");
}

void
mcp_put_settings(struct buf *out, const struct mcp *mcp)
{
	if (mcp->renounced) {
		begin_notification(out, "jailbox/readonly");
		buf_add_str(out, "}}\n");
	}
	for (size_t i = 0; i < mcp->second_names.count; i++)
		put_with_string(out, "jailbox/workspace", "path",
		    mcp->second_names.items[i]);
	if (mcp->max_result != 0) {
		begin_notification(out, "jailbox/max-result");
		buf_add_str(out, "\"bytes\":");
		buf_add_decimal(out, mcp->max_result);
		buf_add_str(out, "}}\n");
	}
	if (mcp->name != NULL)
		put_with_string(out, "jailbox/client", "name", mcp->name);
}

void
mcp_put_cancellation(struct buf *out, const struct mcp_call *call)
{
	begin_notification(out, "cancelled");
	buf_add_str(out, "\"requestId\":");
	buf_add_span(out, buf_span(&call->reply.id));
	buf_add_str(out, "}}\n");
}

struct span
mcp_request_in(struct span line, const struct mcp_call *call)
{
	struct cursor in = cursor_over(line);
	struct span item = line;

	if (call->reply.batch == NULL)
		return line;

	/* A byte order mark may come first. */
	while (cursor_more(&in) && in.rest.data[0] != '[')
		cursor_u8(&in);
	for (size_t i = 0; i <= call->position && jsonr_item(&in, i == 0); i++)
		item = jsonr_value(&in);
	return item;
}

void
mcp_keep_requests(struct mcp *mcp, struct span line, size_t most)
{
	struct mcp_call *call;

	TAILQ_FOREACH (call, &mcp->calls, link) {
		if (call->line == mcp->lines && line.len <= most)
			buf_add_span(
			    &call->request, mcp_request_in(line, call));
	}
}

void
mcp_take_response(struct mcp *mcp, struct span line)
{
	struct cursor in = cursor_over(line);
	struct mcp_call *call;
	struct span name, value;

	/* The id or the method comes early, so a long result is not parsed. */
	for (bool first = true; jsonr_member(&in, first, &name);
	     first = false) {
		value = jsonr_value(&in);
		if (jsonr_is_string(name, "method")) {
			buf_add_span(&mcp->out.lines, line);
			buf_add_str(&mcp->out.lines, "\n");
			return;
		}
		if (!jsonr_is_string(name, "id"))
			continue;
		TAILQ_FOREACH (call, &mcp->calls, link) {
			if (span_equal(buf_span(&call->reply.id), value)) {
				mcp_finish_whole(mcp, call, line);
				break;
			}
		}
		return;
	}
}
