#include "common/protocol/write_order.h"

#include <sys/stat.h>

#include "common/base/limits.h"

static uint32_t
mode_get(struct cursor *in)
{
	const uint32_t mode = cursor_u32(in);

	in->bad |= mode > ALLPERMS;
	return mode;
}

void
state_put(struct buf *out, const struct file_state *state)
{
	buf_put_u8(out, (uint8_t)state->type);
	buf_put_u32(out, state->mode);
	buf_add_span(out, digest_span(&state->hash));
}

struct file_state
state_get(struct cursor *in)
{
	struct file_state state = { 0 };

	state.type = cursor_enum(in, FT_COUNT);
	state.mode = mode_get(in);
	state.hash = cursor_digest(in);
	return state;
}

void
write_order_put(struct buf *out, const struct write_order *order)
{
	buf_put_string(out, order->change.path);
	buf_put_string(out, order->change.from);
	state_put(out, &order->change.before);
	state_put(out, &order->change.after);
	buf_put_string(out, order->temporary);
	buf_put_u64(out, order->size);
	buf_put_u64(out, order->largest);
	buf_put_u32(out, order->needs);
	buf_put_u8(out, order->last);
}

struct write_order
write_order_get(struct cursor *in)
{
	struct write_order order;

	order.change.path = (char *)cursor_string(in, LIMIT_PATH);
	order.change.from = (char *)cursor_string(in, LIMIT_PATH);
	if (order.change.from[0] == '\0')
		order.change.from = NULL;
	order.change.before = state_get(in);
	order.change.after = state_get(in);
	order.temporary = cursor_string(in, LIMIT_PATH);
	order.size = cursor_u64(in);
	order.largest = cursor_u64(in);
	order.needs = cursor_u32(in);
	order.last = cursor_bool(in);
	return order;
}

void
write_outcome_put(struct buf *out, const struct write_outcome *outcome)
{
	buf_put_u8(out, (uint8_t)outcome->status);
	buf_put_string(out, outcome->detail);
	buf_put_u32(out, outcome->mode);
	buf_put_u8(out, outcome->other_owner);
}

struct write_outcome
write_outcome_get(struct cursor *in)
{
	struct write_outcome outcome;

	outcome.status = cursor_enum(in, ST_COUNT);
	outcome.detail = cursor_string(in, LIMIT_NOTE);
	outcome.mode = mode_get(in);
	outcome.other_owner = cursor_bool(in);
	return outcome;
}

bool
write_outcome_failed(const struct write_outcome *outcome)
{
	return outcome->status != ST_OK && outcome->status != ST_EXISTS;
}
