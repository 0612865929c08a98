/* The few settings that the supervisor needs from git's files on the host. */
#ifndef JBX_BOX_GIT_SETTINGS_H
#define JBX_BOX_GIT_SETTINGS_H

#include "common/base/strmap.h"

/* Owns its strings, which are NULL where nothing is set. Start from zeros. */
struct git_settings {
	char *name;
	char *email;
	char *work_tree;
	char *hooks;
	struct strlist files; /* all that were read, or looked for */
};

/*
 * Add what a configuration file sets, if there is one. A confined child parses
 * it. With a `git_dir`, the includes that hold for that directory are followed.
 */
void git_settings_read(
    struct git_settings *settings, const char *path, const char *git_dir);

/* The same for the user's global configuration. */
void git_settings_read_global(
    struct git_settings *settings, const char *git_dir);
void git_settings_free(struct git_settings *settings);

#endif
