#include "jbx-box/inside/sshd.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/files.h"
#include "jbx-box/plan.h"

static const char settings[] = "PermitEmptyPasswords yes\n"
			       "PasswordAuthentication yes\n"
			       "PubkeyAuthentication no\n"
			       "AllowAgentForwarding no\n"
			       "PrintMotd no\n"
			       "LogLevel FATAL\n"
			       "Subsystem sftp internal-sftp\n";

static void
make_host_key(char *path)
{
	autofree char *keygen =
	    need_program("ssh-keygen", "openssh-client", NULL);
	char *const words[] = { keygen, (char *)"-qted25519", (char *)"-N",
		(char *)"", (char *)"-f", path, NULL };
	int status;
	pid_t pid;

	if (access(path, F_OK) == -1 &&
	    (posix_spawn(&pid, keygen, NULL, NULL, words, environ) != 0 ||
		waitpid(pid, &status, 0) == -1 || status != 0))
		fatal("ssh-keygen could not make %s", path);
}

/*
 * sshd clears the environment, so its configuration sets the box's again. That
 * cannot hold a line break, and the kind of terminal is the client's to say.
 */
static void
add_environment(struct buf *config)
{
	buf_add_str(config, "SetEnv");
	for (char **pair = environ; *pair != NULL; pair++) {
		if (strchr(*pair, '\n') != NULL ||
		    strncmp(*pair, "TERM=", strlen("TERM=")) == 0)
			continue;
		buf_add_str(config, " \"");
		for (const char *s = *pair; *s != '\0'; s++) {
			if (*s == '"' || *s == '\\')
				buf_put_u8(config, '\\');
			buf_put_u8(config, (uint8_t)*s);
		}
		buf_add_str(config, "\"");
	}
	buf_add_str(config, "\n");
}

/* The first connection makes the files in `dir`, and any others wait for it. */
static void
prepare(const char *dir, const char *config_path)
{
	autofree char *key = xasprintf("%s/host_key", dir);
	autobuf struct buf config = { 0 };
	autoclose int lock = -1;

	if ((mkdir(dir, 0700) == -1 && errno != EEXIST) ||
	    (lock = open_directory(AT_FDCWD, dir)) == -1 ||
	    flock(lock, LOCK_EX) == -1)
		fatal("cannot use %s: %s", dir, strerror(errno));
	make_host_key(key);
	buf_printf(&config, "%sHostKey %s\n", settings, key);
	add_environment(&config);
	if (access(config_path, F_OK) == -1 &&
	    !write_file(config_path, buf_span(&config)))
		fatal("cannot write %s: %s", config_path, strerror(errno));
}

int
sshd_main(int argc, char **argv)
{
	autofree char *dir =
	    xasprintf(BOX_RUNTIME "/%u/sshd", (unsigned int)getuid());
	autofree char *config = xasprintf("%s/config", dir);
	autofree char *sshd = NULL;

	(void)argc;
	if (strcmp(program_invocation_name, BOX_PROGRAM) != 0)
		fatal_usage("the %s role is for `jailbox box exec`", argv[0]);
	if (getuid() == 0)
		fatal("sshd cannot run in a box with --root, where it has no "
		      "other user to change to; start the box without that");
	sshd = need_program("sshd", "openssh-server", NULL);
	prepare(dir, config);
	execl(sshd, sshd, "-i", "-e", "-f", config, (char *)NULL);
	fatal("cannot run %s: %s", sshd, strerror(errno));
}
