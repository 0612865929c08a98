/*
 * Letting the programs in a draft's box rename its directories. The kernel
 * holds each rename until a thread of the box's first process has looked at it
 * and, for a directory, has called rebuild_tree(). Then the call goes on, as
 * the program's own.
 *
 * This is a convenience, not a wall: it runs inside, with the box's own rights.
 * Where it cannot work, such a rename fails with EXDEV, and mv(1) copies.
 */
#ifndef JBX_BOX_INSIDE_RENAMES_H
#define JBX_BOX_INSIDE_RENAMES_H

#define RENAMES_THREADS 2U

/* For all that the calling thread starts from now on. Call it once confined. */
void renames_watch(void);

#endif
