/*
 * Running git in a sandbox. Git never reads a repository's own configuration,
 * hooks, attributes, grafts or index: it gets a directory of ours, with links
 * to the refs and with the few settings that say how the data is stored.
 */
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "common/text/gitconfig.h"
#include "jbx-box/commits/internal.h"
#include "jbx-box/files.h"

#define ERRORS "/tmp/errors"
#define OUTPUT_MAX MIB(64)
#define MEMORY_MAX MIB(4095)
#define NO_GIT 127

static const char *const linked_parts[] = { "HEAD", "logs", "packed-refs",
	"refs", "reftable", "shallow", "worktrees" };

static const char *const copied_settings[][2] = {
	{ "core", "sharedrepository" },
	{ "extensions", "objectformat" },
	{ "extensions", "refstorage" },
};

/* The indexes of a draft's objects may be stale, and are not needed. */
static const char own_settings[] = "[core]\n"
				   "repositoryFormatVersion = 1\n"
				   "logAllRefUpdates = false\n"
				   "commitGraph = false\n"
				   "multiPackIndex = false\n"
				   "fsync = all\n"
				   "[pack]\n"
				   "useBitmaps = false\n";

bool
is_repository(const char *dir)
{
	autofree char *head = xasprintf("%s/HEAD", dir);
	autofree char *objects = xasprintf("%s/objects", dir);

	return access(head, F_OK) == 0 && access(objects, F_OK) == 0;
}

static bool
write_settings(const char *common, const char *dir)
{
	autofree char *from = xasprintf("%s/config", dir);
	autofree char *to = xasprintf("%s/config", common);
	autobuf struct buf text = { 0 }, out = { 0 };
	autogitconfig struct gitconfig config = { 0 };

	if (read_file(from, GITCONFIG_MAX, &text))
		config = gitconfig_over(buf_span(&text));
	buf_add_str(&out, own_settings);
	while (config.rest.len > 0 && gitconfig_next(&config)) {
		for (size_t i = 0; i < nitems(copied_settings); i++) {
			const char *const *key = copied_settings[i];

			if (!gitconfig_is(&config, key[0], key[1]) ||
			    config.subsection.len > 0)
				continue;
			buf_printf(&out, "[%s]\n%s = ", key[0], key[1]);
			gitconfig_put_value(&out, buf_cstr(&config.value));
		}
	}
	return write_file(to, buf_span(&out));
}

struct repository
git_repository_open(const char *dir, const char *worktree)
{
	char *common = xstrdup("/tmp/git-XXXXXX");
	bool made = mkdtemp(common) != NULL && write_settings(common, dir);

	for (size_t i = 0; made && i < nitems(linked_parts); i++) {
		autofree char *part = xasprintf("%s/%s", dir, linked_parts[i]);
		autofree char *name =
		    xasprintf("%s/%s", common, linked_parts[i]);

		made = symlink(part, name) == 0;
	}
	if (!made)
		fatal("cannot prepare for git: %s", strerror(errno));
	return (struct repository){ xasprintf("%s%s", dir, worktree), common,
		xasprintf("%s/objects", dir), "" };
}

pid_t
git_spawn(const struct repository *repository, int in, int out,
    const char *const *argv)
{
	const pid_t pid = fork();
	struct words env = { 0 };

	if (pid == -1)
		fatal("cannot start git: %s", strerror(errno));
	if (pid != 0)
		return pid;
	WORDS_ADD(&env, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
	    "GIT_INDEX_FILE=/tmp/no-index",
	    xasprintf("GIT_DIR=%s", repository->git_dir),
	    xasprintf("GIT_COMMON_DIR=%s", repository->common),
	    xasprintf("GIT_OBJECT_DIRECTORY=%s", repository->objects),
	    xasprintf(
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=%s", repository->alternate));
	if (dup2(out, STDOUT_FILENO) == -1 || dup2(in, STDIN_FILENO) == -1 ||
	    dup2(creat(ERRORS, 0600), STDERR_FILENO) == -1)
		launch_fail("set up git's descriptors");
	launch_keep(NULL, 0);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MEMORY_MAX, MEMORY_MAX });
	execvpe("git", (char **)argv, (char **)env.list);
	_exit(NO_GIT);
}

bool
git_wait(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) == -1)
		return false;
	if (WIFEXITED(status) && WEXITSTATUS(status) == NO_GIT)
		fatal("the system has no git; install the git package");
	return status == 0;
}

pid_t
git_start_reading(const struct repository *repository, const char *const *argv,
    const char *input, int *output)
{
	autoclose const int in = text_descriptor(input != NULL ? input : "");
	int ends[2];
	pid_t pid;

	if (pipe(ends) == -1)
		fatal("cannot prepare for git: %s", strerror(errno));
	pid = git_spawn(repository, in, ends[1], argv);
	close(ends[1]);
	*output = ends[0];
	return pid;
}

bool
git_run(const struct repository *repository, const char *const *argv,
    const char *input, struct buf *out)
{
	autobuf struct buf unwanted = { 0 };
	autoclose int output = -1;
	const pid_t pid = git_start_reading(repository, argv, input, &output);

	if (out == NULL)
		out = &unwanted;
	if (!buf_read(out, output, OUTPUT_MAX) || out->len >= OUTPUT_MAX)
		fatal("`git %s` lists more than %zu MiB", argv[1],
		    OUTPUT_MAX / MIB(1));
	return git_wait(pid);
}

bool
git_lines(const struct repository *repository, const char *const *argv,
    const char *input, struct strlist *lines)
{
	autobuf struct buf out = { 0 };

	if (!git_run(repository, argv, input, &out))
		return false;
	for (char *rest = (char *)buf_cstr(&out); is_given(rest);)
		strlist_add(lines, strsep(&rest, "\n"));
	return true;
}

const char *
git_word(const struct repository *repository, const char *const *argv)
{
	struct strlist lines = { 0 };

	return git_lines(repository, argv, NULL, &lines) && lines.count > 0 ?
	    lines.items[0] :
	    "";
}

bool
git_is_ancestor(
    const struct repository *repository, const char *old, const char *new)
{
	return git_run(repository, GIT("merge-base", "--is-ancestor", old, new),
	    NULL, NULL);
}

void
git_fatal(const char *what)
{
	struct buf said = { 0 };
	char *text;

	if (!buf_read(&said, open(ERRORS, O_RDONLY), KIB(1)) || said.len == 0)
		buf_add_str(&said, "git was stopped at a limit");
	text = (char *)buf_cstr(&said);
	for (char *end; (end = strchr(text, '\n')) != NULL;)
		*end = end[1] != '\0' ? ' ' : '\0';
	fatal("%s (%s)", what, text);
}
