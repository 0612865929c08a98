#include "jbx-box/net/sockets.h"

#include <sys/resource.h>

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

union passed {
	struct cmsghdr header;
	char room[CMSG_SPACE(PASSED_MAX * sizeof(int))];
};

bool
descriptors_send(int socket, const int *fds, size_t count)
{
	union passed control = { .room = "" };
	struct iovec byte = { &(char){ 0 }, 1 };
	const struct msghdr message = { .msg_iov = &byte,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(count * sizeof(int)) };

	control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

size_t
descriptors_receive(int socket, int *fds, size_t room)
{
	union passed control;
	struct iovec byte = { &(char){ 0 }, 1 };
	struct msghdr message = { .msg_iov = &byte,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(room * sizeof(int)) };
	size_t size;

	if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != 1 ||
	    CMSG_FIRSTHDR(&message) == NULL)
		return 0;
	size = control.header.cmsg_len - CMSG_LEN(0);
	memcpy(fds, CMSG_DATA(&control.header), size);
	return size / sizeof(int);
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

size_t
raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
		getrlimit(RLIMIT_NOFILE, &limit);
	}
	return (size_t)limit.rlim_cur;
}
