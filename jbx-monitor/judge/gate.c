#include "jbx-monitor/judge/gate.h"

#include "common/base/limits.h"
#include "common/policy/path.h"

static enum status
judge_as(const struct policy *policy, enum operation operation,
    const char *path, bool directory)
{
	if (operation == OP_WRITE)
		return policy_may_write(policy, path, directory, false);
	return policy_may_read(policy, path, directory);
}

static enum status
judge_path(
    const struct policy *policy, const struct call *call, const char *path)
{
	const enum operation operation =
	    tool_operation(call->tool, call->flags);
	const enum status as_file = judge_as(policy, operation, path, false);

	switch (call->tool) {
	case TOOL_WRITE_FILE:
	case TOOL_EDIT_FILE:
		return as_file;
	case TOOL_CREATE_DIRECTORY:
		return judge_as(policy, operation, path, true);
	default:
		/* It may be either; the answer is judged as what it is. */
		if (as_file != ST_OK &&
		    judge_as(policy, operation, path, true) != ST_OK)
			return as_file;
		return ST_OK;
	}
}

enum status
gate_paths(const struct policy *policy, enum mode mode, const struct call *call)
{
	enum status status;

	if (tool_operation(call->tool, call->flags) == OP_WRITE &&
	    mode == MODE_READ_ONLY)
		return ST_READ_ONLY;
	status = judge_path(policy, call, call->path);
	if (status == ST_OK && call->tool == TOOL_MOVE_FILE)
		status = judge_path(policy, call, call->destination);
	return status;
}

static bool
would_pass(const struct meter *meter, enum quota quota, uint64_t amount)
{
	const uint64_t limit = meter->limits[quota];

	return limit != UNLIMITED &&
	    (amount > limit || meter->used[quota] > limit - amount);
}

enum quota
gate_quota(const struct meter *meter, enum operation operation, uint64_t size)
{
	const enum quota counted =
	    operation == OP_WRITE ? QUOTA_WRITES : QUOTA_READS;

	/* A listing gives away no content, and counts only by its size. */
	if (operation != OP_LIST && would_pass(meter, counted, 1))
		return counted;
	if (would_pass(meter, QUOTA_TRANSFER, size > 0 ? size : 1))
		return QUOTA_TRANSFER;
	return QUOTA_COUNT;
}

bool
gate_is_risky(const struct review *review)
{
	return review->hazard == HAZARD_HOST || review->score >= SCORE_BLOCK ||
	    review->unscanned || review->outdated || review->in_part;
}

bool
gate_covers(const struct review *review, const char *path)
{
	return path_within(review->path, path) &&
	    (review->destination == NULL ||
		path_within(review->destination, path));
}

const char *
gate_grant(const struct review *review, const struct strlist *grants)
{
	if (gate_is_risky(review))
		return NULL;
	for (size_t i = 0; i < grants->count; i++)
		if (gate_covers(review, grants->items[i]))
			return grants->items[i];
	return NULL;
}
