/* A whole answer in one buffer, for tests that play its sender. */
#ifndef REGRESS_LIB_ANSWER_H
#define REGRESS_LIB_ANSWER_H

#include "common/protocol/codec.h"

static inline void
answer_put(struct buf *out, const struct answer *answer)
{
	answer_put_head(out, answer);
	buf_add_span(out, answer->data);
}

#endif
