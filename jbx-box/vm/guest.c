/* The guest's /init: it gets from the initramfs to where init.c can start. */
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <net/if.h>

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/files.h"
#include "jbx-box/inside/init.h"
#include "jbx-box/net/link.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/net/tunnel.h"
#include "jbx-box/vm/containers.h"
#include "jbx-box/vm/machine.h"
#include "jbx-box/vm/tmpfs.h"

#define NEW_ROOT "/new"
#define INTERFACE "eth0"
#define NINE_P "trans=virtio,version=9p2000.L,msize=512000,"
#define COMPRESSED_MODULE 4
#define PORT_WAIT_MS 20000

static const struct {
	const char *source;
	const char *path;
	const char *type;
	const char *options;
} mounts[] = {
	{ "root", NEW_ROOT, "9p", NINE_P "cache=mmap" },
	{ "usr", NEW_ROOT "/usr", "9p", NINE_P "cache=loose" },
	{ "proc", NEW_ROOT "/proc", "proc", "" },
	{ "sysfs", NEW_ROOT "/sys", "sysfs", "" },
	{ "dev", NEW_ROOT "/dev", "devtmpfs", "" },
	{ "devpts", NEW_ROOT "/dev/pts", "devpts", "ptmxmode=0666,mode=0620" },
	{ "tmpfs", NEW_ROOT "/dev/shm", "tmpfs", "mode=1777" },
	{ "tmpfs", NEW_ROOT BOX_RUNTIME, "tmpfs", "mode=1777" },
};

static const char *const device_links[][2] = {
	{ "/proc/self/fd", "/dev/fd" },
	{ "fd/0", "/dev/stdin" },
	{ "fd/1", "/dev/stdout" },
	{ "fd/2", "/dev/stderr" },
};

static struct tunnels tunnels;

static void
check(bool done, const char *what)
{
	if (!done)
		fatal("the guest cannot %s: %s", what, strerror(errno));
}

static void
load_modules(void)
{
	struct strlist names = { 0 };

	check(list_names(AT_FDCWD, GUEST_MODULES, &names) || errno == ENOENT,
	    "list its modules");
	for (size_t i = 0; i < names.count; i++) {
		autofree char *path =
		    xasprintf(GUEST_MODULES "/%s", names.items[i]);
		autoclose const int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (syscall(SYS_finit_module, fd, "",
			strstr(path, ".ko.") != NULL ? COMPRESSED_MODULE : 0) ==
		    -1)
			fatal("the guest cannot load %s: %s", path,
			    strerror(errno));
	}
	strlist_free(&names);
}

static void
switch_root(void)
{
	for (size_t i = 0; i < nitems(mounts); i++) {
		mkdir(mounts[i].path, 0755);
		if (mount(mounts[i].source, mounts[i].path, mounts[i].type,
			MS_NOSUID, mounts[i].options) == -1)
			fatal("the guest cannot mount %s: %s; its kernel needs "
			      "virtio and 9p",
			    mounts[i].type, strerror(errno));
	}
	check(chdir(NEW_ROOT) == 0 &&
		mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0 &&
		chdir("/") == 0,
	    "change its root");
	for (size_t i = 0; i < nitems(device_links); i++)
		check(symlink(device_links[i][0], device_links[i][1]) == 0,
		    "fill /dev");
}

/* The port appears a moment after its driver, under its device's number. */
static int
open_port(void)
{
	const uint64_t deadline = now_ms() + PORT_WAIT_MS;
	glob_t found;
	int fd = -1;

	while (fd == -1 && now_ms() < deadline) {
		if (glob("/dev/vport*p1", 0, NULL, &found) == 0)
			fd = open(
			    found.gl_pathv[0], O_RDWR | O_NONBLOCK | O_CLOEXEC);
		globfree(&found);
		usleep(1000);
	}
	check(fd != -1, "open its virtio-serial port");
	return fd;
}

