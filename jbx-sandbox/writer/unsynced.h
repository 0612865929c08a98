/*
 * Open files and directories that are still to be synced. A few are synced one
 * by one. For more, one sync of their whole file system is far quicker.
 */
#ifndef JBX_SANDBOX_WRITER_UNSYNCED_H
#define JBX_SANDBOX_WRITER_UNSYNCED_H

#include <sys/types.h>

#include "common/base/util.h"

/* All zeros is empty. */
struct unsynced {
	struct unsynced_file {
		int fd;
		dev_t device;
		ino_t inode;
		bool whole_system;
	} items[32];
	size_t count;
	int error; /* errno of the first failure */
};

/* `fd` stays the caller's. It must not have been opened with O_PATH. */
void unsynced_add(struct unsynced *set, int fd);

/* Sync them all and empty the set. Sets errno on failure. */
must_check bool unsynced_flush(struct unsynced *set);

#endif
