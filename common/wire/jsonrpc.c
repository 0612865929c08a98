#include "common/wire/jsonrpc.h"

#include <stdlib.h>

#include "common/base/jsonw.h"

struct rpc_batch {
	struct buf responses;
	size_t replies; /* that are not yet freed */
};

void
rpc_put_id(struct buf *out, const json_t *id)
{
	if (json_is_integer(id))
		buf_printf(
		    out, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
	else if (json_is_real(id))
		buf_printf(out, "%.17g", json_real_value(id));
	else if (json_is_string(id) && json_string_length(id) <= RPC_LIMIT_ID)
		jsonw_string(out, json_span(id));
}

struct rpc_reply
rpc_batch_new(void)
{
	struct rpc_batch *batch = xcalloc(1, sizeof(*batch));

	batch->replies = 1;
	return (struct rpc_reply){ .batch = batch };
}

struct rpc_reply
rpc_reply_beside(const struct rpc_reply *first)
{
	if (first->batch != NULL)
		first->batch->replies++;
	return (struct rpc_reply){ .batch = first->batch };
}

void
rpc_reply_free(struct rpc_output *output, struct rpc_reply *reply)
{
	struct rpc_batch *batch = reply->batch;

	buf_free(&reply->id);
	reply->batch = NULL;
	if (batch == NULL || --batch->replies > 0)
		return;
	if (batch->responses.len > 0) {
		buf_add_span(&output->lines, buf_span(&batch->responses));
		buf_add_str(&output->lines, "]\n");
	}
	output->batched -= batch->responses.len;
	buf_free(&batch->responses);
	free(batch);
}

static struct buf *
begin_item(struct rpc_output *output, const struct rpc_reply *reply)
{
	struct buf *out = &output->lines;

	if (reply->batch != NULL) {
		out = &reply->batch->responses;
		/* end_item() counts it again. */
		output->batched -= out->len;
		buf_add_str(out, out->len > 0 ? "," : "[");
	}
	return out;
}

static void
end_item(struct rpc_output *output, struct buf *out)
{
	if (out == &output->lines)
		buf_add_str(out, "\n");
	else
		output->batched += out->len;
}

void
rpc_put_response(struct rpc_output *output, const struct rpc_reply *reply,
    struct span response)
{
	struct buf *out = begin_item(output, reply);

	buf_add_span(out, response);
	end_item(output, out);
}

static struct buf *
begin(struct rpc_output *output, const struct rpc_reply *reply)
{
	struct buf *out = begin_item(output, reply);

	buf_add_str(out, "{\"jsonrpc\":\"2.0\",");
	if (reply->id.len > 0) {
		buf_add_str(out, "\"id\":");
		buf_add_span(out, buf_span(&reply->id));
		buf_add_str(out, ",");
	} else if (!output->no_null_id) {
		buf_add_str(out, "\"id\":null,");
	}
	return out;
}

struct buf *
rpc_begin_result(struct rpc_output *output, const struct rpc_reply *reply)
{
	struct buf *out = begin(output, reply);

	buf_add_str(out, "\"result\":{");
	return out;
}

struct buf *
rpc_begin_error(struct rpc_output *output, const struct rpc_reply *reply,
    enum rpc_error code, const char *message)
{
	struct buf *out = begin(output, reply);

	output->error = code;
	buf_printf(out, "\"error\":{\"code\":%d,\"message\":", code);
	jsonw_string(out, span_of(message));
	return out;
}

void
rpc_end(struct rpc_output *output, struct buf *out)
{
	buf_add_str(out, "}}");
	end_item(output, out);
}

bool
rpc_fail(struct rpc_output *output, const struct rpc_reply *reply,
    enum rpc_error code, const char *fmt, ...)
{
	autobuf struct buf message = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&message, fmt, ap);
	va_end(ap);
	rpc_end(
	    output, rpc_begin_error(output, reply, code, buf_cstr(&message)));
	return false;
}
