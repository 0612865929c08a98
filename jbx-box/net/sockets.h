/* Sockets. Those made here never block; -1 is a failure, with errno set. */
#ifndef JBX_BOX_NET_SOCKETS_H
#define JBX_BOX_NET_SOCKETS_H

#include <sys/socket.h>

#include "common/ipc/descriptors.h"
#include "jbx-box/net/address.h"

/* `type` is SOCK_STREAM or SOCK_DGRAM. */
int socket_listen(const struct endpoint *endpoint, int type);
int socket_accept(int listener);

/* The connection may still be under way: writing tells. */
int socket_dial(const struct endpoint *endpoint, int type);

/* Send a keep-alive each second. A peer that is gone answers with a reset. */
void socket_probe(int fd);

/* Close so that the peer sees a reset, and not an orderly end. */
void socket_abort(int fd);

/* Is the call that just failed worth making again later? */
bool try_again(void);
void set_nonblocking(int fd);

#endif
