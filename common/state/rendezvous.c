#include "common/state/rendezvous.h"

#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/log.h"

#define FIFO_NAME "%s.opened"

struct project_key
project_key(const char *project)
{
	const struct digest digest = digest_of(span_of(project));
	struct project_key key = { 0 };

	memcpy(key.text, digest_format(&digest).text + strlen(DIGEST_PREFIX),
	    sizeof(key.text) - 1);
	return key;
}

struct sockaddr_un
socket_address_in(int dir, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path),
	    "/proc/self/fd/%d/%s", dir, name);
	return address;
}

bool
socket_peer_is_us(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	    peer.uid == geteuid();
}

/* Open a directory that nobody else can enter. */
static int
open_private(const char *path, bool create)
{
	struct stat st;
	int fd;

	if (path == NULL ||
	    (create && mkdir(path, 0700) == -1 && errno != EEXIST))
		return -1;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd == -1 ||
	    (fstat(fd, &st) == 0 && st.st_uid == geteuid() &&
		(st.st_mode & 077) == 0))
		return fd;
	close(fd);
	errno = EACCES;
	return -1;
}

static char *
runtime_path(void)
{
	const char *base = getenv("XDG_RUNTIME_DIR");

	return base != NULL && base[0] == '/' ? xasprintf("%s/jailbox", base) :
						NULL;
}

static char *
usual_runtime_path(void)
{
	return xasprintf("/run/user/%u/jailbox", (unsigned int)geteuid());
}

static char *
state_run_path(void)
{
	struct error error;
	autofree char *state = state_locate(&error);

	return state != NULL ? xasprintf("%s/run", state) : NULL;
}

static bool
take_lock(struct rendezvous *rendezvous, const struct state *state,
    const char *project, struct error *error)
{
	autofree char *run = xasprintf("%s/run", state->path);
	autofree char *name = xasprintf("%s.lock", rendezvous->key.text);

	if ((rendezvous->state_run_fd = open_private(run, true)) == -1 ||
	    (rendezvous->lock_fd = openat(rendezvous->state_run_fd, name,
		 O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) == -1)
		return fail(error, "cannot use %s: %s", run, strerror(errno));
	if (flock(rendezvous->lock_fd, LOCK_EX | LOCK_NB) == -1)
		return fail(error,
		    "%s already has a live local session; join it "
		    "with `jailbox mcp', or end it first",
		    project);
	return true;
}

static void
remove_socket(const struct rendezvous *rendezvous)
{
	unlinkat(rendezvous->state_run_fd, rendezvous->key.text, 0);
	if (rendezvous->runtime_fd != -1)
		unlinkat(rendezvous->runtime_fd, rendezvous->key.text, 0);
}

static void
close_descriptors(const struct rendezvous *rendezvous)
{
	cleanup_close(&rendezvous->runtime_fd);
	cleanup_close(&rendezvous->state_run_fd);
	cleanup_close(&rendezvous->lock_fd);
}

static bool
bind_socket(struct rendezvous *rendezvous, int fd)
{
	autofree char *runtime = runtime_path();
	autofree char *target = NULL;
	struct sockaddr_un address;

	rendezvous->runtime_fd = open_private(runtime, true);
	remove_socket(rendezvous);
	address = socket_address_in(rendezvous->runtime_fd != -1 ?
		rendezvous->runtime_fd :
		rendezvous->state_run_fd,
	    rendezvous->key.text);
	if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		-1 ||
	    listen(fd, SOMAXCONN) == -1)
		return false;
	if (rendezvous->runtime_fd == -1)
		return true;

	/* MCP clients start their servers without $XDG_RUNTIME_DIR. */
	target = xasprintf("%s/%s", runtime, rendezvous->key.text);
	return symlinkat(
		   target, rendezvous->state_run_fd, rendezvous->key.text) == 0;
}

int
rendezvous_listen(struct rendezvous *rendezvous, const struct state *state,
    const char *project, struct error *error)
{
	*rendezvous = (struct rendezvous){ project_key(project), -1, -1, -1 };
	if (take_lock(rendezvous, state, project, error)) {
		const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd != -1 && bind_socket(rendezvous, fd))
			return fd;
		fail(error, "cannot make the session's socket: %s",
		    strerror(errno));
		cleanup_close(&fd);
		remove_socket(rendezvous);
	}
	close_descriptors(rendezvous);
	return -1;
}

void
rendezvous_close(struct rendezvous *rendezvous)
{
	remove_socket(rendezvous);
	close_descriptors(rendezvous);
}

static int
connect_in(const char *path, const struct project_key *key, int flags)
{
	autoclose const int dir = open_private(path, false);
	const struct sockaddr_un address = socket_address_in(dir, key->text);
	int fd;

	if (dir == -1 ||
	    (fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)) == -1)
		return -1;
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		0 &&
	    socket_peer_is_us(fd))
		return fd;
	close(fd);
	return -1;
}

int
rendezvous_join(const char *project, int flags)
{
	const struct project_key key = project_key(project);
	char *places[] = {
		runtime_path(),
		state_run_path(),
		/* For a client that dropped $XDG_STATE_HOME as well. */
		usual_runtime_path(),
	};
	int fd = -1;

	for (size_t i = 0; i < nitems(places); i++) {
		if (fd == -1)
			fd = connect_in(places[i], &key, flags);
		free(places[i]);
	}
	return fd;
}

void
rendezvous_announce_in(int dir, struct project_key key)
{
	autofree char *name = xasprintf(FIFO_NAME, key.text);
	const int fd =
	    openat(dir, name, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	cleanup_close(&fd);
}

void
rendezvous_announce(const struct rendezvous *rendezvous)
{
	rendezvous_announce_in(rendezvous->state_run_fd, rendezvous->key);
	rendezvous_announce_in(rendezvous->runtime_fd, rendezvous->key);
}

static int
watch_in(int epoll, const char *path, const char *name)
{
	autoclose const int dir = open_private(path, true);
	struct epoll_event event = { .events = EPOLLET };
	int fd;

	if (dir == -1 || (mkfifoat(dir, name, 0600) == -1 && errno != EEXIST))
		return -1;
	fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0)
		return fd;
	cleanup_close(&fd);
	return -1;
}

void
console_watch_open(struct console_watch *watch, const char *project)
{
	autofree char *name = xasprintf(FIFO_NAME, project_key(project).text);
	autofree char *state = state_run_path();
	autofree char *runtime = runtime_path();

	if (runtime == NULL)
		runtime = usual_runtime_path();
	if ((watch->fd = epoll_create1(EPOLL_CLOEXEC)) == -1)
		fatal("cannot watch for a console: %s", strerror(errno));
	watch->fifos[WATCH_STATE] = watch_in(watch->fd, state, name);
	watch->fifos[WATCH_RUNTIME] = watch_in(watch->fd, runtime, name);
}

void
console_watch_close(struct console_watch *watch)
{
	cleanup_close(&watch->fd);
	for (size_t i = 0; i < nitems(watch->fifos); i++)
		cleanup_close(&watch->fifos[i]);
}

bool
console_watch_take(int fd)
{
	struct epoll_event events[WATCH_PLACES];

	return epoll_wait(fd, events, nitems(events), 0) > 0;
}
