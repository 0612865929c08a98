/* What a new file takes over from the one that it is about to replace. */
#ifndef JBX_SANDBOX_WRITER_INHERIT_H
#define JBX_SANDBOX_WRITER_INHERIT_H

#include "common/base/util.h"

/* The user.* extended attributes, if the filesystem has any. Sets errno. */
must_check bool inherit_attributes(int fd, int old);

/* The owner, group and ACL: who may use a file must not change unasked. */
must_check bool inherit_access(int fd, int old, struct error *error);

#endif
