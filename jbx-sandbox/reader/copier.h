/*
 * The copier: jbx-sandbox in the role that takes the secrets out of the files
 * which `jailbox run` copies to an agent's home. It opens no file.
 */
#ifndef JBX_SANDBOX_READER_COPIER_H
#define JBX_SANDBOX_READER_COPIER_H

#include "common/base/strmap.h"

/*
 * Append what may be copied of the file `path`, and add to `left_out` the names
 * of what may not. Returns NULL, or why none of it may be. Pure.
 */
const char *copier_clean(struct buf *out, struct span file, const char *path,
    const struct strlist *omit, struct strlist *left_out);

/* Answer each MSG_CLEAN_COPY. `omit` has top-level names, and ends in NULL. */
int copier_main(char **omit);

#endif
