#include "jbx-box/inside/renames.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <linux/filter.h>
#include <linux/magic.h>
#include <linux/seccomp.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/inside/rebuild.h"

/* From Linux 5.19: a signal does not interrupt a call that is being handled. */
#define WAIT_KILLABLE (1U << 5)

/* From Linux 6.6: switch straight between the program and the listener. */
#define SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define SYNC_WAKE_UP 1UL

/* Newer architectures have only the newer calls. */
#ifndef SYS_renameat
#define SYS_renameat SYS_renameat2
#endif
#ifndef SYS_rename
#define SYS_rename SYS_renameat
#define HAS_RENAME false
#else
#define HAS_RENAME true
#endif

#define SMALLEST_PAGE 4096

enum side {
	SOURCE,
	TARGET
};

static int listener;
static sem_t listening;

/* A pipe of the calls that may need a rebuild, so that others need not wait. */
static int queue[2];
static uint64_t rebuilding_for; /* the id of the call that was taken from it */

/* One path of a call, as it is reached from here; or NULL. The caller frees. */
static char *
path_of(const struct seccomp_notif *call, enum side side)
{
	const bool plain = HAS_RENAME && call->data.nr == SYS_rename;
	const int dir = plain ? AT_FDCWD : (int)call->data.args[2 * side];
	const uintptr_t address =
	    (uintptr_t)call->data.args[plain ? side : 2 * side + 1];
	const size_t in_page = SMALLEST_PAGE - address % SMALLEST_PAGE;
	char path[SMALLEST_PAGE];

	/* NOLINTBEGIN(performance-no-int-to-ptr): the next page may be absent.
	 */
	const struct iovec theirs[] = { { (void *)address, in_page },
		{ (void *)(address + in_page), sizeof(path) - in_page } };
	/* NOLINTEND(performance-no-int-to-ptr) */
	const ssize_t len = process_vm_readv((pid_t)call->pid,
	    &(struct iovec){ path, sizeof(path) }, 1, theirs, nitems(theirs),
	    0);
	char *end = len > 0 ? memchr(path, '\0', (size_t)len) : NULL;

	if (end == NULL || end == path)
		return NULL;
	while (end > path + 1 && end[-1] == '/')
		*--end = '\0';
	if (path[0] == '/')
		return xasprintf("/proc/%u/root%s", call->pid, path);
	if (dir == AT_FDCWD)
		return xasprintf("/proc/%u/cwd/%s", call->pid, path);
	return xasprintf("/proc/%u/fd/%d/%s", call->pid, dir, path);
}

static bool
is_exchange(const struct seccomp_notif *call)
{
	return call->data.nr == SYS_renameat2 &&
	    (call->data.args[4] & RENAME_EXCHANGE) != 0;
}

static bool
is_directory(const char *path)
{
	struct stat st;

	return path != NULL && lstat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* With 0 the call goes on. Its maker may have gone, which is no matter. */
static void
answer(const struct seccomp_notif *call, int error)
{
	struct seccomp_notif_resp response = { call->id, .error = -error,
		.flags = error == 0 ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0 };

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

/* Open the parent of `path`, cutting it off `name`, and identify its mount. */
static int
open_parent(char *path, const char **name, uint64_t *mount)
{
	char *slash = path != NULL ? strrchr(path, '/') : NULL;
	struct statx st = { 0 };
	int fd;

	if (slash == NULL)
		return -1;
	*slash = '\0';
	*name = slash + 1;
	if (strcmp(*name, ".") == 0 || strcmp(*name, "..") == 0)
		return -1;
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st);
	*mount = st.stx_mnt_id;
	return fd;
}

/* Has the program not been killed, as by ^C, while it waited? */
static bool
is_awaited(void)
{
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &rebuilding_for) ==
	    0;
}

static bool
rebuild_at(int dir, const char *name)
{
	struct stat st;

	return fchdir(dir) == 0 && lstat(name, &st) == 0 &&
	    (!S_ISDIR(st.st_mode) || rebuild_tree(name, is_awaited));
}

/* Returns the error that the program should see in place of EXDEV, or 0. */
static int
prepare(const struct seccomp_notif *call)
{
	autofree char *source = path_of(call, SOURCE);
	autofree char *target = path_of(call, TARGET);
	const char *names[2] = { "", "" };
	uint64_t mounts[2] = { 0 };
	autoclose const int from =
	    open_parent(source, &names[SOURCE], &mounts[SOURCE]);
	autoclose const int to =
	    open_parent(target, &names[TARGET], &mounts[TARGET]);
	struct statfs fs;

	if (from == -1 || to == -1 || mounts[SOURCE] != mounts[TARGET] ||
	    fstatfs(from, &fs) == -1 || fs.f_type != OVERLAYFS_SUPER_MAGIC ||
	    (rebuild_at(from, names[SOURCE]) &&
		(!is_exchange(call) || rebuild_at(to, names[TARGET]))))
		return 0;
	return errno == ENOSPC || errno == EDQUOT ? errno : 0;
}

static void *
rebuilder_main(maybe_unused void *arg)
{
	const bool has_own_cwd = unshare(CLONE_FS) == 0;
	struct seccomp_notif call;

	while (read_full(queue[0], &call, sizeof(call)) == sizeof(call)) {
		rebuilding_for = call.id;
		answer(&call, has_own_cwd ? prepare(&call) : 0);
	}
	return NULL;
}

static void *
listener_main(maybe_unused void *arg)
{
	sem_wait(&listening);
	while (listener != -1) {
		struct seccomp_notif call = { 0 };
		autofree char *source = NULL;

		/* These two mean that a signal came first. */
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == -1) {
			if (errno != ENOENT && errno != EINTR)
				fatal("cannot watch renames: %s",
				    strerror(errno));
			continue;
		}
		source = path_of(&call, SOURCE);
		if (!(is_directory(source) || is_exchange(&call)) ||
		    !write_all(queue[1], &call, sizeof(call)))
			answer(&call, 0);
	}
	return NULL;
}

/* The box's own filter has already refused other architectures. */
static int
add_filter(unsigned int flags)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
		    offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rename, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
	    SECCOMP_FILTER_FLAG_NEW_LISTENER | flags,
	    &(struct sock_fprog){ nitems(steps), steps });
}

/*
 * The threads come first, so that their own renames are not held. They belong
 * to the first process because Yama lets only an ancestor read a program's
 * memory.
 */
void
renames_watch(void)
{
	sigset_t all, before;
	pthread_t thread;
	bool started;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	started = sem_init(&listening, 0, 0) == 0 &&
	    pipe2(queue, O_CLOEXEC) == 0 &&
	    pthread_create(&thread, NULL, rebuilder_main, NULL) == 0 &&
	    pthread_create(&thread, NULL, listener_main, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!started)
		return;
	if ((listener = add_filter(WAIT_KILLABLE)) == -1)
		listener = add_filter(0);
	ioctl(listener, SET_FLAGS, SYNC_WAKE_UP);
	sem_post(&listening);
}
