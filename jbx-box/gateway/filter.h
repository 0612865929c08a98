/*
 * What the gateway reads at the start of a connection: the names for
 * --allow-host, and a TLS hello for one of a secret's hosts, upon which the
 * connection goes to the broker. The server is dialled before either is seen,
 * since it may speak first.
 */
#ifndef JBX_BOX_GATEWAY_FILTER_H
#define JBX_BOX_GATEWAY_FILTER_H

#include "jbx-box/gateway/gateway.h"

/* Give a new tunnel a filter, if a connection to `to` needs one. */
void filter_start(
    struct gateway *gateway, struct tunnel *tunnel, const struct endpoint *to);

#endif
