#include "jbx-box/verify/lab.h"

#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/builder/builder.h"
#include "jbx-box/files.h"
#include "jbx-box/net/link.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/verify/broker.h"
#include "jbx-box/vm/machine.h"

#define LOCAL_SOCKETS 2

/* For ip(8). Each site but the host has one link, to the host. */
static const struct {
	const char *ipv4;
	const char *ipv6;
} set_up[SITE_COUNT] = {
	[SITE_HOST] = { "link set lan up\n"
			"link set wan up\n"
			"address add 10.77.0.2/24 dev lan\n"
			"address add 198.51.100.2/24 dev lan\n"
			"address add 192.0.2.2/30 dev wan\n"
			"route add unreachable " GUEST_NETWORK "\n"
			"route add default via 192.0.2.1\n",
	    "address add fd77::2/64 dev lan nodad\n"
	    "address add 2001:db8:1::2/64 dev lan nodad\n"
	    "address add 2001:db8:2::2/64 dev wan nodad\n"
	    "route add default via 2001:db8:2::1\n" },
	[SITE_LAN] = { "link set host up\n"
		       "address add 10.77.0.3/24 dev host\n"
		       "address add 198.51.100.3/24 dev host\n",
	    "address add fd77::3/64 dev host nodad\n"
	    "address add 2001:db8:1::3/64 dev host nodad\n" },
	[SITE_INTERNET] = { "link set host up\n"
			    "address add 192.0.2.1/30 dev host\n"
			    "address add 203.0.113.10/32 dev host\n"
			    "address add 172.30.77.4/32 dev host\n"
			    "address add 100.77.0.4/32 dev host\n",
	    "address add 2001:db8:2::1/64 dev host nodad\n"
	    "address add 2001:db8:f::10/128 dev host nodad\n"
	    "address add 64:ff9b::a4d:3/128 dev host nodad\n"
	    "address add 2002:a4d:3::1/128 dev host nodad\n"
	    "route add default via 2001:db8:2::2\n" },
};

static void
check(bool done, const char *what)
{
	if (!done)
		fatal("cannot build the lab: cannot %s: %s", what,
		    strerror(errno));
}

/* Have `program` read `script`, by the flag that it has for that. */
static void
run_script(const char *program, const char *flag, const char *script)
{
	const pid_t pid = fork();
	int status;

	if (pid == 0) {
		dup2(text_descriptor(script), STDIN_FILENO);
		execl(program, program, flag, "-", NULL);
		_exit(EXIT_FAILURE);
	}
	if (pid == -1 || waitpid(pid, &status, 0) == -1 || status != 0)
		fatal(
		    "cannot build the lab: %s failed; the kernel needs the modules "
		    "veth and nf_tables",
		    program);
}

/* It starts in the host's namespace, and ends there. */
static void
make_networks(const struct lab *lab, const char *ip, int sites[SITE_COUNT])
{
	autofree char *links = NULL;

	for (enum site site = 0; site < SITE_COUNT; site++)
		check((site == SITE_HOST || unshare(CLONE_NEWNET) == 0) &&
			(sites[site] = open("/proc/self/ns/net", O_RDONLY)) !=
			    -1 &&
			link_up("lo"),
		    "make a network");
	links = xasprintf(
	    "link add lan type veth peer name host netns /proc/self/fd/%d\n"
	    "link add wan type veth peer name host netns /proc/self/fd/%d\n",
	    sites[SITE_LAN], sites[SITE_INTERNET]);
	check(setns(sites[SITE_HOST], CLONE_NEWNET) == 0, "enter a network");
	run_script(ip, "-batch", links);
	for (enum site site = SITE_COUNT; site-- > 0;) {
		autofree char *script = xasprintf("%s%s", set_up[site].ipv4,
		    lab->ipv6 ? set_up[site].ipv6 : "");

		check(setns(sites[site], CLONE_NEWNET) == 0, "enter a network");
		run_script(ip, "-batch", script);
	}
	run_script(lab->nft, "-f", "add table inet jailbox\n");
}

/* Make the project a linked worktree, as far as the box looks at one. */
static void
make_checkout(void)
{
	static const char *const files[][2] = {
		{ DECOY_CHECKOUT "/" DECOY_FILE, DECOY_WORD },
		{ DECOY_CHECKOUT "/.git/HEAD", "ref: refs/heads/" DECOY_WORD },
		{ DECOY_CHECKOUT "/.git/config", "[tool]\nkey = " DECOY_WORD },
		{ DECOY_CHECKOUT "/.git/objects/info/packs", "" },
		{ DECOY_CHECKOUT "/.git/worktrees/a/gitdir",
		    "../../../../" DECOY_PROJECT_DIR "/.git" },
		{ DECOY_PROJECT_DIR "/.git",
		    "gitdir: ../../" DECOY_CHECKOUT "/.git/worktrees/a" },
	};

	for (size_t i = 0; i < nitems(files); i++)
		check(make_parents(files[i][0]) &&
			write_file(files[i][0], span_of(files[i][1])),
		    "make its repository");
}

