#include "jbx-box/limits/limits.h"

#include <sys/socket.h>

#include <stdlib.h>
#include <unistd.h>

#include "common/audit/record.h"
#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/inside/renames.h"
#include "jbx-box/limits/cgroup.h"
#include "jbx-box/limits/scope.h"

/* Bubblewrap and the box's init, which --pids does not count. */
#define OWN_PROCESSES 2

static const struct {
	const char *flag;
	const char *member; /* in the log */
	const char *unit;
	const char *effect;
} kinds[LIMIT_KINDS] = {
	[LIMIT_MEMORY] = { "memory", "memoryMiB", "MiB",
	    "a process was killed" },
	[LIMIT_CPUS] = { "cpus", "cpuPercent", "% of a processor",
	    "it was slowed" },
	[LIMIT_PIDS] = { "pids", "pids", "processes",
	    "a process or thread could not start" },
};

struct cleaner_reply {
	uint8_t hits;
	bool removed;
};

/* The flags that were given, as "--memory and --pids". */
static void
list_flags(const struct limits *limits, struct buf *list)
{
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		if (limits->most[limit] != 0)
			buf_printf(list, "%s--%s", list->len > 0 ? " and " : "",
			    kinds[limit].flag);
}

static _Noreturn void
refuse(struct buf *flags, const struct error *why)
{
	fatal("cannot enforce %s: %s; add --vm, whose machine has limits of "
	      "its own",
	    buf_cstr(flags), why->text);
}

static bool
add_systemd_cause(struct error *error, const struct error *systemd)
{
	const struct error own = *error;

	return fail(error, "%s, and systemd gave no other cgroup (%s)",
	    own.text, systemd->text);
}

/* Returns only on failure, having added to `error`. */
static void
restart_in_scope(
    const struct box_options *options, char **argv, struct error *error)
{
	struct project project;
	struct error why;

	if (!project_open(&project, options->dir, &why))
		fatal("%s", why.text);
	if (scope_try(&project, &options->limits, &why))
		scope_restart(&project, argv, &why);
	project_close(&project);
	add_systemd_cause(error, &why);
}

/* Its socket closes when the supervisor has finished, or has died. */
static _Noreturn void
cleaner_main(const struct cgroups *cgroups, const struct limits *limits)
{
	struct cleaner_reply reply;
	char none;

	launch_keep(NULL, 0);
	signal(SIGTERM, SIG_IGN);
	if (read_full(IPC_FD, &none, 1) > 0)
		_exit(EXIT_FAILURE);
	reply.hits = cgroups_hits(cgroups, limits);
	reply.removed = cgroups_remove(cgroups, limits);
	_exit(!write_all(IPC_FD, &reply, sizeof(reply)));
}

void
limits_start(
    struct limiter *limiter, const struct box_options *options, char **argv)
{
	struct limits limits = options->limits;
	autobuf struct buf flags = { 0 };
	struct cgroups cgroups;
	struct error error;
	pid_t pid;

	*limiter = (struct limiter){ { -1, -1, -1 }, -1 };
	list_flags(&limits, &flags);
	if (flags.len == 0 || options->vm.wanted)
		return;
	if (limits.most[LIMIT_PIDS] != 0)
		limits.most[LIMIT_PIDS] += OWN_PROCESSES +
		    (options->sharing == SHARE_DRAFT ? RENAMES_THREADS : 0);
	if (!cgroups_locate(&cgroups, &error))
		refuse(&flags, &error);
	if (!cgroups_check(&cgroups, &limits, 1, &error)) {
		if (!scope_entered())
			restart_in_scope(options, argv, &error);
		refuse(&flags, &error);
	}
	if ((pid = launch_fork(&limiter->cleaner, &error)) == 0) {
		secrets_wipe(&options->secrets);
		cleaner_main(&cgroups, &limits);
	}
	if (pid == -1 ||
	    (limiter->cgroup = cgroups_create(&cgroups, &limits, &error)) ==
		-1) {
		limits_finish(limiter);
		refuse(&flags, &error);
	}
	cgroups_free(&cgroups);
}

uint8_t
limits_finish(struct limiter *limiter)
{
	struct cleaner_reply reply = { 0 };

	if (limiter->cleaner.pid == -1)
		return 0;
	cleanup_close(&limiter->cgroup);
	shutdown(limiter->cleaner.fd, SHUT_WR);
	if (read_full(limiter->cleaner.fd, &reply, sizeof(reply)) == -1 ||
	    !reply.removed)
		log_warn("cannot remove the box's cgroup; look for jailbox-* "
			 "under " CGROUP_ROOT);
	child_stop(&limiter->cleaner);
	return reply.hits;
}

bool
limits_available(struct error *error)
{
	static const struct limits all = { { 1, 1, 1 } };
	struct cgroups cgroups;
	struct error why;
	const bool available = cgroups_locate(&cgroups, error) &&
	    (cgroups_check(&cgroups, &all, 2, error) ||
		scope_try(NULL, &all, &why) || add_systemd_cause(error, &why));

	cgroups_free(&cgroups);
	return available;
}

static char *
amount(const struct limits *limits, enum limit limit)
{
	return xasprintf("%u%s%s", limits->most[limit],
	    limit == LIMIT_CPUS ? "" : " ", kinds[limit].unit);
}

void
limits_describe(const struct box_options *options, struct strlist *parts)
{
	/* The machine's own line has its memory and processors. */
	for (enum limit limit = options->vm.wanted ? LIMIT_PIDS : 0;
	     limit < LIMIT_KINDS; limit++) {
		autofree char *text = amount(&options->limits, limit);

		if (options->limits.most[limit] != 0)
			strlist_add(parts, text);
	}
}

void
limits_record(struct buf *record, const struct limits *limits)
{
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		if (limits->most[limit] != 0)
			record_number(
			    record, kinds[limit].member, limits->most[limit]);
}

void
limits_record_hits(struct buf *record, uint8_t hits)
{
	struct strlist names = { 0 };

	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		if ((hits & 1U << limit) != 0)
			strlist_add(&names, kinds[limit].flag);
	if (names.count > 0)
		record_strings(record, "limitsHit", &names);
	strlist_free(&names);
}

void
limits_report(const struct box_options *options, uint8_t hits)
{
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++) {
		autofree char *text = amount(&options->limits, limit);

		if ((hits & 1U << limit) != 0 &&
		    !(options->quiet && limit == LIMIT_CPUS))
			log_warn("the box hit its limit of %s (--%s), and %s",
			    text, kinds[limit].flag, kinds[limit].effect);
	}
}
