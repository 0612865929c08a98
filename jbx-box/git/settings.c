#include "jbx-box/git/settings.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "common/spawn/scan.h"
#include "common/text/gitconfig.h"
#include "jbx-box/files.h"

#define FILES_MAX 32 /* includes may form a loop */

enum setting {
	SETTING_NAME,
	SETTING_EMAIL,
	SETTING_WORK_TREE,
	SETTING_HOOKS,
	SETTING_INCLUDE,
	SETTING_INCLUDE_IF,
	SETTING_COUNT
};

static const char *const keys[SETTING_COUNT][2] = {
	[SETTING_NAME] = { "user", "name" },
	[SETTING_EMAIL] = { "user", "email" },
	[SETTING_WORK_TREE] = { "core", "worktree" },
	[SETTING_HOOKS] = { "core", "hookspath" },
	[SETTING_INCLUDE] = { "include", "path" },
	[SETTING_INCLUDE_IF] = { "includeif", "path" },
};

/* The project's reader does not do this, so that it never sees the file. */
static _Noreturn void
parser_main(struct span text)
{
	struct gitconfig config = gitconfig_over(text);
	struct buf body = { 0 };

	launch_keep(NULL, 0);
	confine_child(&(struct confinement){ ROLE_DIFFER });
	while (body.len < MSG_SMALL && gitconfig_next(&config)) {
		for (enum setting i = 0; i < SETTING_COUNT; i++) {
			if (!gitconfig_is(&config, keys[i][0], keys[i][1]) ||
			    config.subsection.len + config.value.len >=
				LIMIT_PATH ||
			    (config.subsection.len > 0) !=
				(i == SETTING_INCLUDE_IF))
				continue;
			buf_put_u8(&body, (uint8_t)i);
			buf_put_string(&body, buf_cstr(&config.subsection));
			buf_put_string(&body, buf_cstr(&config.value));
		}
	}
	_exit(!msg_send(IPC_FD, MSG_GIT_SETTINGS, 0, &body));
}

static struct buf
parse_confined(const char *path, struct span text)
{
	struct msg reply = { 0 };
	struct error error;
	struct child parser;
	const pid_t pid = launch_fork(&parser, &error);

	if (pid == 0)
		parser_main(text);
	if (pid == -1 || !child_await(&parser, &error))
		fatal("cannot read %s: %s", path, error.text);
	if (!child_receive(&parser, &reply, now_ms() + READER_PATIENCE_MS) ||
	    reply.type != MSG_GIT_SETTINGS)
		fatal("cannot read %s: its parser died", path);
	child_stop(&parser);
	return reply.body;
}

/* A path as the configuration at `file` means it. The caller frees it. */
static char *
expand(const char *path, const char *file)
{
	const char *home = getenv("HOME");
	const char *slash = strrchr(file, '/');

	if (strncmp(path, "~/", 2) == 0 && home != NULL)
		return xasprintf("%s%s", home, path + 1);
	return xasprintf("%.*s%s",
	    path[0] != '/' && slash != NULL ? (int)(slash - file) + 1 : 0, file,
	    path);
}

/* Of includeIf's conditions only gitdir is known. Here "*" matches "/" too. */
static bool
holds(const char *condition, const char *file, const char *git_dir)
{
	const bool any_case = strncmp(condition, "gitdir/i:", 9) == 0;
	autofree char *start = NULL;
	autofree char *pattern = NULL;

	if (!any_case && strncmp(condition, "gitdir:", 7) != 0)
		return false;
	condition = strchr(condition, ':') + 1;
	if (strncmp(condition, "./", 2) == 0)
		start = expand(condition + 2, file);
	else if (condition[0] == '/' || condition[0] == '~')
		start = expand(condition, file);
	else
		start = xasprintf("*/%s", condition);
	pattern = xasprintf(
	    "%s%s", start, start[strlen(start) - 1] == '/' ? "*" : "");
	return fnmatch(pattern, git_dir, any_case ? FNM_CASEFOLD : 0) == 0;
}

/* A box can write an include or a link, and opening a device has effects. */
static bool
read_if_regular(const char *path, struct buf *text)
{
	autofree char *real = realpath(path, NULL);

	return real != NULL && read_real_file(real, GITCONFIG_MAX, text);
}

void
/* NOLINTNEXTLINE(misc-no-recursion): FILES_MAX bounds it. */
git_settings_read(
    struct git_settings *settings, const char *path, const char *git_dir)
{
	char **const values[] = { &settings->name, &settings->email,
		&settings->work_tree, &settings->hooks };
	autobuf struct buf text = { 0 };
	autobuf struct buf reply = { 0 };

	if (settings->files.count == FILES_MAX)
		return;
	strlist_add(&settings->files, path);
	if (!read_if_regular(path, &text))
		return;
	reply = parse_confined(path, buf_span(&text));
	for (struct cursor in = cursor_over(buf_span(&reply));
	     cursor_more(&in);) {
		const enum setting setting = cursor_enum(&in, SETTING_COUNT);
		const char *condition = cursor_string(&in, LIMIT_PATH);
		const char *value = cursor_string(&in, LIMIT_PATH);

		if (setting < nitems(values)) {
			free(*values[setting]);
			*values[setting] = xstrdup(value);
		} else if (git_dir != NULL &&
		    (setting == SETTING_INCLUDE ||
			holds(condition, path, git_dir))) {
			autofree char *included = expand(value, path);

			git_settings_read(settings, included, git_dir);
		}
	}
}

void
git_settings_read_global(struct git_settings *settings, const char *git_dir)
{
	const char *chosen = getenv("GIT_CONFIG_GLOBAL");
	const char *xdg = getenv("XDG_CONFIG_HOME");
	autofree char *first = xdg != NULL && xdg[0] == '/' ?
	    xasprintf("%s/git/config", xdg) :
	    expand("~/.config/git/config", "/");
	autofree char *second = expand("~/.gitconfig", "/");

	if (chosen == NULL)
		git_settings_read(settings, first, git_dir);
	git_settings_read(settings, chosen != NULL ? chosen : second, git_dir);
}

void
git_settings_free(struct git_settings *settings)
{
	free(settings->name);
	free(settings->email);
	free(settings->work_tree);
	free(settings->hooks);
	strlist_free(&settings->files);
}
