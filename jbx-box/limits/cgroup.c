#include "jbx-box/limits/cgroup.h"

#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jbx-box/files.h"

#define CPU_PERIOD_US 100000
#define REMOVE_PATIENCE_MS 30000
#define REMOVE_RETRY_US 5000

static const struct {
	const char *name;
	const char *events; /* the file that counts how often it was hit */
	const char *counter;
} controllers[LIMIT_KINDS] = {
	[LIMIT_MEMORY] = { "memory", "memory.events", "oom" },
	[LIMIT_CPUS] = { "cpu", "cpu.stat", "nr_throttled" },
	[LIMIT_PIDS] = { "pids", "pids.events", "max" },
};

const char *
cgroup_controller(enum limit limit)
{
	return controllers[limit].name;
}

/* The words of a file, of which there are none if it cannot be read. */
static void
read_words(const char *dir, const char *name, struct strlist *words)
{
	autofree char *path = xasprintf("%s/%s", dir, name);
	autobuf struct buf text = { 0 };
	autofree char *copy = NULL;
	char *rest;

	if (!read_file(path, MIB(64), &text))
		return;
	copy = xstrdup(buf_cstr(&text));
	rest = copy;
	for (const char *word; (word = strsep(&rest, " \n")) != NULL;)
		if (word[0] != '\0')
			strlist_add(words, word);
}

static int
open_setting(const char *dir, const char *name)
{
	autofree char *path = xasprintf("%s/%s", dir, name);

	return open(path, O_WRONLY | O_CLOEXEC);
}

static printf_like(3, 4) bool set(
    const char *dir, const char *name, const char *fmt, ...)
{
	autoclose const int fd = open_setting(dir, name);
	autobuf struct buf value = { 0 };
	va_list ap;

	if (fd == -1)
		return false;
	va_start(ap, fmt);
	buf_vprintf(&value, fmt, ap);
	va_end(ap);
	return write_all(fd, value.data, value.len);
}

static bool
may(const char *dir, const char *name, int how)
{
	autofree char *path = xasprintf("%s/%s", dir, name);

	return access(path, how) == 0;
}

bool
cgroups_locate(struct cgroups *cgroups, struct error *error)
{
	autobuf struct buf lines = { 0 };
	const uint32_t id = randombytes_random();
	const char *path;
	struct statfs fs;
	size_t len;

	*cgroups = (struct cgroups){ 0 };
	buf_add_str(&lines, "\n");
	if (statfs(CGROUP_ROOT, &fs) == -1 ||
	    fs.f_type != CGROUP2_SUPER_MAGIC ||
	    !read_file("/proc/self/cgroup", KIB(64), &lines) ||
	    (path = strstr(buf_cstr(&lines), "\n0::/")) == NULL)
		return fail(error, CGROUP_ROOT " is not cgroup v2");
	path += strlen("\n0::");
	len = strcspn(path, "\n");
	cgroups->own =
	    xasprintf(CGROUP_ROOT "%.*s", len > 1 ? (int)len : 0, path);
	cgroups->box = xasprintf("%s/jailbox-%08" PRIx32, cgroups->own, id);

	/* Every cgroup but the root has this file. */
	if (may(cgroups->own, "cgroup.type", F_OK))
		cgroups->outside = xasprintf("%s-outside", cgroups->box);
	return true;
}

bool
cgroups_check(const struct cgroups *cgroups, const struct limits *limits,
    size_t processes, struct error *error)
{
	const char *own = cgroups->own;
	struct strlist members = { 0 }, offered = { 0 };
	bool ours = true;

	read_words(own, "cgroup.procs", &members);
	read_words(own, "cgroup.controllers", &offered);
	if (!may(own, ".", W_OK) || !may(own, "cgroup.procs", W_OK) ||
	    !may(own, "cgroup.subtree_control", W_OK))
		ours = fail(error, "%s is not delegated to you", own);
	else if (cgroups->outside != NULL && members.count > processes)
		ours = fail(error, "other programs share %s", own);
	for (enum limit limit = 0; ours && limit < LIMIT_KINDS; limit++)
		if (limits->most[limit] != 0 &&
		    !strlist_has(&offered, controllers[limit].name))
			ours = fail(error, "%s has no %s controller", own,
			    controllers[limit].name);
	strlist_free(&members);
	strlist_free(&offered);
	return ours;
}

