/* Passing descriptors between processes, and having enough of them. */
#ifndef COMMON_IPC_DESCRIPTORS_H
#define COMMON_IPC_DESCRIPTORS_H

#include "common/base/util.h"

/* Pass up to PASSED_MAX descriptors, or none, over a local socket. */
#define PASSED_MAX 3
must_check bool descriptors_send(int socket, const int *fds, size_t count);

/* Returns how many came, at most `room`. The kernel closes any others. */
size_t descriptors_receive(int socket, int *fds, size_t room);

/* Take all the descriptors that the system allows, and return how many. */
size_t raise_descriptor_limit(void);

#endif
