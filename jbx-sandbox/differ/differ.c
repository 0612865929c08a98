#include "jbx-sandbox/differ/differ.h"

#include "common/base/limits.h"
#include "common/text/diff.h"
#include "jbx-sandbox/differ/compare.h"
#include "jbx-sandbox/differ/edit.h"

/* The diff that the agent gets for an edit. Returns false if it was cut. */
static bool
describe_edit(
    struct buf *out, const struct call *call, struct span old, struct span new)
{
	const size_t max =
	    call->max_result != 0 && call->max_result < LIMIT_EDIT_DIFF ?
	    (size_t)call->max_result :
	    LIMIT_EDIT_DIFF;
	autobuf struct buf old_text = { 0 }, new_text = { 0 };
	struct diff diff;
	size_t header;
	bool whole;

	diff_compute(&diff, text_decode(&old_text, old, encoding_detect(old)),
	    text_decode(&new_text, new, encoding_detect(new)));
	buf_printf(out, "--- a/%s\n+++ b/%s\n", call->path, call->path);
	header = out->len;
	if (!(whole = diff_unified(out, &diff, max))) {
		out->len = header;
		diff.abridged = true;
		diff_unified(out, &diff, max);
	}
	diff_free(&diff);
	return whole;
}

static void
rewrite(struct buf *out, struct cursor *in)
{
	const struct call call = call_get(in);
	const struct span old = cursor_bytes(in, LIMIT_FILE);
	const bool edit = call.tool == TOOL_EDIT_FILE;
	autobuf struct buf new = { 0 }, diff = { 0 };
	struct error error;
	const bool made =
	    (edit ? edits_apply(&new, old, call.content, &error) :
		    text_to_file(&new, call.content, old, &error)) == ST_OK;

	buf_put_u8(out, made);
	buf_put_u8(out,
	    made && edit && !describe_edit(&diff, &call, old, buf_span(&new)));
	buf_put_bytes(out, buf_span(&diff));
	buf_put_bytes(out, made ? buf_span(&new) : span_of(""));
}

static void
decode(struct buf *out, struct cursor *in)
{
	const enum encoding encoding = cursor_enum(in, ENC_COUNT);
	autobuf struct buf text = { 0 };

	buf_put_bytes(
	    out, text_decode(&text, cursor_bytes(in, LIMIT_FILE), encoding));
}

static void
compare(struct buf *out, struct cursor *in)
{
	const struct span old = cursor_bytes(in, LIMIT_FILE);

	compare_files(out, old, cursor_bytes(in, LIMIT_FILE));
}

static const struct {
	void (*run)(struct buf *out, struct cursor *in);
	enum msg_type reply;
} jobs[MSG_COUNT] = {
	[MSG_REWRITE] = { rewrite, MSG_REWRITTEN },
	[MSG_DECODE] = { decode, MSG_DECODED },
	[MSG_COMPARE] = { compare, MSG_COMPARED },
};

bool
differ_answer(const struct msg *request, struct msg *reply)
{
	struct cursor in = cursor_over(buf_span(&request->body));

	*reply = (struct msg){ jobs[request->type].reply, .id = request->id };
	if (jobs[request->type].run == NULL)
		return false;
	jobs[request->type].run(&reply->body, &in);
	return cursor_end(&in);
}
