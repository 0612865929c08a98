/* Small things done with files all over the box. They set errno on failure. */
#ifndef JBX_BOX_FILES_H
#define JBX_BOX_FILES_H

#include "common/base/directory.h"

/* Append a file of at most `max` bytes. */
must_check bool read_file(const char *path, size_t max, struct buf *out);

/* The same where a box may write: a regular file, reached through no link. */
must_check bool read_real_file(const char *path, size_t max, struct buf *out);

/* Write a file that anyone may read, making it if need be. */
must_check bool write_file(const char *path, struct span data);

/* Make the directories above `path`. */
must_check bool make_parents(const char *path);

/* A descriptor from which `text` can be read. */
int text_descriptor(const char *text);

#endif
