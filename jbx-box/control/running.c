#include "jbx-box/control/running.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/print.h"
#include "common/spawn/launch.h"
#include "common/state/rendezvous.h"
#include "jbx-box/files.h"
#include "jbx-box/net/sockets.h"

#define RUNNING_NAME "running"
#define NUMBER_MARK "+" /* which --name does not allow */
#define PROJECT_LINK ".%s.project"
#define DERIVED_NAME_MAX 24
#define ROW "%-24s %-17s %s"

/* An "entry" below is the whole name of a socket: NAME+NUMBER. */

static int
dial(int dir, const char *entry, int flags)
{
	const struct sockaddr_un address = socket_address_in(dir, entry);
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
	int cause;

	if (fd == -1 ||
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		0)
		return fd;
	cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

static void
remove_entry(int dir, const char *entry)
{
	autofree char *link = xasprintf(PROJECT_LINK, entry);

	unlinkat(dir, link, 0);
	unlinkat(dir, entry, 0);
}

/*
 * List the live entries, and remove those that a crash of the host has left.
 * The directory stays locked until it is closed.
 */
static void
find_entries(int dir, struct strlist *entries)
{
	struct strlist names = { 0 };

	if (flock(dir, LOCK_EX) == -1 || !list_names(dir, ".", &names))
		fatal("cannot list the running boxes: %s", strerror(errno));
	for (size_t i = 0; i < names.count; i++) {
		const char *entry = names.items[i];
		autoclose int fd = -1;

		if (entry[0] == '.')
			continue;
		fd = dial(dir, entry, SOCK_NONBLOCK);
		if (fd != -1 || errno == EAGAIN)
			strlist_add(entries, entry);
		else if (errno == ECONNREFUSED)
			remove_entry(dir, entry);
	}
	strlist_free(&names);
}

/* Count the entries that `name` can mean. `found`, if given, gets the last. */
static size_t
count_matches(
    const struct strlist *entries, const char *name, const char **found)
{
	const size_t len = strlen(name);
	size_t count = 0;

	for (size_t i = 0; i < entries->count; i++) {
		const char *entry = entries->items[i];

		if (strncmp(entry, name, len) != 0 ||
		    (entry[len] != '\0' && entry[len] != NUMBER_MARK[0]))
			continue;
		count++;
		if (found != NULL)
			*found = entry;
	}
	return count;
}

/* The caller frees it. */
static char *
shortest_name(const struct strlist *entries, const char *entry)
{
	autofree char *name = xstrndup(entry, strcspn(entry, NUMBER_MARK));

	return xstrdup(count_matches(entries, name, NULL) == 1 ? name : entry);
}

char *
name_from_project(const char *project)
{
	char name[DERIVED_NAME_MAX + 1] = "";
	size_t len = 0;

	for (const char *s = strrchr(project, '/');
	     *s != '\0' && len < DERIVED_NAME_MAX; s++) {
		if (isalnum((unsigned char)*s))
			name[len++] = (char)tolower((unsigned char)*s);
		else if (len > 0 && isalnum((unsigned char)name[len - 1]))
			name[len++] = (char)(*s == '_' || *s == '.' ? *s : '-');
	}
	if (len > 0 && !isalnum((unsigned char)name[len - 1]))
		name[len - 1] = '\0';
	return xstrdup(len > 0 ? name : "box");
}

static char *
unused_entry(const struct strlist *entries, const struct box_plan *plan)
{
	autofree char *name = plan->options->name != NULL ?
	    xstrdup(plan->options->name) :
	    name_from_project(plan->project.path);

	for (unsigned int number = 1;; number++) {
		char *entry = xasprintf("%s" NUMBER_MARK "%u", name, number);

		if (!strlist_has(entries, entry))
			return entry;
		free(entry);
	}
}

/*
 * The supervisor can remove no file. The remover holds the listener too, so
 * that no other box takes the entry over before it has been removed.
 */
static _Noreturn void
remover_main(int dir, int listener, const char *entry)
{
	const int kept_dir = STDERR_FILENO + 1;
	char nothing;

	launch_keep((int[]){ dir, listener }, 2);
	signal(SIGTERM, SIG_IGN);
	confine(&(struct confinement){ ROLE_REMOVER, &kept_dir, 1 });
	while (read(IPC_FD, &nothing, 1) == 1)
		continue;
	remove_entry(kept_dir, entry);
	_exit(EXIT_SUCCESS);
}

static int
listen_as(int dir, const char *entry, const char *project)
{
	const struct sockaddr_un address = socket_address_in(dir, entry);
	const int fd =
	    socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	autofree char *link = xasprintf(PROJECT_LINK, entry);

	remove_entry(dir, entry);
	if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) ==
		-1 ||
	    listen(fd, SOMAXCONN) == -1 ||
	    symlinkat(project, dir, link) == -1) {
		log_warn("`box exec` and `box allow` will not reach this box: "
			 "cannot make a socket in the state directory: %s",
		    strerror(errno));
		cleanup_close(&fd);
		remove_entry(dir, entry);
		return -1;
	}
	return fd;
}

