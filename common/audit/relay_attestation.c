#include "common/audit/relay_attestation.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "common/base/timestamp.h"

#define RELAY_ATTESTATION_VERSION 1

static void
record_claimed(struct buf *line, const char *name, const struct digest *hash)
{
	if (sodium_is_zero(hash->bytes, sizeof(hash->bytes)))
		record_null(line, name);
	else
		record_digest(line, name, hash);
}

void
relay_attestation_build(
    struct buf *line, const struct relay_attestation *attestation)
{
	const struct relay_attestation_claims *claims = &attestation->claims;
	const struct public_key *key = &claims->session_key;
	autobuf struct buf permissions = { 0 };

	record_bool(&permissions, "read", attestation->may_read);
	record_bool(&permissions, "write", attestation->may_write);

	buf_add_str(line, RELAY_ATTESTATION_MAGIC);
	record_number(line, "version", RELAY_ATTESTATION_VERSION);
	record_string(
	    line, "relayKey", key_format(&attestation->relay_key).text);
	record_string(line, "sessionId", attestation->session);
	record_string(line, "jobId", attestation->job);
	record_string(line, "mode", attestation->mode);
	record_object(line, "permissions", &permissions);
	record_string(
	    line, "startedAt", timestamp_format(attestation->started).text);
	record_string(
	    line, "endedAt", timestamp_format(attestation->ended).text);
	counts_record(line, &attestation->counts);
	if (sodium_is_zero(key->bytes, sizeof(key->bytes)))
		record_null(line, "sessionKey");
	else
		record_string(line, "sessionKey", key_format(key).text);
	record_claimed(line, "directoryHash", &claims->directory_hash);
	record_claimed(line, "logHash", &claims->log_hash);
	buf_add_str(line, "}");
}

static bool
says(const json_t *claims, const char *name, const char *text,
    struct error *error)
{
	return strcmp(record_get_word(claims, name), text) == 0 ||
	    fail(error, "its %s does not match the log", name);
}

/* A relay can miss a result, but the log has all that really happened. */
static bool
counts_agree(const json_t *members, const struct counts *counts,
    uint64_t *unseen, struct error *error)
{
	const struct {
		const char *name;
		uint64_t logged;
	} kinds[] = { { "reads", counts->reads }, { "writes", counts->writes },
		{ "listings", counts->listings },
		{ "searches", counts->searches } };

	for (size_t i = 0; i < nitems(kinds); i++) {
		const uint64_t seen = record_get_number(members, kinds[i].name);

		if (seen > kinds[i].logged)
			return fail(error,
			    "the relay saw %" PRIu64
			    " %s, but the log has %" PRIu64,
			    seen, kinds[i].name, kinds[i].logged);
		*unseen += kinds[i].logged - seen;
	}
	return true;
}

/* The buyer need not have told the relay a hash. */
static bool
null_or_says(const json_t *claims, const char *name, const struct digest *hash,
    struct error *error)
{
	return json_is_null(json_object_get(claims, name)) ||
	    says(claims, name, digest_format(hash).text, error);
}

static bool
agrees(const json_t *claims, const struct log_summary *log, uint64_t *unseen,
    struct error *error)
{
	if (strcmp(log->ending, "accepted") != 0)
		return fail(error, "the log is not sealed as accepted");
	return says(claims, "sessionKey",
		   key_format(&log->certificate.session_key).text, error) &&
	    null_or_says(
		claims, "directoryHash", &log->directory_hash, error) &&
	    null_or_says(claims, "logHash", &log->head, error) &&
	    counts_agree(
		json_object_get(claims, "counts"), &log->counts, unseen, error);
}

static bool
authentic(struct span line, const json_t *claims,
    const struct public_key *relay_key, struct public_key *signer,
    struct error *error)
{
	if (strcmp(record_get_word(claims, "type"),
		"jailbox-relay-attestation") != 0 ||
	    !key_parse(signer, record_get_word(claims, "relayKey")))
		return fail(error, "it is not a relay's attestation");
	if (!line_is_signed(line, signer))
		return fail(error, "its signature does not match");
	return relay_key == NULL || key_equal(relay_key, signer) ||
	    fail(error, "it is signed by relay %s, not %s",
		key_format(signer).text, key_format(relay_key).text);
}

enum verdict
relay_attestation_check(struct span file, const struct public_key *relay_key,
    const struct log_summary *log, struct public_key *signer, struct buf *job,
    uint64_t *unseen, struct error *error)
{
	const struct span line = line_without_end(file);
	autojson json_t *claims =
	    line.len <= RELAY_ATTESTATION_MAX ? record_parse(line) : NULL;

	*unseen = 0;
	if (!authentic(line, claims, relay_key, signer, error))
		return VERDICT_ALTERED;
	if (record_get_number(claims, "version") != RELAY_ATTESTATION_VERSION) {
		fail(error,
		    "it is not of version %d; a later Jailbox may read it",
		    RELAY_ATTESTATION_VERSION);
		return VERDICT_UNREADABLE;
	}
	buf_add_str(job, record_get_word(claims, "jobId"));
	if (log == NULL)
		return VERDICT_SEALED;
	if (!agrees(claims, log, unseen, error))
		return VERDICT_ALTERED;
	return json_is_null(json_object_get(claims, "logHash")) ?
	    VERDICT_UNSEALED :
	    VERDICT_SEALED;
}