static void
arrange_files(const struct command *command)
{
	const struct strlist *names = &command->second_names;

	/* The share of /usr is cached, and would not show the host's edits. */
	if (host_path_within(command->project, "/usr") ||
	    host_path_within(command->home, "/usr"))
		check(umount2("/usr", MNT_DETACH) == 0, "uncover /usr");

	/* The guest's own /tmp is faster than 9p. */
	cover_with_tmpfs("/tmp", MS_NOSUID, "mode=1777", NULL);

	/* Made on the host, each would be one 9p directory with two parents. */
	for (size_t i = 0; i < names->count; i += 2)
		check(mount(names->items[i + 1], names->items[i], NULL,
			  MS_BIND | MS_REC, NULL) == 0,
		    "mount a directory under a second name");
}

static void
on_loopback(evutil_socket_t listener, short what, void *base)
{
	const int inside = socket_accept(listener);
	union address address = { 0 };
	socklen_t len = sizeof(address);
	struct endpoint to;
	int outside = -1;

	(void)what;
	if (getsockname(inside, &address.any, &len) == 0) {
		to = endpoint_from(&address);
		to.ip = ip_of(ip_is_v4(&to.ip) ? GUEST_ROUTER : GUEST_ROUTER6);
		outside = socket_dial(&to, SOCK_STREAM);
	}
	if (outside != -1)
		tunnel_start(base, inside, outside, &tunnels);
	else
		cleanup_close(&inside);
}

/* An exception for the host's loopback would never leave the guest's. */
static void
carry_loopback(struct event_base *base, const struct strlist *exceptions)
{
	const struct ip four = ip_of("127.0.0.1"), six = ip_of("::1");
	struct endpoint at;

	for (size_t i = 0; i < exceptions->count; i++) {
		int fd;

		if (!endpoint_parse(&at, exceptions->items[i]) ||
		    (!ip_equal(&at.ip, &four) && !ip_equal(&at.ip, &six)))
			continue;
		if ((fd = socket_listen(&at, SOCK_STREAM)) == -1)
			check(errno == EADDRINUSE, "listen for --allow-addr");
		else
			event_add(xcheck(event_new(base, fd,
				      EV_READ | EV_PERSIST, on_loopback, base)),
			    NULL);
	}
}

static void
start_network(bool ipv6)
{
	check(link_up("lo"), "start loopback");
	if (if_nametoindex(INTERFACE) == 0)
		return;

	/* It is alone on its link, and need not wait to find that out. */
	check(!ipv6 ||
		write_file("/proc/sys/net/ipv6/conf/" INTERFACE "/accept_dad",
		    span_of("0")),
	    "set up IPv6");
	check(link_up(INTERFACE) &&
		link_add_address(INTERFACE, GUEST_IPV4, 26) &&
		link_add_default(INTERFACE, AF_INET, GUEST_ROUTER),
	    "set up IPv4");
	check(!ipv6 ||
		(link_add_address(INTERFACE, GUEST_IPV6, 64) &&
		    link_add_default(INTERFACE, AF_INET6, GUEST_ROUTER6)),
	    "set up IPv6");
}

static void
prepare(struct event_base *base, const struct command *command)
{
	const uid_t id = command->uid;

	check(sethostname("box", strlen("box")) == 0, "take its name");
	arrange_files(command);
	start_network(command->ipv6);
	containers_prepare(id);
	carry_loopback(base, &command->exceptions);
	check(setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 &&
		setresuid(id, id, id) == 0,
	    "change its user");
}

int
guest_main(int argc, char **argv)
{
	static const struct init_hooks hooks = { prepare, sync };
	struct event_base *base;
	int ends[2];

	(void)argc;
	(void)argv;
	if (getpid() != 1 || getuid() != 0)
		fatal_usage("this role is for the first process of a guest");
	program_invocation_short_name = xstrdup("jbx-box");
	load_modules();
	switch_root();

	/* A channel needs a socket, and the port is a character device. */
	base = xcheck(event_base_new());
	check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
		  ends) == 0,
	    "make a socket");
	tunnel_start(base, open_port(), ends[0], &tunnels);

	/* QEMU could not be running without its filter. */
	init_serve(base, ends[1], WALL_SECCOMP, &hooks);
}
