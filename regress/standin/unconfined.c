/*
 * Stands in for any helper with no walls at all, to show that the probes of
 * `jailbox doctor` notice. Never installed.
 */
#include <stdlib.h>
#include <string.h>

#include "common/confine/probe.h"
#include "common/protocol/messages.h"

/* The linker takes this one, and leaves the library's out. */
uint32_t
confine(const struct confinement *confinement)
{
	(void)confinement;
	return 0;
}

int
main(int argc, char **argv)
{
	autobuf struct buf ready = { 0 };

	if (argc > 1 && strcmp(argv[1], "probe") == 0)
		return probe_main(argc - 1, argv + 1);
	buf_put_u32(&ready, 0);
	return msg_send(IPC_FD, MSG_READY, 0, &ready) ? EXIT_SUCCESS :
							EXIT_FAILURE;
}