void
running_register(struct registration *registration, const struct box_plan *plan)
{
	struct strlist entries = { 0 };
	autofree char *entry = NULL;
	autoclose int dir = -1;
	struct error error;
	pid_t pid;

	if ((mkdirat(plan->state.fd, RUNNING_NAME, 0700) == -1 &&
		errno != EEXIST) ||
	    (dir = open_directory(plan->state.fd, RUNNING_NAME)) == -1)
		fatal("cannot use %s/" RUNNING_NAME ": %s", plan->state.path,
		    strerror(errno));
	find_entries(dir, &entries);
	entry = unused_entry(&entries, plan);
	*registration = (struct registration){ NULL,
		listen_as(dir, entry, plan->project.path), { -1, -1, -1 } };
	if (registration->listener == -1) {
		strlist_free(&entries);
		return;
	}

	/* The remover's copy of the descriptor would keep the lock. */
	flock(dir, LOCK_UN);
	if ((pid = launch_fork(&registration->remover, &error)) == -1)
		fatal("%s", error.text);
	if (pid == 0)
		remover_main(dir, registration->listener, entry);
	strlist_add(&entries, entry);
	registration->name = shortest_name(&entries, entry);
	strlist_free(&entries);
}

void
running_unregister(struct registration *registration)
{
	cleanup_close(&registration->listener);
	child_stop(&registration->remover);
	free(registration->name);
}

/* Returns the directory, or -1 if no box has ever run. */
static int
open_and_find(struct strlist *entries)
{
	struct error error;
	autofree char *state = state_locate(&error);
	autofree char *path = NULL;
	int dir;

	if (state == NULL)
		fatal("%s", error.text);
	path = xasprintf("%s/" RUNNING_NAME, state);
	if ((dir = open_directory(AT_FDCWD, path)) != -1) {
		find_entries(dir, entries);
		flock(dir, LOCK_UN);
	} else if (errno != ENOENT) {
		fatal("cannot use %s: %s", path, strerror(errno));
	}
	return dir;
}

static void
get_project(int dir, const char *entry, char project[PATH_MAX])
{
	autofree char *link = xasprintf(PROJECT_LINK, entry);
	const ssize_t len = readlinkat(dir, link, project, PATH_MAX - 1);

	project[len > 0 ? len : 0] = '\0';
}

static _Noreturn void
refuse_name(int dir, const struct strlist *entries, const char *name)
{
	const bool ambiguous = count_matches(entries, name, NULL) > 1;

	if (entries->count == 0)
		fatal("no box is running; `jailbox box DIR` starts one");
	log_warn("%s is called \"%.80s\"; these are running:",
	    ambiguous ? "more than one box" : "no running box", name);
	for (size_t i = 0; i < entries->count; i++) {
		autofree char *usable =
		    shortest_name(entries, entries->items[i]);
		char project[PATH_MAX];

		get_project(dir, entries->items[i], project);
		log_warn("  %-24s %s", usable, project);
	}
	exit(EXIT_FAILURE);
}

int
running_connect(const char *name)
{
	struct strlist entries = { 0 };
	autoclose const int dir = open_and_find(&entries);
	const char *entry = NULL;
	int fd;

	if (count_matches(&entries, name, &entry) != 1)
		refuse_name(dir, &entries, name);
	if ((fd = dial(dir, entry, 0)) == -1)
		fatal("cannot reach the box \"%s\": %s", name, strerror(errno));
	if (!socket_peer_is_us(fd))
		fatal("the box \"%s\" is another user's", name);
	strlist_free(&entries);
	return fd;
}

void
running_list(void)
{
	struct strlist entries = { 0 };
	autoclose const int dir = open_and_find(&entries);

	if (entries.count > 0) {
		putchar('\n');
		print_line(ROW, "RUNNING BOX", "STARTED", "PROJECT");
	}
	for (size_t i = 0; i < entries.count; i++) {
		autofree char *name = shortest_name(&entries, entries.items[i]);
		char started[32], project[PATH_MAX];
		struct stat st;
		struct tm tm;

		if (fstatat(dir, entries.items[i], &st, 0) == -1)
			continue;
		strftime(started, sizeof(started), "%F %R",
		    localtime_r(&st.st_mtime, &tm));
		get_project(dir, entries.items[i], project);
		print_line(ROW, name, started, project);
	}
	strlist_free(&entries);
}
