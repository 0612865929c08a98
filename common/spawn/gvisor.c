#include "common/spawn/gvisor.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <unistd.h>

#include "common/base/jsonw.h"

#define CAPABILITIES "[\"CAP_SYS_CHROOT\",\"CAP_SETPCAP\"]"

/*
 * runsc cannot remount its root in a user namespace, so that is left writable
 * here: bubblewrap has made it read-only. The project is a mount of its own
 * because gVisor assumes that nobody else changes the root.
 */
int
gvisor_config(const struct words *argv, bool writable)
{
	autobuf struct buf json = { 0 };
	const int fd = memfd_create("config.json", 0);

	buf_add_str(&json, "{\"ociVersion\":\"1.0.0\",\"process\":{\"args\":[");
	for (size_t i = 0; i < argv->count; i++) {
		buf_add_str(&json, i > 0 ? "," : "");
		jsonw_string(&json, span_of(argv->list[i]));
	}
	buf_printf(&json,
	    "],\"cwd\":\"/\",\"noNewPrivileges\":true,"
	    "\"user\":{\"uid\":0,\"gid\":0,\"umask\":%u},"
	    "\"capabilities\":{\"bounding\":" CAPABILITIES
	    ",\"permitted\":" CAPABILITIES ",\"effective\":" CAPABILITIES "}},"
	    "\"root\":{\"path\":\"" GVISOR_ROOT "\",\"readonly\":false},"
	    "\"mounts\":[{\"type\":\"bind\","
	    "\"source\":\"" GVISOR_ROOT PROJECT_MOUNT "\","
	    "\"destination\":\"" PROJECT_MOUNT "\","
	    "\"options\":[\"rbind\",\"%s\"]}]}",
	    (unsigned int)umask(0), writable ? "rw" : "ro");
	if (fd == -1 || !write_all(fd, json.data, json.len) ||
	    lseek(fd, 0, SEEK_SET) == -1)
		launch_fail("write runsc's configuration");
	return fd;
}

/* All that runsc keeps is on bubblewrap's tmpfs, and goes with it. */
void
gvisor_command(struct words *bwrap, bool writer)
{
	/* Mapping id 0 into runsc's own namespace would need CAP_SETFCAP. */
	WORDS_ADD(bwrap, "--uid", "1000", "--gid", "1000");

	/*
	 * runsc mounts a read-only /proc, which the kernel allows only where a
	 * whole one is mounted already. For root, bubblewrap covers parts of
	 * its own. This one is out of reach once the tmpfs below is on top of
	 * it.
	 */
	if (getuid() == 0)
		WORDS_ADD(bwrap, "--ro-bind", "/proc", "/tmp/proc");
	WORDS_ADD(bwrap, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp");
	WORDS_ADD(bwrap, "--", GVISOR_RUNSC, "--rootless", "--network=none",
	    "--ignore-cgroups", "--overlay2=none", "--root=/tmp/state");

	/* Its cache of names holds descriptors that a group of changes needs.
	 */
	if (writer)
		WORDS_ADD(bwrap, "--dcache=128");
	WORDS_ADD(bwrap, "run", "--bundle=/bundle", "worker");
}
