/* One of a session's files: on its own, or as a stretch of an export. */
#ifndef JBX_AUDIT_MEMBER_H
#define JBX_AUDIT_MEMBER_H

#include "common/base/digest.h"

struct member {
	char *name; /* for messages; NULL if there is no such file */
	int fd;
	bool in_export;
	uint64_t offset; /* these two only in an export */
	uint64_t size;
};

/*
 * Give `take` each piece in turn, until it returns false. A file on its own is
 * read from where it stands, so it may be a pipe. Sets errno on failure.
 */
must_check bool member_read(const struct member *member,
    bool (*take)(void *arg, struct span piece), void *arg);

/* These exit with EXIT_USAGE if they cannot read. */
void member_load(const struct member *member, size_t most, struct buf *out);
struct digest member_hash(const struct member *member);

#endif
