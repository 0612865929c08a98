/* SovGuard's encrypted body: {iv, tag, data} in base64, by AES-256-GCM. */
#ifndef JBX_RELAYC_SOVGUARD_ENVELOPE_H
#define JBX_RELAYC_SOVGUARD_ENVELOPE_H

#include "common/base/buf.h"

struct envelope_key {
	uint8_t bytes[32];
};

must_check bool envelope_key_parse(
    struct envelope_key *key, const char *base64);

/* The longest text whose envelope fits in `size` bytes. */
size_t envelope_capacity(size_t size);

/* These append to `out`. An envelope that was altered does not open. */
void envelope_seal(
    struct buf *out, const struct envelope_key *key, struct span text);
must_check bool envelope_open(
    struct buf *out, const struct envelope_key *key, struct span envelope);

/* Append `bytes` as a JSON string in base64. */
void put_base64_string(struct buf *out, struct span bytes);

#endif
