/* The guest's first file system: this program, its libraries, and modules. */
#ifndef JBX_BOX_VM_INITRAMFS_H
#define JBX_BOX_VM_INITRAMFS_H

#include "common/state/state.h"

/*
 * The path of one in the state directory, for the caller to free. It is made
 * anew when any file in it has changed. Fatal on failure.
 */
char *initramfs_get(
    const struct state *state, const char *self, const struct strlist *modules);

#endif
