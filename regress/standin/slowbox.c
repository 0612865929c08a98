/*
 * With jbx-box's own main(), a box whose log is on a disk that a test controls.
 * A thread's sync says so on descriptor 3, waits for a byte there, and fails.
 * Never installed.
 */
#include <errno.h>
#include <unistd.h>

#define CONTROL_FD 3

/* The linker takes this one, and leaves libc's out. */
int
fdatasync(int fd)
{
	char byte;

	if (gettid() == getpid())
		return fsync(fd);
	if (write(CONTROL_FD, "s", 1) == 1 && read(CONTROL_FD, &byte, 1) == 1)
		errno = EIO;
	return -1;
}
