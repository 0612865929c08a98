/*
 * The events that the buyer sends, as Socket.IO packets. See jailbox-relay(7).
 * Each function appends one to an empty buffer. Those that take `max` leave
 * out what would make it longer than that.
 */
#ifndef JBX_RELAYC_RELAY_PACKETS_H
#define JBX_RELAYC_RELAY_PACKETS_H

#include "common/base/strmap.h"
#include "common/protocol/codec.h"

#define SESSION_KEY_SIZE 32

struct session_key {
	uint8_t bytes[SESSION_KEY_SIZE];
};

/* What a result must say about its call. */
struct call_label {
	char *id;   /* as JSON; NULL if the call had none to answer to */
	char *path; /* as the agent gave it */
	enum tool tool;
	uint32_t flags;
};

/* An event with no argument. */
void packet_bare(struct buf *out, const char *name);
void packet_session_key(struct buf *out, const struct session_key *key);

/* Overrides come first. Returns how many paths of both lists it took. */
size_t packet_prescan(struct buf *out, size_t max, const struct digest *hash,
    const struct strlist *excluded, const struct strlist *overrides);
void packet_override(struct buf *out, const char *path);

/* Lines are taken from the two ends in turn, the last one first. */
void packet_log(struct buf *out, size_t max, const struct session_key *key,
    const struct strlist *lines);

/* The `metadata` of a result. The caller frees it. */
char *packet_metadata(
    const struct call_label *label, const struct answer *answer);
void packet_result(struct buf *out, const struct call_label *label,
    const struct answer *answer, const char *metadata);

#endif
