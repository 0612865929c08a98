#include "jbx-box/joiner.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "common/state/rendezvous.h"
#include "jbx-box/net/sockets.h"

/* The supervisor waits for each answer, so the joiner must never block. */
static _Noreturn void
joiner_main(const char *project)
{
	const int root = open("/", O_PATH);
	char request;

	launch_keep(&root, 1);
	confine_child(&(struct confinement){
	    ROLE_JOINER, &(int){ STDERR_FILENO + 1 }, 1 });
	while (read(IPC_FD, &request, 1) == 1) {
		autoclose const int session =
		    rendezvous_join(project, SOCK_NONBLOCK);

		if (!descriptors_send(IPC_FD, &session, session != -1))
			break;
	}
	_exit(EXIT_SUCCESS);
}

bool
joiner_start(struct child *joiner, const char *project, struct error *error)
{
	const pid_t pid = launch_fork(joiner, error);

	if (pid == 0)
		joiner_main(project);
	return pid != -1;
}

int
joiner_connect(const struct child *joiner)
{
	int session = -1;

	if (write_all(joiner->fd, "", 1))
		descriptors_receive(joiner->fd, &session, 1);
	return session;
}
