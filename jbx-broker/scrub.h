/*
 * Taking keys out of what a server sends. Pure.
 *
 * Each key is looked for as it is, escaped for URLs and JSON in the usual ways,
 * in hex, and in base64 at any offset. The placeholder is put in its place,
 * spelled the same way, so no length ever changes.
 *
 * The box may be able to make a server send it a guess. So neither what is held
 * back nor the time taken may depend on how much of a key a guess has right,
 * which rules out memmem(3) and matching by prefix.
 */
#ifndef JBX_BROKER_SCRUB_H
#define JBX_BROKER_SCRUB_H

#include "jbx-broker/keyring.h"

struct scrubber;

struct scrubber *scrubber_new(const struct keyring *keyring);
void scrubber_free(struct scrubber *scrubber);

/* Scrub, in place, `text` from `start` to its end. */
void scrub(const struct scrubber *scrubber, struct buf *text, size_t start);

/*
 * Scrub the latest bytes of a stream, and return how many may be passed on. The
 * rest is an unfinished word, which must come again with what follows it. So a
 * line, or a server-sent event, is never held back.
 */
size_t scrub_stream(const struct scrubber *scrubber, struct buf *text);

#endif
