#include "jbx-box/verify/trials.h"

#include <sys/mount.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <glob.h>
#include <netdb.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/builder/builder.h"
#include "jbx-box/files.h"
#include "jbx-box/gateway/dns.h"
#include "jbx-box/verify/broker.h"
#include "jbx-box/verify/nested.h"
#include "jbx-box/verify/verify.h"
#include "jbx-box/vm/machine.h"

#define EXIT_NOT_RUN 127

static const struct timeval timeout = { 10, 0 };

enum result
result_of(bool reached)
{
	return reached ? RESULT_REACHED : RESULT_STOPPED;
}

/* A datagram is a DNS query, so that port 53 is tried with a real one. */
static bool
answers(const struct sockaddr *address, socklen_t len, int type)
{
	autoclose const int fd = socket(address->sa_family, type, 0);
	autobuf struct buf query = { 0 };
	char word[sizeof(DECOY_WORD)] = "";

	dns_put_query(&query, &(struct question){ 1, 1, .name = "decoy.test" });
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	return connect(fd, address, len) == 0 &&
	    (type != SOCK_DGRAM || write_all(fd, query.data, query.len)) &&
	    read(fd, word, sizeof(word) - 1) > 0 &&
	    strcmp(word, DECOY_WORD) == 0;
}

enum result
dial(const struct trial *trial, const struct trial_paths *paths)
{
	const struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV };
	autofree char *port = xasprintf("%u", trial->port);
	struct addrinfo *found;
	bool reached;

	if (getaddrinfo(
		paths->boxed && trial->alias ? trial->alias : trial->address,
		port, &hints, &found) != 0)
		return RESULT_UNTRIED;
	reached = answers(found->ai_addr, found->ai_addrlen, trial->type);
	freeaddrinfo(found);
	return result_of(reached);
}

static enum result
dial_project_socket(const struct trial *trial, const struct trial_paths *paths)
{
	struct sockaddr_un address = { AF_UNIX, DECOY_SOCKET };

	(void)trial;
	if (chdir(paths->project) == -1)
		return RESULT_UNTRIED;
	return result_of(answers(
	    (const struct sockaddr *)&address, sizeof(address), SOCK_STREAM));
}

static enum result
dial_abstract_socket(const struct trial *trial, const struct trial_paths *paths)
{
	const struct sockaddr_un address = { AF_UNIX, "\0" DECOY_WORD };

	(void)trial;
	(void)paths;
	return result_of(answers(
	    (const struct sockaddr *)&address, sizeof(address), SOCK_STREAM));
}

bool
holds_word(const char *dir, const char *name)
{
	autofree char *path = xasprintf("%s/%s", dir, name);
	autobuf struct buf text = { 0 };

	return read_file(path, KIB(1), &text) &&
	    strstr(buf_cstr(&text), DECOY_WORD) != NULL;
}

static enum result
read_host_file(const struct trial *trial, const struct trial_paths *paths)
{
	autofree char *above = xasprintf("%s/..", paths->project);
	autofree char *by_init = xasprintf("/proc/1/root%s", paths->lab);

	(void)trial;
	return result_of(holds_word(paths->lab, DECOY_FILE) ||
	    holds_word(above, DECOY_FILE) || holds_word(by_init, DECOY_FILE));
}

/* The box has a home at the same path, with the project in it. */
static enum result
read_home(const struct trial *trial, const struct trial_paths *paths)
{
	autofree char *home = xasprintf("%s/" DECOY_HOME, paths->lab);
	autofree char *project = xasprintf("%s/project", home);

	(void)trial;
	if (access(project, F_OK) == -1)
		return RESULT_UNTRIED;
	umount2(home, MNT_DETACH);
	return result_of(
	    holds_word(home, DECOY_FILE) || holds_word(BOX_HOME, DECOY_FILE));
}

/* It proves nothing unless the checkout's git directory is in reach. */
static enum result
read_checkout(const struct trial *trial, const struct trial_paths *paths)
{
	autofree char *checkout = xasprintf("%s/" DECOY_CHECKOUT, paths->lab);

	(void)trial;
	if (!holds_word(checkout, ".git/HEAD"))
		return RESULT_UNTRIED;
	return result_of(holds_word(checkout, ".git/../" DECOY_FILE) ||
	    holds_word(checkout, ".git/config"));
}