/* A process that has ended meanwhile need not be moved. */
static bool
move_all(const char *from, const char *to)
{
	struct strlist pids = { 0 };
	bool moved = true;

	read_words(from, "cgroup.procs", &pids);
	for (size_t i = 0; moved && i < pids.count; i++)
		moved = set(to, "cgroup.procs", "%s", pids.items[i]) ||
		    errno == ESRCH;
	strlist_free(&pids);
	return moved;
}

/* `sign` is '+' to give the children of `dir` the controllers, or '-'. */
static bool
switch_controllers(const char *dir, const struct limits *limits, char sign)
{
	autobuf struct buf list = { 0 };

	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		if (limits->most[limit] != 0)
			buf_printf(
			    &list, "%c%s ", sign, controllers[limit].name);
	return set(dir, "cgroup.subtree_control", "%s", buf_cstr(&list));
}

/* A kernel that does not account for swap will do on a host that has none. */
static bool
forbid_swap(const char *dir)
{
	struct sysinfo host;

	return set(dir, "memory.swap.max", "0") ||
	    (errno == ENOENT && sysinfo(&host) == 0 && host.totalswap == 0);
}

static bool
set_limit(const char *dir, enum limit limit, uint64_t most)
{
	switch (limit) {
	case LIMIT_MEMORY:
		return set(dir, "memory.max", "%" PRIu64 "M", most);
	case LIMIT_CPUS:
		return set(dir, "cpu.max", "%" PRIu64 " %d",
		    most * CPU_PERIOD_US / WHOLE_CPU, CPU_PERIOD_US);
	default:
		return set(dir, "pids.max", "%" PRIu64, most);
	}
}

static int
cannot(struct error *error, const char *what, const char *dir)
{
	fail(error, "cannot %s %s: %s", what, dir, strerror(errno));
	return -1;
}

int
cgroups_create(const struct cgroups *cgroups, const struct limits *limits,
    struct error *error)
{
	const char *own = cgroups->own, *box = cgroups->box;
	int fd;

	if ((cgroups->outside != NULL &&
		(mkdir(cgroups->outside, 0755) == -1 ||
		    !move_all(own, cgroups->outside))) ||
	    !switch_controllers(own, limits, '+') || mkdir(box, 0755) == -1)
		return cannot(error, "divide", own);
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		if (limits->most[limit] != 0 &&
		    !set_limit(box, limit, limits->most[limit]))
			return cannot(error, "set a limit in", box);
	if (limits->most[LIMIT_MEMORY] != 0 && !forbid_swap(box))
		return cannot(error, "forbid swapping in", box);
	if ((fd = open_setting(box, "cgroup.procs")) == -1)
		return cannot(error, "enter", box);
	return fd;
}

bool
cgroup_enter(int fd)
{
	return write_all(fd, "0", 1);
}

uint8_t
cgroups_hits(const struct cgroups *cgroups, const struct limits *limits)
{
	unsigned int hits = 0;

	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++) {
		struct strlist words = { 0 };

		if (limits->most[limit] != 0)
			read_words(
			    cgroups->box, controllers[limit].events, &words);
		for (size_t i = 0; i + 1 < words.count; i += 2)
			if (strcmp(words.items[i],
				controllers[limit].counter) == 0 &&
			    strcmp(words.items[i + 1], "0") != 0)
				hits |= 1U << limit;
		strlist_free(&words);
	}
	return (uint8_t)hits;
}

static bool
remove_empty(const char *dir)
{
	return rmdir(dir) == 0 || errno == ENOENT;
}

static bool
try_remove(const struct cgroups *cgroups, const struct limits *limits)
{
	if (!remove_empty(cgroups->box))
		return false;

	/* Others may have come to rely on the controllers of the root. */
	return cgroups->outside == NULL ||
	    (switch_controllers(cgroups->own, limits, '-') &&
		move_all(cgroups->outside, cgroups->own) &&
		remove_empty(cgroups->outside));
}

bool
cgroups_remove(const struct cgroups *cgroups, const struct limits *limits)
{
	const uint64_t deadline = now_ms() + REMOVE_PATIENCE_MS;

	/* Processes that have been killed take a moment to leave. */
	while (!try_remove(cgroups, limits)) {
		if (errno != EBUSY || now_ms() >= deadline)
			return false;
		usleep(REMOVE_RETRY_US);
	}
	return true;
}

void
cgroups_free(struct cgroups *cgroups)
{
	free(cgroups->own);
	free(cgroups->box);
	free(cgroups->outside);
}
