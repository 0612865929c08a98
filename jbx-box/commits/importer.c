/*
 * The importer: the sandbox that sees the user's git directory. All that the
 * exporter sends is untrusted. Its pack is checked in memory, and only what the
 * agreed branches reach is then written to the repository.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/protocol/messages.h"
#include "jbx-box/commits/internal.h"
#include "jbx-box/files.h"

#define QUARANTINE "/tmp/objects"
#define PACK_PREFIX (USERS_REPOSITORY "/objects/pack/pack")
#define HEADS "refs/heads/"
#define NAMES_TRIED_MAX 1000

struct import {
	struct job job;
	struct repository users;
	struct repository checking; /* the same, with the new objects too */
	struct commits_report report;
	struct buf known;     /* a line "^COMMIT" for each that the user has */
	struct buf revisions; /* those, and each branch's commit */
};

static void
receive_pack(struct import *import)
{
	const char *limit = xasprintf("--max-input-size=%zu", PACK_MAX);
	struct strlist known = { 0 };

	import->users =
	    git_repository_open(USERS_REPOSITORY, import->job.worktree);
	import->checking = import->users;
	import->checking.alternate = import->users.objects;
	import->checking.objects = QUARANTINE;
	if (!make_parents(QUARANTINE "/pack/"))
		fatal("cannot prepare for git: %s", strerror(errno));
	if (!git_wait(git_spawn(&import->checking, EXPORTER_FD,
		open("/dev/null", O_WRONLY),
		GIT("index-pack", "--stdin", "--strict", limit))))
		git_fatal("they fail git's checks");
	if (!git_lines(&import->users,
		GIT("rev-list", "--no-walk", "--all", "--reflog"), NULL,
		&known))
		git_fatal("git cannot read your repository");
	for (size_t i = 0; i < known.count; i++)
		buf_printf(&import->known, "^%s\n", known.items[i]);
}

static uint32_t
count_new(struct import *import, const char *commit)
{
	struct buf out = { 0 };
	unsigned long count;

	if (strcmp(git_word(&import->checking, GIT("cat-file", "-t", commit)),
		"commit") != 0)
		fatal("%s is not a commit", commit);
	if (!git_run(&import->checking,
		GIT("rev-list", "--count", commit, "--stdin"),
		buf_cstr(&import->known), &out))
		git_fatal("their history is incomplete");
	if ((count = strtoul(buf_cstr(&out), NULL, 10)) > COMMITS_COUNT_MAX)
		fatal("there are more than %d of them", COMMITS_COUNT_MAX);
	return (uint32_t)count;
}

/* A branch only moves forwards, and never once the user has worked on it. */
static bool
can_take_name(const struct import *import, struct branch *branch)
{
	const char *ref = xasprintf(HEADS "%s", branch->name);
	const char *found;

	for (const struct branch *other = import->report.branches;
	     other < branch; other++)
		if (strcasecmp(other->name, branch->name) == 0)
			return false;
	found = git_word(&import->users,
	    GIT("for-each-ref",
		"--format=%(objectname)%(symref)%(worktreepath)", ref));
	if (found[0] == '\0')
		return true;
	if (!object_id_valid(found) ||
	    !git_is_ancestor(&import->checking, found, branch->commit) ||
	    git_word(&import->users,
		GIT("rev-list", "--walk-reflogs", "-1", ref))[0] != '\0')
		return false;
	snprintf(branch->previous, sizeof(branch->previous), "%s", found);
	return true;
}

static void
choose_name(const struct import *import, struct branch *branch)
{
	const char *usual = xstrdup(branch->name);

	for (unsigned int n = 2; !can_take_name(import, branch); n++) {
		if (n > NAMES_TRIED_MAX)
			fatal("too many branches are named %s.N; delete some",
			    usual);
		snprintf(branch->name, sizeof(branch->name), "%.*s.%u",
		    BRANCH_NAME_MAX - (int)sizeof(".1000"), usual, n);
		branch->renamed = true;
	}
}

