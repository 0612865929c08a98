/*
 * With jbx-relayd's own main(), a relay whose time stands still until a test
 * moves it. Never installed.
 *
 * The time is the length of the file PROGRAM.time, in milliseconds: a test can
 * change that atomically, and a confined process can still ask for it. While
 * PROGRAM.stuck exists, the front hangs as it starts.
 *
 * The linker takes these functions in place of libc's, for libevent and SQLite
 * too.
 */
#undef _FORTIFY_SOURCE /* it defines a poll() of its own */

#include <sys/epoll.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/util.h"
#include "jbx-relayd/front/front.h"

#define START_SECONDS 1800000000

/* A process that waits looks at the time this often, in real milliseconds. */
#define RECHECK_MS 5

static int time_fd = -1;

__attribute__((constructor)) static void
open_time(void)
{
	autofree char *program = xcheck(realpath("/proc/self/exe", NULL));
	autofree char *time_path = xasprintf("%s.time", program);
	autofree char *stuck_path = xasprintf("%s.stuck", program);

	time_fd = open(time_path, O_RDONLY | O_CLOEXEC);
	if (strcmp(program_invocation_name, FRONT_NAME) == 0 &&
	    access(stuck_path, F_OK) == 0)
		pause();
}

static int64_t
elapsed_ms(void)
{
	const off_t length = lseek(time_fd, 0, SEEK_END);

	if (length == -1)
		fatal("cannot read the time; make PROGRAM.time");
	return length;
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	const int64_t ms = elapsed_ms();

	(void)clock;
	now->tv_sec = (time_t)(START_SECONDS + ms / 1000);
	now->tv_nsec = (long)(ms % 1000 * 1000000);
	return 0;
}

/* libevent reads the clock after each wait, so returning early is enough. */
int
epoll_wait(int fd, struct epoll_event *events, int count, int timeout)
{
	return epoll_pwait(
	    fd, events, count, timeout > 0 ? RECHECK_MS : timeout, NULL);
}

int
poll(struct pollfd *fds, nfds_t count, int timeout)
{
	const struct timespec recheck = { .tv_nsec = RECHECK_MS * 1000000L };
	const int64_t deadline = elapsed_ms() + timeout;
	int ready;

	do
		ready = ppoll(fds, count, &recheck, NULL);
	while (ready == 0 && (timeout < 0 || elapsed_ms() < deadline));
	return ready;
}

int
nanosleep(const struct timespec *wait, struct timespec *left)
{
	(void)left;
	return poll(
	    NULL, 0, (int)(wait->tv_sec * 1000 + wait->tv_nsec / 1000000));
}

int
usleep(useconds_t microseconds)
{
	return poll(NULL, 0, (int)(microseconds / 1000));
}
