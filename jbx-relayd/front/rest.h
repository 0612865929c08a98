/* The table of routes, and the parsing of those that the controller answers. */
#ifndef JBX_RELAYD_FRONT_REST_H
#define JBX_RELAYD_FRONT_REST_H

#include "jbx-relayd/front/request.h"

/* Take a request whose head has come. */
void rest_route(struct request *request);

/* The key that it presents, as a bearer token or as Junction41's cookie. */
struct span rest_secret(const struct request *request);

#endif
