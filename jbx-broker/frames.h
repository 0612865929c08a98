/*
 * Scrubbing the server's side of a WebSocket (RFC 6455) as it passes. Pure.
 *
 * A key may lie across the frames of a message, so they are taken apart, and
 * whatever is ready goes on as a frame of its own. No message is held whole.
 */
#ifndef JBX_BROKER_FRAMES_H
#define JBX_BROKER_FRAMES_H

#include "jbx-broker/scrub.h"

/* Starts as all zeros. */
struct frames {
	uint64_t left;   /* of the data frame that is being read */
	bool final;      /* that frame ends its message */
	bool in_message; /* the last frame of one has yet to come */
	uint8_t opcode;  /* for the next frame that is written */
	struct buf held; /* see scrub_stream() */
};

/*
 * Append to `out` what `in` allows. What stays in `in` must come again. Fails
 * on a frame that is malformed, masked or compressed.
 */
must_check bool frames_pass(struct frames *frames,
    const struct scrubber *scrubber, struct cursor *in, struct buf *out);

#endif
