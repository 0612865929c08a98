/*
 * Which file each restricted path was when the box started. A box with --nested
 * and --write can move those files, and what hides one often goes by its path.
 */
#ifndef JBX_SANDBOX_READER_ORIGINALS_H
#define JBX_SANDBOX_READER_ORIGINALS_H

#include "common/base/strmap.h"

/* All zeros is none. */
struct originals {
	struct strlist paths;
	struct strmap identities; /* from a path to its file's */
	struct strmap files;      /* the same identities, as keys */
};

enum origin {
	ORIGIN_SAME,  /* the file that the path had, or no paths are noted */
	ORIGIN_MOVED, /* the file that another restricted path had */
	ORIGIN_NEW
};

/* Paths are relative to `root`. No link is followed. */
void originals_note(struct originals *originals, int root, const char *path);
bool original_in_place(
    const struct originals *originals, int root, const char *path);

/* `fd` is the file that is now at `path`. */
enum origin origin_of(
    const struct originals *originals, const char *path, int fd);
void originals_free(struct originals *originals);

#endif
