/* Sockets. Those made here never block; -1 is a failure, with errno set. */
#ifndef JBX_BOX_NET_SOCKETS_H
#define JBX_BOX_NET_SOCKETS_H

#include <sys/socket.h>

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

/* Pass up to PASSED_MAX descriptors, or none, over a local socket. */
#define PASSED_MAX 3
must_check bool descriptors_send(int socket, const int *fds, size_t count);

/* Returns how many came, at most `room`. The kernel closes any others. */
size_t descriptors_receive(int socket, int *fds, size_t room);

/* Is the call that just failed worth making again later? */
bool try_again(void);
void set_nonblocking(int fd);

/* Take all the descriptors that the system allows, and return how many. */
size_t raise_descriptor_limit(void);

#endif