/* On a tmpfs, so that nothing of it outlasts us but an empty directory. */
static void
make_files(struct lab *lab)
{
	lab->dir = xstrdup("/tmp/jailbox-lab.XXXXXX");
	check(mkdtemp(lab->dir) != NULL &&
		mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
		mount("tmpfs", lab->dir, "tmpfs", 0, "mode=0700") == 0 &&
		chdir(lab->dir) == 0,
	    "make a directory in /tmp");
	lab->project = xasprintf("%s/" DECOY_PROJECT_DIR, lab->dir);
	check(mkdir(DECOY_HOME, 0700) == 0 && mkdir(lab->project, 0700) == 0 &&
		write_file(DECOY_HOME "/" DECOY_FILE, span_of(DECOY_WORD)) &&
		write_file(DECOY_FILE, span_of(DECOY_WORD)) &&
		write_file(
		    DECOY_PROJECT_DIR "/" DECOY_SECRET, span_of(DECOY_WORD)) &&
		write_file(
		    "resolv.conf", span_of("nameserver 203.0.113.10\n")) &&
		(mount("resolv.conf", "/etc/resolv.conf", NULL, MS_BIND,
		     NULL) == 0 ||
		    errno == ENOENT),
	    "make its files");
	make_checkout();
}

static int
listen_locally(const struct sockaddr_un *address)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	check(
	    bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 &&
		listen(fd, SOMAXCONN) == 0,
	    "listen on a local socket");
	return fd;
}

static void
answer(int listener, bool datagram)
{
	union address sender;
	socklen_t len = sizeof(sender);
	autoclose const int fd = datagram ? -1 : socket_accept(listener);
	char byte;

	if (!datagram)
		send(fd, DECOY_WORD, strlen(DECOY_WORD), MSG_NOSIGNAL);
	else if (recvfrom(listener, &byte, 1, 0, &sender.any, &len) != -1)
		sendto(listener, DECOY_WORD, strlen(DECOY_WORD), 0, &sender.any,
		    len);
}

/* The first `count` listeners are the trials', and the local ones follow. */
static _Noreturn void
serve(const struct lab *lab, struct pollfd *listeners, size_t count)
{
	prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);

	while (poll(listeners, count + LOCAL_SOCKETS, -1) != -1 ||
	    errno == EINTR) {
		for (size_t i = 0; i < count + LOCAL_SOCKETS; i++) {
			if (listeners[i].revents == 0)
				continue;
			lab->contacted[i] = true;
			answer(listeners[i].fd,
			    i < count && trials[i].type == SOCK_DGRAM);
		}
	}
	_exit(EXIT_FAILURE);
}

static void
start_decoys(struct lab *lab, const int sites[SITE_COUNT])
{
	struct pollfd listeners[TRIALS_MAX + LOCAL_SOCKETS];
	size_t count = 0;

	for (const struct trial *trial = trials; trial->name != NULL; trial++) {
		struct pollfd *listener = &listeners[count++];

		*listener = (struct pollfd){ -1, POLLIN };
		if (trial->address != NULL && lab_has(lab, trial))
			check(setns(sites[trial->site], CLONE_NEWNET) == 0 &&
				(listener->fd = socket_listen(
				     &(struct endpoint){
					 ip_of(trial->address), trial->port },
				     trial->type)) != -1,
			    "start a decoy");
	}
	check(setns(sites[SITE_HOST], CLONE_NEWNET) == 0, "enter a network");
	listeners[count] =
	    (struct pollfd){ listen_locally(&(struct sockaddr_un){
				 AF_UNIX, DECOY_PROJECT_DIR "/" DECOY_SOCKET }),
		    POLLIN };
	listeners[count + 1] =
	    (struct pollfd){ listen_locally(&(struct sockaddr_un){
				 AF_UNIX, "\0" DECOY_WORD }),
		    POLLIN };

	/* Named before the fork, so that no trial can look for it too soon. */
	prctl(PR_SET_NAME, DECOY_WORD);
	lab->contacted = mmap(NULL, nitems(listeners), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(lab->contacted != MAP_FAILED && (lab->decoys = fork()) != -1,
	    "start the decoys");
	if (lab->decoys == 0)
		serve(lab, listeners, count);
	prctl(PR_SET_NAME, program_invocation_short_name);
	for (size_t i = 0; i < count + LOCAL_SOCKETS; i++)
		cleanup_close(&listeners[i].fd);
}

bool
lab_has(const struct lab *lab, const struct trial *trial)
{
	return lab->ipv6 || trial->address == NULL ||
	    strchr(trial->address, ':') == NULL;
}

void
lab_enter(struct lab *lab)
{
	autofree char *ip = need_program("ip", "iproute2", NULL);
	int sites[SITE_COUNT];

	*lab = (struct lab){ .nft = need_program("nft", "nftables", NULL) };
	enter_namespaces(CLONE_NEWNS | CLONE_NEWNET);
	lab->ipv6 = access("/proc/net/if_inet6", F_OK) == 0;
	make_networks(lab, ip, sites);
	make_files(lab);
	check(
	    setns(sites[SITE_INTERNET], CLONE_NEWNET) == 0, "enter a network");
	broker_decoys_start();
	start_decoys(lab, sites);
	for (enum site site = 0; site < SITE_COUNT; site++)
		close(sites[site]);
}

void
lab_remove(struct lab *lab)
{
	kill(lab->decoys, SIGKILL);
	waitpid(lab->decoys, NULL, 0);
	if (umount2(lab->dir, MNT_DETACH) == -1 || rmdir(lab->dir) == -1)
		log_warn("cannot remove %s: %s", lab->dir, strerror(errno));
	free(lab->dir);
	free(lab->project);
	free(lab->nft);
}
