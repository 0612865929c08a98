#include "jbx-relayc/relay/job.h"

#include <stdlib.h>
#include <string.h>

#include "common/wire/jsonrpc.h"
#include "common/wire/toolcall.h"

static const char *const ways_to_ask_for_less[TOOL_COUNT] = {
	[TOOL_READ_FILE] = "Read it in parts, with offset and limit.",
	[TOOL_LIST_DIRECTORY] = "Use find_files with a glob.",
	[TOOL_SEARCH_FILES] =
	    "Lower maxResults, or narrow the path or the glob.",
	[TOOL_DIRECTORY_TREE] = "Lower the depth, or name a subdirectory.",
	[TOOL_FIND_FILES] = "Narrow the path or the glob.",
	[TOOL_EDIT_FILE] = "Send fewer edits at a time.",
};

/* An id is a string. A whole number is taken too, as JSON-RPC has them. */
static void
take_id(struct job *job, const json_t *id, uint64_t agent)
{
	autobuf struct buf json = { 0 };
	autobuf struct buf key = { 0 };

	if (!json_is_integer(id) &&
	    (!json_is_string(id) || json_span(id).len > JOB_MAX_ID))
		return;
	rpc_put_id(&json, id);
	job->label.id = xstrdup(buf_cstr(&json));
	buf_put_u64(&key, agent);
	buf_add_span(
	    &key, json_is_string(id) ? json_span(id) : buf_span(&json));
	job->key = digest_of(buf_span(&key));
}

struct job *
job_new(const json_t *call, const char *flaw, uint64_t agent)
{
	struct job *job = xcalloc(1, sizeof(*job));
	struct toolcall decoded;
	struct error error;
	struct hasher print;
	bool valid = toolcall_decode(&decoded, json_object_get(call, "tool"),
	    json_object_get(call, "params"), &error);

	if (flaw != NULL)
		valid = fail(&error, "%s: %s. Send less in one call.",
		    status_text(ST_INVALID), flaw);
	take_id(job, json_object_get(call, "id"), agent);
	job->label.tool = decoded.call.tool;
	job->label.flags = decoded.call.flags;
	job->label.path = xstrndup(
	    decoded.path.len > 0 ? (const char *)decoded.path.data : "",
	    decoded.path.len);

	if (valid && job->label.id != NULL) {
		call_put(&job->bytes, &decoded.call);
		hasher_init(&print);
		hasher_add(&print, span_of(job->label.id));
		hasher_add(&print, buf_span(&job->bytes));
		decoded.call.key = job->print = hasher_finish(&print);
		job->bytes.len = 0;
		call_put(&job->bytes, &decoded.call);
	} else {
		job->status = ST_INVALID;
		job->refusal = xstrdup(valid ? "" : error.text);
		toolcall_put_bad(&job->bytes, &decoded);
	}
	toolcall_free(&decoded);
	return job;
}

void
job_free(struct job *job)
{
	free(job->label.id);
	free(job->label.path);
	free(job->refusal);
	free(job->metadata);
	buf_free(&job->bytes);
	free(job);
}

void
job_refuse(struct job *job, enum status status, const char *text)
{
	const struct toolcall refused = { .call.tool = job->label.tool,
		.path = span_of(job->label.path) };

	job->status = status;
	free(job->refusal);
	job->refusal = text != NULL ?
	    xstrdup(text) :
	    xasprintf("%s. %s", status_text(status), status_advice(status));
	buf_free(&job->bytes);
	toolcall_put_bad(&job->bytes, &refused);
}

void
job_answer(struct job *job, const struct answer *answer)
{
	job->status = answer->status;
	job->metadata = packet_metadata(&job->label, answer);
	buf_free(&job->bytes);
	packet_result(&job->bytes, &job->label, answer, job->metadata);
}

void
job_answer_refusal(struct job *job)
{
	job_answer(job,
	    &(struct answer){
		.status = job->status, .data = span_of(job->refusal) });
}

void
job_shrink(struct job *job, const char *obstacle, size_t max)
{
	const struct call_label *label = &job->label;
	const char *advice = ways_to_ask_for_less[label->tool];
	const bool changed = job->status == ST_OK &&
	    tool_operation(label->tool, label->flags) == OP_WRITE;
	autofree char *text = changed ?
	    xasprintf(
		"The change was made. Its report of %zu bytes is left out: %s.",
		job->bytes.len, obstacle) :
	    xasprintf("%s: the result has %zu bytes, and %s. %s",
		status_text(ST_TOO_LARGE), job->bytes.len, obstacle,
		advice != NULL ? advice : "Ask for less.");
	const struct answer answer = { .status = changed ? ST_OK : ST_TOO_LARGE,
		.path = "",
		.note = "",
		.mime = "",
		.data = span_of(text) };

	buf_free(&job->bytes);
	packet_result(&job->bytes, label, &answer, job->metadata);
	if (job->bytes.len <= max)
		return;

	/* A long path can make the metadata too much. */
	buf_free(&job->bytes);
	packet_result(&job->bytes, label, &answer, "{}");
}
