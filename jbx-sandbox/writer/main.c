/* jbx-writer: the only program that changes a project. See jbx-sandbox(8). */
#include <signal.h>
#include <string.h>

#include "common/base/log.h"
#include "common/confine/probe.h"
#include "jbx-sandbox/writer/pruner.h"
#include "jbx-sandbox/writer/writer.h"

int
main(int argc, char **argv)
{
	const bool prunes = argc == 2 && strcmp(argv[1], "pruner") == 0;

	if (argc > 1 && strcmp(argv[1], "probe") == 0)
		return probe_main(argc - 1, argv + 1);
	if (!prunes && (argc != 2 || strcmp(argv[1], "writer") != 0))
		fatal_usage(
		    "this is a helper that jailbox(1) starts; run that instead");
	signal(SIGPIPE, SIG_IGN);
	reuse_large_blocks();
	confine_child(&(struct confinement){ ROLE_WRITER, .prunes = prunes });
	return prunes ? pruner_main() : writer_main();
}
