/* Finding a kernel that the distribution has installed, and its modules. */
#ifndef JBX_BOX_VM_KERNEL_H
#define JBX_BOX_VM_KERNEL_H

#include "common/base/strmap.h"

/*
 * The real path of `chosen`, or if that is NULL of the newest kernel that has
 * 9p, for the caller to free. Adds the modules that the guest needs, in the
 * order to load them. Fatal if there is none that will do.
 */
char *kernel_find(const char *chosen, struct strlist *modules);

/*
 * Add the file of module `name` to `files`, after all that it needs, by the
 * text of a modules.dep(5). Returns false if that does not have it. Pure.
 */
bool modules_add(struct strlist *files, const char *index, const char *name);

#endif
