/* Files that are secrets by their role, with no name or prefix inside them. */
#ifndef JBX_SANDBOX_GUARD_KEYFILE_H
#define JBX_SANDBOX_GUARD_KEYFILE_H

#include "jbx-sandbox/guard/filekind.h"
#include "jbx-sandbox/guard/secrets.h"

/* A file that is named as PEM or DER counts as a key unless it is public. */
bool find_in_pem(
    struct span bytes, bool first, bool last, struct secret *secret);

/* Judge the whole of a small file like "secrets/db_password.txt". */
bool find_in_password_file(const char *path, const struct file_role *file,
    struct span text, struct secret *secret);

#endif
