/*
 * Mounting by descriptor, with the calls of Linux 5.12. The interface is
 * spelled out because libc's headers and the kernel's clash over it.
 */
#include <sys/mount.h>
#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "jbx-box/builder/internal.h"

enum {
	COPY_TREE = 1,
	BELOW_TOO = 0x8000,
	FROM_DESCRIPTOR = 0x04,
	TO_DESCRIPTOR = 0x40,

	READ_ONLY = 0x01,
	NO_SET_ID = 0x02,
	NO_DEVICES = 0x04,

	NO_LINKS = 0x04,
	BENEATH = 0x08,
};

struct attributes {
	uint64_t set;
	uint64_t clear;
	uint64_t propagation;
	uint64_t namespace;
};

static void
change(int at, const char *path, unsigned int flags, struct attributes to)
{
	if (syscall(SYS_mount_setattr, at, path, flags | AT_EMPTY_PATH, &to,
		sizeof(to)) == -1)
		builder_fail("set a mount's flags (the box needs Linux 5.12)");
}

int
tree_copy(int at, const char *path, bool writable)
{
	const int tree = (int)syscall(SYS_open_tree, at, path,
	    COPY_TREE | O_CLOEXEC | BELOW_TOO | AT_EMPTY_PATH);

	if (tree == -1)
		builder_fail("mount %s in the box", path);

	/* Private, or what is mounted on the copy would show on the host. */
	change(tree, "", BELOW_TOO,
	    (struct attributes){ .propagation = MS_PRIVATE,
		.set = NO_SET_ID | NO_DEVICES | (writable ? 0 : READ_ONLY) });
	return tree;
}

bool
tree_try_attach(int tree, int at, const char *path)
{
	const bool attached = syscall(SYS_move_mount, tree, "", at, path,
				  FROM_DESCRIPTOR | TO_DESCRIPTOR) == 0;

	if (!attached && errno != ENOENT)
		builder_fail(
		    "mount on %s", path[0] ? path : "a file of the project");
	close(tree);
	return attached;
}

void
tree_attach(int tree, int at, const char *path)
{
	if (!tree_try_attach(tree, at, path))
		builder_fail(
		    "mount on %s", path[0] ? path : "a file of the project");
}

void
tree_share(const char *path)
{
	change(AT_FDCWD, path, BELOW_TOO,
	    (struct attributes){ .propagation = MS_SHARED });
}

void
tree_make_read_only(const char *path, bool below_too)
{
	change(AT_FDCWD, path, below_too ? BELOW_TOO : 0,
	    (struct attributes){ .set = READ_ONLY });
}

void
tree_mirror(int from, const char *to)
{
	autofree char *path = xasprintf("/proc/self/fd/%d", from);

	if (mount(path, to, NULL, MS_BIND | MS_REC, NULL) == -1)
		builder_fail("mount on %s", to);
}

int
open_beneath(int at, const char *path)
{
	const uint64_t how[] = { O_PATH | O_NOFOLLOW | O_CLOEXEC, 0,
		NO_LINKS | BENEATH };
	long fd;

	do
		fd = syscall(SYS_openat2, at, path, how, sizeof(how));
	while (fd == -1 && errno == EAGAIN);
	return (int)fd;
}
