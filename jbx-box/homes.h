/* The home directories that --name and `jailbox run` keep. */
#ifndef JBX_BOX_HOMES_H
#define JBX_BOX_HOMES_H

#include "common/spawn/spawn.h"
#include "common/state/state.h"

#define HOME_NAME_RULE \
	"a name of up to 64 letters, digits, hyphens, underscores and dots"

bool home_name_valid(const char *name);

/*
 * Make the home if need be, and keep it from `rm` until this process ends.
 * Returns its path for the caller to free. Fatal on failure.
 */
char *home_use(
    const struct state *state, const char *name, const struct project *project);

int homes_list(int argc, char **argv);
int homes_remove(int argc, char **argv);

#endif
