#include "jbx-monitor/judge/reply.h"

#include <inttypes.h>

void
reply_failure(
    struct buf *text, const struct call *call, const struct answer *result)
{
	buf_add_str(text, is_given(call->path) ? call->path : ".");
	if (is_given(call->destination))
		buf_printf(text, " -> %s", call->destination);
	buf_printf(text, ": %s", status_text(result->status));
	if (result->status == ST_LINK && is_given(result->path))
		buf_printf(text, " (the real path is %s)", result->path);
	else if (is_given(result->note))
		buf_printf(text, " (%s)", result->note);
	buf_printf(text, ". %s", status_advice(result->status));
}

void
reply_change(struct buf *text, enum tool tool, const struct plan *plan,
    struct answer *result)
{
	switch (tool) {
	case TOOL_EDIT_FILE:
		if (result->truncated)
			result->note =
			    "The diff is cut, at its end or where a long line "
			    "has \"[...]\"; the edit is not. "
			    "Use read_file to see the rest.";
		break;
	case TOOL_CREATE_DIRECTORY:
		buf_printf(text, "%s: %s",
		    plan->changes.count > 0 ? "Created directory" :
					      "Directory already exists",
		    result->path);
		break;
	case TOOL_DELETE_FILE:
		buf_printf(text, "Deleted: %s", result->path);
		break;
	case TOOL_MOVE_FILE:
		buf_printf(
		    text, "Moved: %s -> %s", result->path, result->destination);
		break;
	default:
		buf_printf(text, "Written: %s (%" PRIu64 " bytes)",
		    result->path, plan_size(plan));
	}
}

void
reply_part(struct buf *text, const struct plan *plan, struct span hunks)
{
	buf_printf(text,
	    "PARTLY written: %s (%" PRIu64
	    " bytes). The buyer took only some hunks of "
	    "this change, so the file is NOT what you sent. Read it before you change it again.",
	    plan_file(plan)->path, plan_size(plan));
	buf_add_span(text, hunks);
}
