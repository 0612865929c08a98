#include "jbx-relayd/statedir.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/confine/stages.h"
#include "common/text/encoding.h"
#include "jbx-relayd/flags.h"

#define SERVICE_USER "jbx-relayd"
#define NOBODY 65534

static bool
is_empty(const char *path)
{
	DIR *dir = opendir(path);
	size_t entries = 0;

	if (dir == NULL)
		return false;
	while (entries <= 2 && readdir(dir) != NULL)
		entries++;
	closedir(dir);
	return entries <= 2;
}

/* A sticky directory, such as /tmp, is everyone's even when it is empty. */
static void
claim(const struct state *state, struct stat *st)
{
	const struct passwd *user;

	if (st->st_uid != geteuid() || (st->st_mode & S_ISVTX) ||
	    !is_empty(state->path))
		return;
	if (st->st_uid == 0) {
		user = getpwnam(SERVICE_USER);
		st->st_uid = user != NULL ? user->pw_uid : NOBODY;
		st->st_gid = user != NULL ? user->pw_gid : NOBODY;
	}
	st->st_mode = 0700;
	if (fchmod(state->fd, st->st_mode) == -1 ||
	    fchown(state->fd, st->st_uid, st->st_gid) == -1)
		fatal("cannot give %s to an unprivileged user: %s; start "
		      "jbx-relayd as one",
		    state->path, strerror(errno));
}

void
statedir_open(struct statedir *statedir, const char *path)
{
	struct state *state = &statedir->state;
	struct stat st;

	umask(077);
	if ((mkdir(path, 0700) == -1 && errno != EEXIST) ||
	    (state->path = realpath(path, NULL)) == NULL ||
	    (state->fd = open(
		 state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1 ||
	    fstat(state->fd, &st) == -1)
		fatal("cannot use %s as the state directory: %s; name one that "
		      "you can make or write",
		    path, strerror(errno));
	claim(state, &st);
	if (st.st_uid == 0 || (geteuid() != 0 && st.st_uid != geteuid()))
		fatal(
		    "%s belongs to %s; name a new directory, or give this one "
		    "to the unprivileged user that the relay is to run as",
		    state->path, st.st_uid == 0 ? "root" : "another user");
	if ((st.st_mode & 077) != 0)
		fatal("the state directory is open to other users; name a new "
		      "one, or run: chmod 700 %s",
		    state->path);
	statedir->uid = st.st_uid;
	statedir->gid = st.st_gid != 0 ? st.st_gid : NOBODY;
}

void
statedir_become_owner(const struct statedir *statedir)
{
	if (geteuid() != 0)
		return;
	if (setgroups(0, NULL) == -1 ||
	    setresgid(statedir->gid, statedir->gid, statedir->gid) == -1 ||
	    setresuid(statedir->uid, statedir->uid, statedir->uid) == -1)
		fatal("cannot give up root: %s; start jbx-relayd as an "
		      "unprivileged user",
		    strerror(errno));
	if (setuid(0) != -1)
		fatal("root could be regained");
}

void
statedir_enter(const struct statedir *statedir)
{
	if (fchdir(statedir->state.fd) == -1 ||
	    (geteuid() == 0 && chroot(".") == -1 && errno != EPERM))
		fatal("cannot enter %s: %s", statedir->state.path,
		    strerror(errno));
	statedir_become_owner(statedir);

	/* No debugger or core file from here on, as the keys are read next. */
	stage_privileges(ROLE_CONTROLLER);
}

void
statedir_lock(const struct statedir *statedir)
{
	const struct state *state = &statedir->state;

	if (flock(state->fd, LOCK_EX | LOCK_NB) == -1)
		fatal(
		    "another jbx-relayd is using %s; give each its own --state",
		    state->path);
}

static void
make_operator_key(const struct state *state)
{
	uint8_t random[32];
	char line[2 * sizeof(random) + 1];

	randombytes_buf(random, sizeof(random));
	sodium_bin2hex(line, sizeof(line), random, sizeof(random));
	line[sizeof(line) - 1] = '\n';
	if (!state_write_file(
		state->fd, OPERATOR_KEY_NAME, SPAN(line, sizeof(line))))
		fatal("cannot write %s/" OPERATOR_KEY_NAME ": %s", state->path,
		    strerror(errno));
	sodium_memzero(random, sizeof(random));
	sodium_memzero(line, sizeof(line));
}

struct digest
statedir_operator_hash(const struct statedir *statedir)
{
	const struct state *state = &statedir->state;
	autofree char *path = xasprintf("%s/" OPERATOR_KEY_NAME, state->path);
	char text[2 * LIMIT_SECRET] = "", *key = text;
	autoclose int fd = -1;
	struct digest hash;

	if (faccessat(state->fd, OPERATOR_KEY_NAME, F_OK, 0) == -1)
		make_operator_key(state);
	if ((fd = openat(state->fd, OPERATOR_KEY_NAME, O_RDONLY | O_CLOEXEC)) ==
		-1 ||
	    read_full(fd, text, sizeof(text) - 1) == -1)
		fatal("cannot read %s: %s", path, strerror(errno));

	/* An operator may have saved it from any editor. */
	if (strncmp(key, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		key += strlen(UTF8_BOM);
	hash = operator_key_hash(SPAN(key, strcspn(key, "\r\n")), path);
	sodium_memzero(text, sizeof(text));
	return hash;
}
