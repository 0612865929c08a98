/* What a guest needs for --pids, and for podman(1) to run containers. */
#ifndef JBX_BOX_VM_CONTAINERS_H
#define JBX_BOX_VM_CONTAINERS_H

#include <sys/types.h>

/* The kernel's command line gives the guest's init --pids in this variable. */
#define GUEST_PIDS "JAILBOX_PIDS"

/* For the guest's init to call while it is still root. Fatal on failure. */
void containers_prepare(uid_t user);

#endif