/* Of the exporter's word, only each kind, name and commit is kept. */
static void
check_branches(struct import *import)
{
	struct commits_report *report = &import->report;
	const size_t offered = report->count;
	const char *head = git_word(
	    &import->users, GIT("rev-parse", "--verify", "--quiet", "HEAD"));

	report->count = 0;
	buf_add_span(&import->revisions, buf_span(&import->known));
	for (size_t i = 0; i < offered; i++) {
		struct branch *branch = &report->branches[report->count];

		memmove(branch, &report->branches[i], sizeof(*branch));
		branch->previous[0] = '\0';
		branch->renamed = false;
		if ((branch->count = count_new(import, branch->commit)) == 0)
			continue;
		branch->follows = head[0] == '\0' ||
		    git_is_ancestor(&import->checking, head, branch->commit);
		choose_name(import, branch);
		buf_printf(&import->revisions, "%s\n", branch->commit);
		report->count++;
	}
	if (report->count == 0)
		return;
	if (!git_run(&import->checking,
		GIT("rev-list", "--objects", "--quiet", "--stdin"),
		buf_cstr(&import->revisions), NULL))
		git_fatal("their history is incomplete");
	paths_list(report, &import->checking, buf_cstr(&import->revisions),
	    import->job.prefix);
}

/* The pack is on the disk before any ref names it. */
static void
deliver(struct import *import)
{
	struct repository writing = import->users;
	struct buf updates = { 0 };

	writing.alternate = QUARANTINE;
	if (!git_run(&writing,
		GIT("pack-objects", "--quiet", "--revs", "--delta-base-offset",
		    PACK_PREFIX),
		buf_cstr(&import->revisions), NULL))
		git_fatal("git cannot write them to your repository");
	for (size_t i = 0; i < import->report.count; i++) {
		const struct branch *branch = &import->report.branches[i];

		/* The name is this draft's, so a lock is a killed apply's. */
		unlink(xasprintf(
		    USERS_REPOSITORY "/" HEADS "%s.lock", branch->name));
		if (branch->previous[0] == '\0')
			buf_printf(&updates, "create " HEADS "%s %s\n",
			    branch->name, branch->commit);
		else
			buf_printf(&updates, "update " HEADS "%s %s %s\n",
			    branch->name, branch->commit, branch->previous);
	}
	if (!git_run(&import->users, GIT("update-ref", "--no-deref", "--stdin"),
		buf_cstr(&updates), NULL))
		git_fatal("git cannot set the branches");
}

int
importer_main(int argc, char **argv)
{
	static struct import import;
	struct buf body = { 0 };
	struct msg msg = { 0 };

	job_begin(&import.job, argc, argv);

	/* An exporter that has gone has said why. */
	if (!msg_receive(EXPORTER_FD, &session_protocol, &msg))
		return EXIT_FAILURE;
	if (msg.type != MSG_COMMITS ||
	    !commits_report_get(
		buf_span(&msg.body), import.job.id, &import.report))
		fatal("the exporter broke the protocol");
	import.report.paths.len = 0;
	if (import.report.count > 0) {
		receive_pack(&import);
		check_branches(&import);
	}
	close(EXPORTER_FD);
	commits_report_put(&body, &import.report);
	if (body.len > COMMITS_REPORT_MAX)
		fatal("the paths that they change take more than %zu MiB",
		    COMMITS_REPORT_MAX / MIB(1));
	if (!msg_send(IPC_FD, MSG_COMMITS, 0, &body))
		return EXIT_FAILURE;
	if (import.job.request == COMMITS_DELIVER) {
		if (!msg_receive(IPC_FD, &session_protocol, &msg) ||
		    msg.type != MSG_COMMITS_AGREED)
			return EXIT_FAILURE;
		if (import.report.count > 0)
			deliver(&import);
	}
	return EXIT_SUCCESS;
}
