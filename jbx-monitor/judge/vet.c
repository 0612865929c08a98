#include "jbx-monitor/judge/vet.h"

#include "common/base/limits.h"
#include "common/policy/path.h"

#define CUT_SHORT \
	"The rest is left out: checking it against the session's rules takes " \
	"too much work. Ask for less at once, or ask the buyer for fewer " \
	"wildcard rules in .jailboxignore and the flags."

bool
vet_failure(const struct policy *policy, const struct answer *answer,
    struct answer *result)
{
	const bool named = answer->path[0] != '\0';

	if (named && !path_is_clean(answer->path))
		return false;
	*result = (struct answer){ .status = answer->status };
	if (named && policy_may_read(policy, answer->path, true) != ST_OK &&
	    policy_may_read(policy, answer->path, false) != ST_OK) {
		result->status = policy_may_read(policy, answer->path, false);
		return true;
	}
	result->path = answer->path;

	/* A note on a refused path could tell what is there. */
	if (answer->status != ST_EXCLUDED &&
	    answer->status != ST_OUT_OF_SCOPE && answer->status != ST_OUTSIDE)
		result->note = answer->note;
	return true;
}

/*
 * A hidden entry is dropped rather than held against the reader: a rule may
 * have been added while it worked. If the budget runs out, so are all the
 * entries after that.
 */
static bool
vet_entries(const struct policy *policy, enum tool tool,
    const struct answer *answer, struct buf *kept)
{
	struct policy_memo *memo = policy_memo_new();
	struct cursor in = cursor_over(answer->entries);
	bool valid = answer->entries.len <= LIMIT_RESULT;

	for (size_t count = 1;
	     valid && cursor_more(&in) && !policy_ran_out(policy); count++) {
		const uint8_t *start = in.rest.data;
		const struct entry entry = entry_get(&in);

		valid = !in.bad && count <= LIMIT_ENTRIES &&
		    path_is_clean(entry.path) &&
		    path_within(entry.path, answer->path) &&
		    (tool == TOOL_SEARCH_FILES ? entry.type == FT_FILE :
						 entry.data.len == 0);
		if (valid &&
		    policy_hides_next(policy, memo, entry.path,
			entry.type == FT_DIRECTORY) == REASON_NONE)
			buf_add(kept, start, (size_t)(in.rest.data - start));
	}
	policy_memo_free(memo);
	return valid;
}

static bool
is_directory(enum tool tool, const struct answer *answer)
{
	switch (tool) {
	case TOOL_READ_FILE:
		return false;
	case TOOL_GET_FILE_INFO:
		return answer->type == FT_DIRECTORY;
	case TOOL_SEARCH_FILES:
		return answer->type != FT_FILE;
	default:
		return true;
	}
}

bool
vet_reading(const struct policy *policy, const struct call *call,
    const struct answer *answer, struct answer *result, struct buf *entries)
{
	const bool directory = is_directory(call->tool, answer);
	enum status status;

	if (!path_is_clean(answer->path))
		return false;
	status = policy_may_read(policy, call->path, directory);
	if (status == ST_OK)
		status = policy_may_read(policy, answer->path, directory);
	*result = (struct answer){ .status = status };
	if (status != ST_OK)
		return true;

	result->path = answer->path;
	result->note = answer->note;
	result->truncated = answer->truncated;
	result->type = answer->type;
	result->encoding = answer->encoding;
	switch (call->tool) {
	case TOOL_READ_FILE:
		result->mime = answer->mime;
		result->lines = answer->lines;
		result->data = answer->data;
		result->size = answer->data.len;
		result->hash = digest_of(answer->data);
		result->hashed = true;
		return true;
	case TOOL_GET_FILE_INFO:
		result->mode = answer->mode;
		result->size = answer->size;
		result->lines = answer->lines;
		result->modified = answer->modified;
		return true;
	default:
		if (!vet_entries(policy, call->tool, answer, entries))
			return false;
		result->entries = buf_span(entries);
		if (policy_ran_out(policy)) {
			result->truncated = true;
			result->note = CUT_SHORT;
		}
		return true;
	}
}
