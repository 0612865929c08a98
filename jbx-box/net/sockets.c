#include "jbx-box/net/sockets.h"

#include <netinet/tcp.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define QUIET (SOCK_NONBLOCK | SOCK_CLOEXEC)

static void
enable(int fd, int level, int option)
{
	setsockopt(fd, level, option, &(int){ 1 }, sizeof(int));
}

static int
give_up(int fd)
{
	const int saved = errno;

	cleanup_close(&fd);
	errno = saved;
	return -1;
}

int
socket_listen(const struct endpoint *endpoint, int type)
{
	union address address;
	const socklen_t len = endpoint_to(endpoint, &address);
	const int fd = socket(address.any.sa_family, type | QUIET, 0);

	if (fd != -1 && type == SOCK_STREAM) {
		enable(fd, SOL_SOCKET, SO_REUSEADDR);
		enable(fd, IPPROTO_TCP, TCP_NODELAY);
	}
	if (fd == -1 || bind(fd, &address.any, len) == -1 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) == -1))
		return give_up(fd);
	return fd;
}

int
socket_accept(int listener)
{
	return accept4(listener, NULL, NULL, QUIET);
}

int
socket_dial(const struct endpoint *endpoint, int type)
{
	union address address;
	const socklen_t len = endpoint_to(endpoint, &address);
	const int fd = socket(address.any.sa_family, type | QUIET, 0);

	/* The program in the box has already chosen when to send. */
	if (fd != -1 && type == SOCK_STREAM) {
		enable(fd, IPPROTO_TCP, TCP_NODELAY);
		enable(fd, SOL_SOCKET, SO_KEEPALIVE);
	}
	if (fd == -1 ||
	    (connect(fd, &address.any, len) == -1 && errno != EINPROGRESS))
		return give_up(fd);
	return fd;
}

void
socket_probe(int fd)
{
	const int second = 1;

	enable(fd, SOL_SOCKET, SO_KEEPALIVE);
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &second, sizeof(second));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &second, sizeof(second));
}

void
socket_abort(int fd)
{
	const struct linger at_once = { .l_onoff = 1 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	close(fd);
}

bool
try_again(void)
{
	return errno == EAGAIN || errno == EINTR;
}

void
set_nonblocking(int fd)
{
	fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}
