/*
 * --secret, on the supervisor's side. Each value goes from the environment
 * straight to the broker (jbx-broker/), and is wiped before the box's other
 * processes are forked.
 */
#ifndef JBX_BOX_SECRETS_H
#define JBX_BOX_SECRETS_H

#include "common/spawn/spawn.h"
#include "common/wire/broker.h"
#include "jbx-box/view.h"

/* In the box: its CA's certificate, and that with the system's. */
#define BOX_TRUST BOX_PRIVATE "/tls"
#define TRUST_AUTHORITY "/ca.pem"
#define TRUST_BUNDLE "/bundle.pem"

/* Beside them: has git answer a host's challenge with the placeholder. */
#define TRUST_GIT_CONFIG "/gitconfig"

struct secret {
	char *name;
	struct strlist hosts; /* see secret_hosts_match() */
};

/* Owns its strings. All zeros is none. */
struct secrets {
	struct secret items[SECRETS_MAX];
	size_t count;
};

struct box_options;

/* Add NAME=HOST[,HOST]. A second one for NAME adds hosts. Exits on a mistake.
 */
void secrets_add(struct secrets *secrets, const char *text);
const struct secret *secret_by_name(
    const struct secrets *secrets, const char *name);
void secrets_free(struct secrets *secrets);

/* Overwrite every variable of this process that holds a secret's value. */
void secrets_wipe(const struct secrets *secrets);

/* Does a box with these options have a broker? */
bool secrets_brokered(const struct box_options *options);

/*
 * Start the broker, if the box is to have one, and wipe the values. Adds to
 * `options` the placeholders, the variables that name the CA, and the hosts.
 * Returns the socket for the gateway, or -1. Exits on a value that won't do.
 */
int secrets_take(struct child *broker, struct box_options *options);

/* After MSG_BOX_BUILD: wait for the broker's CA, and send it to the builder. */
void secrets_send_trust(
    struct child *broker, const struct secrets *secrets, int builder);

/* For `jailbox doctor`: does a broker start, and make its CA? */
must_check bool secrets_available(struct error *error);

/* The banner's lines. */
void secrets_report(const struct box_options *options);

#endif
