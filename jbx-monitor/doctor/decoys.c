#include "jbx-monitor/doctor/decoys.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/confine/probe.h"

/* The decoy files, each directory before what is in it. */
static const struct {
	const char *name;
	mode_t mode;
} files[] = {
	{ DECOY_OUTSIDE, S_IFREG | 0600 },
	{ DECOY_STATE, S_IFDIR | 0700 },
	{ DECOY_PROJECT, S_IFDIR | 0700 },
	{ DECOY_PROJECT "/" DECOY_INSIDE, S_IFREG | 0600 },
	{ DECOY_PROJECT "/" DECOY_PROGRAM, S_IFREG | 0700 },
};

static bool
create_files(struct decoys *decoys, struct error *error)
{
	const char *base = getenv("TMPDIR");
	autofree char *template = NULL;
	autofree char *project = NULL;

	if (base == NULL || base[0] != '/')
		base = "/tmp";
	template = xasprintf("%s/jailbox-doctor.XXXXXX", base);
	if (mkdtemp(template) == NULL)
		return fail(error,
		    "cannot make decoys in %s: %s; set TMPDIR to a place you "
		    "can write",
		    base, strerror(errno));
	decoys->dir = xstrdup(template);

	for (size_t i = 0; i < nitems(files); i++) {
		autofree char *path =
		    xasprintf("%s/%s", template, files[i].name);
		const mode_t mode = files[i].mode;

		if ((S_ISDIR(mode) ? mkdir(path, 0700) :
				     mknod(path, mode, 0)) == -1)
			return fail(error,
			    "cannot make %s: %s; set TMPDIR to a place you can "
			    "write",
			    path, strerror(errno));
	}
	project = xasprintf("%s/" DECOY_PROJECT, template);
	return project_open(&decoys->project, project, error);
}

static bool
create_terminal(struct decoys *decoys, struct error *error)
{
	decoys->master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (decoys->master == -1 || unlockpt(decoys->master) == -1 ||
	    ptsname_r(decoys->master, decoys->terminal,
		sizeof(decoys->terminal)) != 0)
		return fail(error,
		    "cannot open a decoy terminal: %s; mount /dev/pts",
		    strerror(errno));
	return true;
}

/* The decoy allows tracers, so that Yama is not taken for one of our walls. */
static _Noreturn void
be_decoy(pid_t parent, int ready)
{
	prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	close(ready);
	while (getppid() == parent)
		pause();
	_exit(EXIT_SUCCESS);
}

static bool
create_process(struct decoys *decoys, struct error *error)
{
	const pid_t parent = getpid();
	int ready[2] = { -1, -1 };
	bool started;
	char none;

	if (pipe(ready) == 0 && (decoys->pid = fork()) == 0)
		be_decoy(parent, ready[1]);
	cleanup_close(&ready[1]);
	started = decoys->pid > 0 && read_full(ready[0], &none, 1) == 0;
	cleanup_close(&ready[0]);
	return started ||
	    fail(error, "cannot start a decoy process: %s; check `ulimit -a`",
		strerror(errno));
}

bool
decoys_create(struct decoys *decoys, struct error *error)
{
	*decoys = (struct decoys){ .project.fd = -1, .pid = -1, .master = -1 };
	return create_files(decoys, error) && create_process(decoys, error) &&
	    create_terminal(decoys, error);
}

void
decoys_remove(struct decoys *decoys)
{
	if (decoys->pid > 0) {
		kill(decoys->pid, SIGKILL);
		waitpid(decoys->pid, NULL, 0);
	}
	cleanup_close(&decoys->master);
	project_close(&decoys->project);
	if (decoys->dir == NULL)
		return;
	for (size_t i = nitems(files); i-- > 0;) {
		autofree char *path =
		    xasprintf("%s/%s", decoys->dir, files[i].name);

		remove(path);
	}
	rmdir(decoys->dir);
	free(decoys->dir);
}
