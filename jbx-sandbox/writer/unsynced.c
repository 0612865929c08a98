#include "jbx-sandbox/writer/unsynced.h"

#include <sys/stat.h>

#include <errno.h>
#include <unistd.h>

/* The most that are synced one by one on a file system. */
#define FEW 8

static bool
is_synced_with_another(const struct unsynced *set, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (set->items[i].whole_system &&
		    set->items[i].device == set->items[index].device)
			return true;
	return false;
}

static void
sync_all(struct unsynced *set)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct unsynced_file *file = &set->items[i];

		/* EINVAL: this file system has no way to sync a directory. */
		if (!is_synced_with_another(set, i) &&
		    (file->whole_system ? syncfs : fsync)(file->fd) == -1 &&
		    errno != EINVAL && set->error == 0)
			set->error = errno;
		close(file->fd);
	}
	set->count = 0;
}

void
unsynced_add(struct unsynced *set, int fd)
{
	struct unsynced_file *first = NULL;
	size_t neighbours = 0;
	struct stat st;

	if (fstat(fd, &st) == -1) {
		set->error = errno;
		return;
	}
	for (size_t i = 0; i < set->count; i++) {
		struct unsynced_file *file = &set->items[i];

		if (file->device != st.st_dev)
			continue;
		if (neighbours++ == 0)
			first = file;
		if (file->inode == st.st_ino)
			return;
	}
	if (neighbours == FEW) {
		first->whole_system = true;
		return;
	}
	if (set->count == nitems(set->items))
		sync_all(set);
	if ((fd = dup(fd)) == -1)
		set->error = errno;
	else
		set->items[set->count++] =
		    (struct unsynced_file){ fd, st.st_dev, st.st_ino };
}

bool
unsynced_flush(struct unsynced *set)
{
	sync_all(set);
	errno = set->error;
	set->error = 0;
	return errno == 0;
}
