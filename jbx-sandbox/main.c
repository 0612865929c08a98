/* jbx-sandbox: the reader, which can look at a project and not change it. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "common/confine/confine.h"
#include "common/confine/probe.h"
#include "common/protocol/messages.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/copier.h"
#include "jbx-sandbox/reader/reader.h"

static int
reader_main(const char *host_path, bool names_only)
{
	int root;

	if (!names_only)
		secrets_init();
	signal(SIGPIPE, SIG_IGN);
	reuse_large_blocks();
	confine_child(
	    &(struct confinement){ ROLE_READER, .names_only = names_only });
	if ((root = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1)
		fatal("cannot open the project: %s", strerror(errno));
	if (!reader_serve(IPC_FD, root, host_path))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "probe") == 0)
		return probe_main(argc - 1, argv + 1);
	if (argc == 3 && strcmp(argv[1], "reader") == 0)
		return reader_main(argv[2], false);
	if (argc == 3 && strcmp(argv[1], "names") == 0)
		return reader_main(argv[2], true);
	if (argc > 1 && strcmp(argv[1], "copier") == 0)
		return copier_main(argv + 2);
	fatal_usage(
	    "this is a helper that jailbox(1) starts; run that instead");
}
