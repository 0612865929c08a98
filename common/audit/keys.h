/*
 * Ed25519 keys and signed lines. The buyer's identity key (jailbox-identity(5))
 * signs nothing but certificates, each of which ties a session's id to a
 * session key. The session key signs lines.
 */
#ifndef COMMON_AUDIT_KEYS_H
#define COMMON_AUDIT_KEYS_H

#include "common/audit/record.h"
#include "common/state/state.h"

struct public_key {
	uint8_t bytes[32];
};

struct key_text {
	char text[45]; /* base64 */
};

struct key_text key_format(const struct public_key *key);
must_check bool key_parse(struct public_key *key, const char *text);
bool key_equal(const struct public_key *a, const struct public_key *b);

/* The public half of the identity, made if missing and `create`. */
must_check bool identity_public(const struct state *state, bool create,
    struct public_key *key, struct error *error);

struct certificate {
	char session[SESSION_ID_MAX + 1];
	struct public_key session_key;
	struct public_key identity;
	uint8_t signature[64];
};

/* The members session, sessionKey, identityKey and identitySignature. */
void certificate_record(struct buf *record, const struct certificate *cert);
must_check bool certificate_get(const json_t *entry, struct certificate *cert);
must_check bool certificate_valid(const struct certificate *cert);

/* A secret key, in locked memory that no dump includes. */
struct signer;

/* Make a session key, and have the identity certify it. */
struct signer *signer_new(const struct state *state, const char *session,
    struct certificate *cert, struct error *error);
void signer_free(struct signer *signer);

/* A relay's identity, which signs lines itself. It is made if need be. */
struct signer *signer_for_relay(
    const struct state *state, struct public_key *key, struct error *error);

/* A secret that only this signer can make, and always the same for `label`. */
struct digest signer_derive(const struct signer *signer, const char *label);

/* Sign the JSON object in `line`, and give it "signature" as last member. */
void signer_sign(const struct signer *signer, struct buf *line);
must_check bool line_is_signed(struct span line, const struct public_key *key);

/* A signed line gets pasted and mailed, so its line ending is no part of it. */
struct span line_without_end(struct span line);

#endif
