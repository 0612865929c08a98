/*
 * With jbx-monitor's own main(), a monitor whose state is on a disk that a test
 * controls. Its threads' syncs wait while $HOME/slow exists, and then fail if
 * $HOME/broken does. Never installed.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/util.h"

static bool
disk_is(const char *state)
{
	autofree char *path = xasprintf("%s/%s", getenv("HOME"), state);

	return gettid() != getpid() && access(path, F_OK) == 0;
}

/* The linker takes this one, and leaves libc's out. */
int
fdatasync(int fd)
{
	while (disk_is("slow"))
		usleep(1000);
	if (!disk_is("broken"))
		return fsync(fd);
	errno = EIO;
	return -1;
}
