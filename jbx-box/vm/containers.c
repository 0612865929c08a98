/* All of this is in the guest's memory. None of it changes the host's files. */
#include "jbx-box/vm/containers.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/files.h"
#include "jbx-box/limits/cgroup.h"
#include "jbx-box/vm/tmpfs.h"

#define SETTINGS "/etc/containers"
#define STORAGE "/run/containers"
#define SUBORDINATE_IDS "100000:65536"
#define PROGRAM_MAX MIB(16)

static const struct {
	const char *path;
	const char *text;
} settings[] = {
	/* The "host" whose network the containers share is the guest. */
	{ SETTINGS "/containers.conf",
	    "[containers]\n"
	    "netns = \"host\"\n"
	    "log_driver = \"k8s-file\"\n"
	    "[engine]\n"
	    "cgroup_manager = \"cgroupfs\"\n"
	    "events_logger = \"file\"\n" },

	/* 9p cannot hold other users' files, and vfs needs no module. */
	{ SETTINGS "/storage.conf",
	    "[storage]\n"
	    "driver = \"vfs\"\n"
	    "runroot = \"" STORAGE "/run\"\n"
	    "graphroot = \"" STORAGE "/storage\"\n"
	    "rootless_storage_path = \"" STORAGE "/storage\"\n" },
	{ SETTINGS "/policy.json",
	    "{\"default\": [{\"type\": \"insecureAcceptAnything\"}]}\n" },
};

/* The guest has its own of these, whatever the box has. */
static const char *const replaced[] = { SETTINGS, "/etc/subuid", "/etc/subgid",
	NULL };

static void
check(bool done, const char *path)
{
	if (!done)
		fatal("the guest cannot set up %s: %s", path, strerror(errno));
}

/* The cgroup is root's, so the box's user can neither leave nor change it. */
static void
limit_processes(unsigned int most)
{
	const struct limits limits = { .most[LIMIT_PIDS] =
					   most + 1 /* init */ };
	autoclose int cgroup = -1;
	struct cgroups cgroups;
	struct error error;

	if (!cgroups_locate(&cgroups, &error) ||
	    (cgroup = cgroups_create(&cgroups, &limits, &error)) == -1)
		fatal("the guest cannot enforce --pids: %s; try another "
		      "--kernel",
		    error.text);
	check(cgroup_enter(cgroup), cgroups.box);
	cgroups_free(&cgroups);
}

/* No set-id bit counts in the box's /usr, so a copy with one goes over it. */
static void
restore_set_id(const char *program)
{
	autofree char *copy = xasprintf("/run%s", strrchr(program, '/'));
	autobuf struct buf code = { 0 };

	if (read_file(program, PROGRAM_MAX, &code))
		check(write_file(copy, buf_span(&code)) &&
			chmod(copy, S_ISUID | 0755) == 0 &&
			mount(copy, program, NULL, MS_BIND, NULL) == 0,
		    program);
}

/* An image's files have many owners, for whom a user needs ids to spare. */
static void
grant_subordinate_ids(uid_t user)
{
	autofree char *line = xasprintf("%u:" SUBORDINATE_IDS "\n", user);

	check(write_file("/etc/subuid", span_of(line)) &&
		write_file("/etc/subgid", span_of(line)),
	    "/etc/subuid");
	restore_set_id("/usr/bin/newuidmap");
	restore_set_id("/usr/bin/newgidmap");
}

static void
prepare_podman(uid_t user)
{
	cover_with_tmpfs("/etc", 0, "mode=0755", replaced);
	cover_with_tmpfs("/run", 0, "mode=0755", NULL);
	cover_with_tmpfs("/var", 0, "mode=0755", NULL);
	for (size_t i = 0; i < nitems(settings); i++)
		check(make_parents(settings[i].path) &&
			write_file(settings[i].path, span_of(settings[i].text)),
		    settings[i].path);
	check(mkdir(STORAGE, 0711) == 0 &&
		mount("tmpfs", STORAGE, "tmpfs", 0, "mode=0711,size=80%") ==
		    0 &&
		chown(STORAGE, user, user) == 0,
	    STORAGE);
	if (user != 0)
		grant_subordinate_ids(user);
}

void
containers_prepare(uid_t user)
{
	const char *pids = getenv(GUEST_PIDS);
	const unsigned long most = pids != NULL ? strtoul(pids, NULL, 10) : 0;

	/* A kernel without cgroups will do until something asks for them. */
	mount("cgroup2", CGROUP_ROOT, "cgroup2", MS_NOSUID, "nsdelegate");
	if (most != 0)
		limit_processes((unsigned int)most);
	if (access("/usr/bin/podman", X_OK) == 0)
		prepare_podman(user);
}
