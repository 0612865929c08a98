/*
 * One replacement in UTF-8 text. LF and CRLF match each other, new lines end as
 * their neighbours do, and whatever the edit does not change keeps its bytes.
 */
#ifndef JBX_SANDBOX_DIFFER_EDIT_H
#define JBX_SANDBOX_DIFFER_EDIT_H

#include "common/protocol/codec.h"

/*
 * Append the edited text to `out`. Gives ST_OK, or else ST_INVALID, ST_NO_MATCH
 * or ST_TOO_LARGE with the detail in `error`.
 */
must_check enum status edit_apply(struct buf *out, struct span text,
    const struct edit *edit, struct error *error);

/*
 * The same for a whole file in any encoding and a call's encoded edits, each
 * applied to the result of the one before. Also gives ST_BINARY or ST_ENCODING.
 */
must_check enum status edits_apply(
    struct buf *out, struct span file, struct span edits, struct error *error);

/*
 * Encode `text` as a whole file, in the encoding of the `old` one. If that is
 * in doubt, only ASCII may be new. Gives ST_OK, ST_ENCODING or ST_TOO_LARGE.
 */
must_check enum status text_to_file(
    struct buf *out, struct span text, struct span old, struct error *error);

/* Returns `text` if it has no CR, and otherwise the contents of `copy`. */
struct span crlf_to_lf(struct buf *copy, struct span text);

#endif
