/* Comparing two versions of a file for a person to read. */
#ifndef JBX_SANDBOX_DIFFER_COMPARE_H
#define JBX_SANDBOX_DIFFER_COMPARE_H

#include "common/base/buf.h"

/* Append the body of a MSG_COMPARED. A version that does not exist is empty. */
void compare_files(struct buf *out, struct span old_file, struct span new_file);

#endif
