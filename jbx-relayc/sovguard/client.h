/*
 * The conversation with SovGuard. A task is one request of the monitor's, and
 * may take many of HTTP. Each is answered exactly once, within its time limit.
 */
#ifndef JBX_RELAYC_SOVGUARD_CLIENT_H
#define JBX_RELAYC_SOVGUARD_CLIENT_H

#include "common/base/digest.h"
#include "common/protocol/messages.h"
#include "common/wire/url.h"
#include "jbx-relayc/net/net.h"

/* A scan may have to sit out the whole minute of a rate limit. */
#define SOVGUARD_SCAN_LIMIT_MS 75000
#define SOVGUARD_OTHER_LIMIT_MS 10000

struct sovguard_client;

/* May be called from within the function that began the task. */
typedef void sovguard_answer_fn(void *arg, uint32_t id,
    enum sovguard_outcome outcome, uint8_t score, const char *detail);

struct sovguard_client *sovguard_client_new(
    struct net *net, sovguard_answer_fn *answer, void *arg);

/* Drops the tasks that are under way, unanswered. */
void sovguard_client_free(struct sovguard_client *client);

/* As url_parse(), but plain http must name this machine outright. */
must_check bool sovguard_parse_url(
    struct url *url, const char *text, struct error *error);

/*
 * Take the settings, once, and try the key. Settings that can never work are
 * SOVGUARD_KEY_REFUSED too. `encryption_key` may be empty.
 */
void sovguard_client_start(struct sovguard_client *client, uint32_t id,
    const char *url, const char *key, const char *encryption_key);

/* These copy what they need. The service reads `content` as UTF-8. */
void sovguard_client_scan(struct sovguard_client *client, uint32_t id,
    const char *path, bool write, bool runs_on_host, struct span content);
void sovguard_client_report(struct sovguard_client *client, uint32_t id,
    const char *path, const struct digest *hash, uint8_t score);

#endif
