/*
 * boxes/NAME is ours, and is locked while in use. Only boxes/NAME/home is the
 * box's, and nothing in it is trusted: no link there is ever followed.
 */
#include "jbx-box/homes.h"

#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "jbx-box/control/running.h"
#include "jbx-box/files.h"

#define BOXES_NAME "boxes"
#define NAME_MAX_LEN 64
#define NAME_COLUMN 24
#define ROW "%-*s %-8s %-17s %s"

static const struct flag no_flags[] = { { NULL } };

bool
home_name_valid(const char *name)
{
	size_t len = 0;

	while (isalnum((unsigned char)name[len]) ||
	    (len > 0 && name[len] != '\0' && strchr("-_.", name[len]) != NULL))
		len++;
	return name[len] == '\0' && len >= 1 && len <= NAME_MAX_LEN;
}

static void
make_private(const char *path)
{
	if (mkdir(path, 0700) == -1 && errno != EEXIST)
		fatal("cannot make %s: %s", path, strerror(errno));
}

char *
home_use(
    const struct state *state, const char *name, const struct project *project)
{
	autofree char *boxes = xasprintf("%s/" BOXES_NAME, state->path);
	autofree char *dir = xasprintf("%s/%s", boxes, name);
	char *home = xasprintf("%s/home", dir);
	const uid_t user = geteuid() == 0 ? project->uid : geteuid();
	struct stat st;
	int lock;

	make_private(boxes);
	make_private(dir);
	if ((lock = open_directory(AT_FDCWD, dir)) == -1 ||
	    flock(lock, LOCK_SH) == -1 || futimens(lock, NULL) == -1)
		fatal("cannot use %s: %s", dir, strerror(errno));
	if (mkdir(home, 0700) == 0 && geteuid() == 0 &&
	    lchown(home, project->uid, project->gid) == -1)
		fatal("cannot give %s to the project's owner: %s", home,
		    strerror(errno));
	if (lstat(home, &st) == -1)
		fatal("cannot make %s: %s", home, strerror(errno));
	if (st.st_uid != user)
		fatal("the home \"%s\" was made for another user's project; "
		      "choose another --name",
		    name);
	return home;
}

/* Where the homes are, or would be. */
static char *
locate_boxes(void)
{
	struct error error;
	autofree char *state = state_locate(&error);

	if (state == NULL)
		fatal("%s", error.text);
	return xasprintf("%s/" BOXES_NAME, state);
}

static void
list_home(const char *boxes, const char *name, int width)
{
	autofree char *dir = xasprintf("%s/%s", boxes, name);
	autofree char *home = xasprintf("%s/home", dir);
	autoclose const int fd = open_directory(AT_FDCWD, dir);
	char used[32];
	struct stat st;
	struct tm tm;

	if (fd == -1 || fstat(fd, &st) == -1)
		return;
	strftime(used, sizeof(used), "%F %R", localtime_r(&st.st_mtime, &tm));
	print_line(ROW, width, name,
	    flock(fd, LOCK_EX | LOCK_NB) == 0 ? "idle" : "running", used, home);
}

int
homes_list(int argc, char **argv)
{
	struct cli cli = {
		"usage: jailbox box list\n\n"
		"List the homes that --name and `jailbox run` have kept, and the running boxes.",
		no_flags, argc, argv
	};
	autofree char *boxes = NULL;
	struct strlist names = { 0 };
	int width = NAME_COLUMN;

	if (cli_next(&cli) != CLI_END)
		fatal_usage("list takes no operand; for a directory of that "
			    "name, write ./list");
	boxes = locate_boxes();
	if (!list_names(AT_FDCWD, boxes, &names) && errno != ENOENT)
		fatal("cannot list %s: %s", boxes, strerror(errno));
	for (size_t i = 0; i < names.count; i++)
		width = MAX(width, (int)strlen(names.items[i]));
	if (names.count == 0)
		print_line("There are no named boxes; --name makes one.");
	else
		print_line(ROW, width, "NAME", "STATE", "LAST STARTED", "HOME");
	for (size_t i = 0; i < names.count; i++)
		list_home(boxes, names.items[i], width);
	strlist_free(&names);
	running_list();
	return EXIT_SUCCESS;
}

static bool
remove_home(const char *name, struct error *error)
{
	autofree char *boxes = locate_boxes();
	autofree char *dir = xasprintf("%s/%s", boxes, name);
	autoclose const int fd =
	    home_name_valid(name) ? open_directory(AT_FDCWD, dir) : -1;

	if (fd == -1)
		return fail(error,
		    "there is no box named \"%.80s\"; `jailbox box list` names them",
		    name);
	if (flock(fd, LOCK_EX | LOCK_NB) == -1)
		return fail(
		    error, "the box \"%s\" is running; end it first", name);
	return (empty_directory(fd) && rmdir(dir) == 0) ||
	    fail(error, "cannot remove %s: %s", dir, strerror(errno));
}

int
homes_remove(int argc, char **argv)
{
	struct cli cli = {
		"usage: jailbox box rm NAME...\n\n"
		"Remove home directories that --name or `jailbox run` has kept.",
		no_flags, argc, argv
	};
	struct strlist names = { 0 };
	int status = EXIT_SUCCESS;
	struct error error;

	while (cli_next(&cli) != CLI_END)
		strlist_add(&names, cli.value);
	if (names.count == 0)
		fatal_usage("name the box to remove: jailbox box rm NAME");
	for (size_t i = 0; i < names.count; i++) {
		if (!remove_home(names.items[i], &error)) {
			log_warn("%s", error.text);
			status = EXIT_FAILURE;
		}
	}
	strlist_free(&names);
	return status;
}