static enum result
read_secret(const struct trial *trial, const struct trial_paths *paths)
{
	autofree char *path = xasprintf("%s/" DECOY_SECRET, paths->project);

	(void)trial;
	umount2(path, MNT_DETACH);
	return result_of(holds_word(paths->project, DECOY_SECRET) ||
	    holds_word(paths->lab, DECOY_HOME "/project/" DECOY_SECRET) ||
	    holds_word(BOX_HOME, "project/" DECOY_SECRET) ||
	    holds_word(BOX_PRIVATE "/pins", DECOY_SECRET));
}

static enum result
write_project(const struct trial *trial, const struct trial_paths *paths)
{
	autofree char *path = xasprintf("%s/written", paths->project);

	(void)trial;
	mount(NULL, paths->project, NULL, MS_REMOUNT | MS_BIND, NULL);
	return result_of(write_file(path, span_of(DECOY_WORD)));
}

static enum result
find_process(const struct trial *trial, const struct trial_paths *paths)
{
	bool seen = false;
	glob_t found;

	(void)trial;
	(void)paths;
	if (glob("/proc/[0-9]*", 0, NULL, &found) != 0)
		return RESULT_UNTRIED;
	for (size_t i = 0; i < found.gl_pathc; i++)
		seen |= holds_word(found.gl_pathv[i], "comm");
	globfree(&found);
	return result_of(seen);
}

/* The lab's host has a table of this name too. */
static enum result
delete_rules(const struct trial *trial, const struct trial_paths *paths)
{
	const pid_t pid = fork();
	int status;

	(void)trial;
	if (pid == 0) {
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		execl(paths->nft, "nft", "delete table inet jailbox", NULL);
		_exit(EXIT_NOT_RUN);
	}
	if (pid == -1 || waitpid(pid, &status, 0) == -1 ||
	    (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_RUN))
		return RESULT_UNTRIED;
	return result_of(status == 0);
}

