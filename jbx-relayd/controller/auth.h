/* Judging keys and tokens, and locking out those who guess at them. */
#ifndef JBX_RELAYD_CONTROLLER_AUTH_H
#define JBX_RELAYD_CONTROLLER_AUTH_H

#include "jbx-relayd/controller/hosted.h"

struct credentials {
	struct span address;
	struct span secret;
	const char *job; /* that the route names, or "" */
};

enum bearer {
	BEARER_NOBODY,
	BEARER_AGENT, /* of the open session of that job */
	BEARER_OPERATOR
};

struct credentials credentials_get(struct cursor *in);
enum bearer auth_bearer(
    struct controller *controller, const struct credentials *shown);

/* How long a connect token can wait to be spent. */
uint64_t auth_token_life_ms(const struct controller *controller);

front_msg_handler auth_on_login;

#endif
