#include "jbx-broker/frames.h"

#include "common/wire/ws.h"

#define RESERVED_BITS 0x70
#define OPCODE_BITS 0x0f
#define CONTINUATION 0x00
#define CONTROL 0x08
#define MASKED 0x80

static void
pass_data(struct frames *frames, const struct scrubber *scrubber,
    struct cursor *in, struct buf *out)
{
	const size_t len =
	    in->rest.len < frames->left ? in->rest.len : (size_t)frames->left;
	size_t ready;

	buf_add_span(&frames->held, cursor_raw(in, len));
	frames->left -= len;
	frames->in_message = frames->left > 0 || !frames->final;
	ready = scrub_stream(scrubber, &frames->held);
	if (!frames->in_message)
		ready = frames->held.len;
	else if (ready == 0)
		return;
	ws_put_header(out,
	    frames->opcode | (frames->in_message ? 0 : WS_FINAL_FRAME), ready);
	buf_add(out, frames->held.data, ready);
	buf_consume(&frames->held, ready);
	frames->opcode = CONTINUATION;
}

/* Takes nothing until a header, or a whole control frame, is there. */
static bool
take_header(struct frames *frames, const struct scrubber *scrubber,
    struct cursor *in, struct buf *out)
{
	struct cursor ahead = *in;
	const uint8_t first = cursor_u8(&ahead), second = cursor_u8(&ahead);
	const uint8_t opcode = first & OPCODE_BITS;
	const uint64_t len = second == WS_LENGTH_16 ? cursor_u16(&ahead) :
	    second == WS_LENGTH_64                  ? cursor_u64(&ahead) :
						      second;

	if ((first & RESERVED_BITS) || (second & MASKED) ||
	    ((opcode & CONTROL) && second >= WS_LENGTH_16))
		return false;
	if (ahead.bad || ((opcode & CONTROL) && ahead.rest.len < len))
		return true;
	*in = ahead;
	if (opcode & CONTROL) {
		ws_put_header(out, first, (size_t)len);
		buf_add_span(out, cursor_raw(in, (size_t)len));
		scrub(scrubber, out, out->len - (size_t)len);
		return true;
	}
	if (frames->in_message != (opcode == CONTINUATION))
		return false;
	if (!frames->in_message)
		frames->opcode = opcode;
	frames->final = first & WS_FINAL_FRAME;
	frames->left = len;
	pass_data(frames, scrubber, in, out);
	return true;
}

bool
frames_pass(struct frames *frames, const struct scrubber *scrubber,
    struct cursor *in, struct buf *out)
{
	for (size_t before = 0; in->rest.len > 0 && in->rest.len != before;) {
		before = in->rest.len;
		if (frames->left > 0)
			pass_data(frames, scrubber, in, out);
		else if (!take_header(frames, scrubber, in, out))
			return false;
	}
	return true;
}
