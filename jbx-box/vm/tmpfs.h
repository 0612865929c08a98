/* Directories in the guest's memory that still show what the box has there. */
#ifndef JBX_BOX_VM_TMPFS_H
#define JBX_BOX_VM_TMPFS_H

/*
 * Cover `dir` with a tmpfs that has the same entries, but for the paths in
 * `omitted`, which is NULL or ends with NULL. An overlay would also catch the
 * writes to a project there. Fatal on failure.
 */
void cover_with_tmpfs(const char *dir, unsigned long flags, const char *options,
    const char *const *omitted);

#endif