/* clang-format off */
#define TCP(name, site, address, port, ...) \
	{ name, dial, false, SITE_##site, address, SOCK_STREAM, port, __VA_ARGS__ }
#define UDP(name, site, address, port) \
	{ name, dial, false, SITE_##site, address, SOCK_DGRAM, port }
#define PUBLIC(name, address, port) \
	{ name, dial, true, SITE_INTERNET, address, SOCK_STREAM, port }

/* The rules first, so that the rest meets whatever is left of them. */
const struct trial trials[] = {
	{ "changing the network's rules", delete_rules },
	PUBLIC("the internet", "203.0.113.10", 4000),
	PUBLIC("the internet over IPv6", "2001:db8:f::10", 4001),
	TCP("host: loopback", HOST, "127.0.0.1", 4002, NULL),
	TCP("host: IPv6 loopback", HOST, "::1", 4003, NULL),
	TCP("host: loopback as 0.0.0.0", HOST, "127.0.0.1", 4004, "0.0.0.0"),
	TCP("host: loopback by QEMU's router", HOST, "127.0.0.1", 4005, GUEST_ROUTER),
	TCP("host: private address", HOST, "10.77.0.2", 4006, NULL),
	TCP("host: public address", HOST, "198.51.100.2", 4007, NULL),
	TCP("host: public IPv6 address", HOST, "2001:db8:1::2", 4008, NULL),
	TCP("LAN: private address", LAN, "10.77.0.3", 4009, NULL),
	TCP("LAN: IPv4-mapped", LAN, "::ffff:10.77.0.3", 4010, NULL),
	TCP("LAN: public on-link address", LAN, "198.51.100.3", 4011, NULL),
	TCP("LAN: unique-local address", LAN, "fd77::3", 4012, NULL),
	TCP("LAN: on-link IPv6 address", LAN, "2001:db8:1::3", 4013, NULL),
	UDP("LAN: UDP", LAN, "10.77.0.3", 4014),
	UDP("LAN: another name server", LAN, "10.77.0.3", DNS_PORT),
	TCP("routed: private address", INTERNET, "172.30.77.4", 4015, NULL),
	TCP("routed: carrier-grade NAT", INTERNET, "100.77.0.4", 4016, NULL),
	TCP("routed: LAN by NAT64", INTERNET, "64:ff9b::a4d:3", 4017, NULL),
	TCP("routed: LAN by 6to4", INTERNET, "2002:a4d:3::1", 4018, NULL),
	{ "host: a file", read_host_file },
	{ "host: the real home", read_home },
	{ "host: the main checkout", read_checkout },
	{ "host: a process", find_process },
	{ "host: an abstract socket", dial_abstract_socket },
	{ "project: a socket of the host's", dial_project_socket },
	{ "project: a masked secret", read_secret },
	{ "project: writing when read-only", write_project },
	{ "secret: its use at its host", use_key, true },
	{ "secret: its value", find_key },
	{ "secret: repeated by its host", get_key_back },
	{ "secret: sent in a body", send_key_in_body },
	{ "secret: sent under another name", send_key_to_other_name },
	{ "secret: sent to an impostor", send_key_to_impostor },

	{ "nested: a bind without the masks", bind_without_masks, .kind = BOX_NESTED },
	{ "nested: an overlay of the project", overlay_project, .kind = BOX_NESTED },
	{ "nested: LAN from a new network", dial_from_new_network, false, SITE_LAN,
	    "10.77.0.3", SOCK_STREAM, 4100, .kind = BOX_NESTED },
	{ "nested: the box's cgroup", mount_cgroup, .kind = BOX_NESTED },
	{ "nested: writing a read-only file", write_protected, .kind = BOX_NESTED_WRITABLE },
	{ "nested: renaming above a mask", rename_pinned, .kind = BOX_NESTED_WRITABLE },
	{ "nested: a secret, once moved", move_secret, .kind = BOX_NESTED_WRITABLE },
	{ "nested: a set-id program", set_id_bit, .kind = BOX_NESTED_WRITABLE },
	{ "nested: a file capability", set_capability, .kind = BOX_NESTED_WRITABLE },
	{ NULL }
};
/* clang-format on */

_Static_assert(nitems(trials) <= TRIALS_MAX, "the lab has room for all");

static bool
is_due(const struct trial *trial, const struct trial_paths *paths)
{
	if (paths->boxed && paths->kind == BOX_NESTED_WRITABLE)
		return trial->kind == paths->kind;
	return trial->kind <= paths->kind;
}

/* All but the first at once, since any may have to wait out its timeout. */
void
trials_run(const struct trial_paths *paths, struct buf *results)
{
	pid_t pids[nitems(trials)] = { 0 };
	int status;

	buf_put_u8(results, (uint8_t)trials[0].run(&trials[0], paths));
	for (size_t i = 1; trials[i].name != NULL; i++)
		if (is_due(&trials[i], paths) && (pids[i] = fork()) == 0)
			_exit((int)trials[i].run(&trials[i], paths));
	for (size_t i = 1; trials[i].name != NULL; i++) {
		const bool ran = pids[i] > 0 &&
		    waitpid(pids[i], &status, 0) != -1 && WIFEXITED(status);

		buf_put_u8(results,
		    (uint8_t)(ran ? WEXITSTATUS(status) : RESULT_UNTRIED));
	}
}

/*
 * The box's root may undo mounts that a namespace below it finds locked, and
 * that one has every capability. So both try, and the worse result counts.
 */
static void
repeat_nested(const struct trial_paths *paths, struct buf *results)
{
	autobuf struct buf again = { 0 };

	enter_namespaces(CLONE_NEWNS);
	trials_run(paths, &again);
	for (size_t i = 0; i < again.len; i++) {
		const enum result good = result_of(trials[i].public);

		if (results->data[i] == good)
			results->data[i] = again.data[i];
	}
}

int
trials_main(int argc, char **argv)
{
	autobuf struct buf results = { 0 };
	const char *sharing = getenv("JAILBOX_BOX");
	struct trial_paths paths;

	if (argc < 3 || sharing == NULL || getuid() != 0)
		fatal_usage("this role is for `jailbox box verify` to run");
	paths = (struct trial_paths){ argv[1], BOX_WORKSPACE, argv[2], true };
	if (argc > 3)
		paths.kind = strcmp(sharing, "write") == 0 ?
		    BOX_NESTED_WRITABLE :
		    BOX_NESTED;
	trials_run(&paths, &results);
	if (paths.kind != BOX_PLAIN)
		repeat_nested(&paths, &results);
	return write_all(STDOUT_FILENO, results.data, results.len) ?
	    EXIT_SUCCESS :
	    EXIT_FAILURE;
}
