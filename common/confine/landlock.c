/*
 * Landlock: everything that the running kernel can deny is denied, except a
 * role's rights beneath its directories. A worker's is its working directory.
 *
 * The kernel's interface is spelled out here because a distribution's header
 * is often older than the kernel that the program runs on.
 */
#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/confine/stages.h"

#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_add_rule 445
#define SYS_landlock_restrict_self 446
#endif

#define ASK_VERSION 1U
#define RULE_PATH_BENEATH 1
#define RESOLVE_UNIX_VERSION 9

enum {
	FS_WRITE_FILE = 1 << 1,
	FS_READ_FILE = 1 << 2,
	FS_READ_DIR = 1 << 3,
	FS_REMOVE_DIR = 1 << 4,
	FS_REMOVE_FILE = 1 << 5,
	FS_MAKE_CHAR = 1 << 6,
	FS_MAKE_DIR = 1 << 7,
	FS_MAKE_REG = 1 << 8,
	FS_MAKE_SYM = 1 << 12,
	FS_FIRST_ABI = (1 << 13) - 1, /* with exec, devices, FIFOs, sockets */
	FS_REFER = 1 << 13,           /* rename or link across directories */
	FS_TRUNCATE = 1 << 14,
	FS_IOCTL_DEV = 1 << 15,
	FS_RESOLVE_UNIX = 1 << 16, /* reach a socket made outside the ruleset */

	FS_READ = FS_READ_FILE | FS_READ_DIR,
	FS_CHANGE = FS_WRITE_FILE | FS_REMOVE_DIR | FS_REMOVE_FILE |
	    FS_MAKE_DIR | FS_MAKE_REG | FS_REFER | FS_TRUNCATE,

	/* Kernels differ in which of the last two a whiteout needs. */
	FS_PRUNE = FS_READ_DIR | FS_REMOVE_DIR | FS_REMOVE_FILE | FS_MAKE_CHAR |
	    FS_MAKE_REG,

	NET_BIND_TCP = 1 << 0,
	NET_CONNECT_TCP = 1 << 1,

	SCOPE_ABSTRACT_SOCKET = 1 << 0,
	SCOPE_SIGNAL = 1 << 1,
};

struct rights {
	uint64_t fs;
	uint64_t net;
	uint64_t scope;
};

struct path_beneath {
	uint64_t fs;
	int32_t fd;
} __attribute__((packed));

/* What each version of the interface, from 1, learned to deny. */
static const struct rights added[] = {
	{ .fs = FS_FIRST_ABI },
	{ .fs = FS_REFER },
	{ .fs = FS_TRUNCATE },
	{ .net = NET_BIND_TCP | NET_CONNECT_TCP },
	{ .fs = FS_IOCTL_DEV },
	{ .scope = SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL },
};

/* A parent's children are older than its ruleset, and so outside it. */
static const struct rights granted[ROLE_COUNT] = {
	[ROLE_MONITOR] = { .fs = FS_READ | FS_CHANGE, .scope = SCOPE_SIGNAL },
	[ROLE_READER] = { .fs = FS_READ },
	[ROLE_WRITER] = { .fs = FS_READ | FS_CHANGE | FS_MAKE_SYM },
	[ROLE_NETWORK] = { .net = NET_CONNECT_TCP },
	[ROLE_AUDIT] = { .fs = FS_READ },
	[ROLE_GATEWAY] = { .net = NET_CONNECT_TCP },
	[ROLE_SUPERVISOR] = { .scope = SCOPE_SIGNAL },
	[ROLE_CONTROLLER] = { .fs = FS_READ | FS_CHANGE,
	    .scope = SCOPE_SIGNAL },
	[ROLE_JOINER] = { .fs = FS_READ_DIR },
	[ROLE_REMOVER] = { .fs = FS_REMOVE_FILE },
};

static struct rights
to_deny(enum role role, size_t version)
{
	struct rights denied = { 0 };

	for (size_t i = 0; i < version && i < nitems(added); i++) {
		denied.fs |= added[i].fs;
		denied.net |= added[i].net & ~granted[role].net;
		denied.scope |= added[i].scope & ~granted[role].scope;
	}
	return denied;
}

static void
grant(int ruleset, int dir, uint64_t fs)
{
	const struct path_beneath rule = { fs, dir };

	if (syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule,
		0U) == -1)
		fatal("cannot add a Landlock rule: %s", strerror(errno));
}

bool
stage_landlock(const struct confinement *confinement)
{
	const enum role role = confinement->role;
	const long version =
	    syscall(SYS_landlock_create_ruleset, NULL, (size_t)0, ASK_VERSION);
	autoclose int ruleset = -1;
	struct rights denied;
	uint64_t fs;

	if (version == -1 && (errno == ENOSYS || errno == EOPNOTSUPP))
		return false;
	if (version == -1)
		fatal("cannot use Landlock: %s; in a container, allow the "
		      "landlock system calls",
		    strerror(errno));

	/* The first version forbids every move between directories. */
	if (version == 1 && role == ROLE_WRITER)
		return false;

	/* Landlock binds only its caller. This fails if there are others. */
	if (unshare(CLONE_THREAD) == -1 && errno == EINVAL)
		fatal("cannot confine a process that has started threads");

	denied = to_deny(role, (size_t)version);
	fs = confinement->names_only ? FS_READ_DIR :
				       granted[role].fs & denied.fs;
	if (confinement->prunes)
		fs = FS_PRUNE;
	ruleset = (int)syscall(
	    SYS_landlock_create_ruleset, &denied, sizeof(denied), 0U);
	if (ruleset == -1)
		fatal("cannot make a Landlock ruleset: %s", strerror(errno));

	if (role == ROLE_READER || role == ROLE_WRITER) {
		autoclose const int project = open(".", O_PATH | O_CLOEXEC);

		grant(ruleset, project, fs);
	}
	for (size_t i = 0; i < confinement->ndirs; i++)
		grant(ruleset, confinement->dirs[i], fs);
	if (syscall(SYS_landlock_restrict_self, ruleset, 0U) == -1)
		fatal("cannot enforce Landlock: %s", strerror(errno));
	return true;
}

/* Any ruleset forbids moves between directories unless it grants them. */
bool
stage_box_landlock(void)
{
	const struct rights denied = { .fs = FS_RESOLVE_UNIX | FS_REFER };
	autoclose const int root = open("/", O_PATH | O_CLOEXEC);
	autoclose int ruleset = -1;

	if (syscall(SYS_landlock_create_ruleset, NULL, (size_t)0, ASK_VERSION) <
	    RESOLVE_UNIX_VERSION)
		return false;
	ruleset = (int)syscall(
	    SYS_landlock_create_ruleset, &denied, sizeof(denied), 0U);
	if (ruleset == -1)
		fatal("cannot make a Landlock ruleset: %s", strerror(errno));
	grant(ruleset, root, FS_REFER);
	if (syscall(SYS_landlock_restrict_self, ruleset, 0U) == -1)
		fatal("cannot enforce Landlock: %s", strerror(errno));
	return true;
}
