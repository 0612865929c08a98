/* The secrets that the broker holds. Pure. */
#ifndef JBX_BROKER_KEYRING_H
#define JBX_BROKER_KEYRING_H

#include "common/wire/broker.h"

/* The placeholder is as long as the value. */
struct key {
	const char *name;
	const char *value;
	const char *placeholder;
	struct strlist hosts; /* see secret_hosts_match() */
};

/* Owns its keys. All zeros is an empty one. */
struct keyring {
	struct key keys[SECRETS_MAX];
	size_t count;
};

/* Add the key of a MSG_BROKER_SECRET. */
must_check bool keyring_add(struct keyring *keyring, struct span body);

/* The keys that may be sent to `host` at `port`: a bit for each. */
uint32_t keyring_select(
    const struct keyring *keyring, const char *host, uint16_t port);
void keyring_free(struct keyring *keyring);

#endif
