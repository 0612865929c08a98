/* The paths that new commits change, each with the hash of its contents. */
#include <sys/stat.h>

#include <stdio.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "jbx-box/commits/internal.h"

bool
raw_change_next(struct span *rest, struct raw_change *change)
{
	const char *fields[2], *mode, *blob;

	for (size_t i = 0; i < nitems(fields); i++) {
		const uint8_t *end = memchr(rest->data, '\0', rest->len);

		if (end == NULL)
			return false;
		fields[i] = (const char *)rest->data;
		*rest =
		    SPAN(end + 1, rest->len - (size_t)(end + 1 - rest->data));
	}

	/* The first is ":MODE MODE BLOB BLOB STATUS", each old and then new. */
	if ((mode = strchr(fields[0], ' ')) == NULL ||
	    (blob = strchr(mode + 1, ' ')) == NULL ||
	    (blob = strchr(blob + 1, ' ')) == NULL)
		return false;
	*change = (struct raw_change){ (mode_t)strtoul(mode, NULL, 8),
		SPAN(blob + 1, strcspn(blob + 1, " ")), fields[1] };
	return true;
}

/* Read one answer of `git cat-file --batch=%(objectsize)`. */
static struct digest
hash_next(FILE *blobs)
{
	uint8_t block[KIB(64)];
	struct hasher hasher;
	char size[32];

	if (fgets(size, sizeof(size), blobs) == NULL)
		git_fatal("git cannot read their files");
	hasher_init(&hasher);
	for (uint64_t left = strtoull(size, NULL, 10); left > 0;) {
		const size_t len = fread(block, 1,
		    left < sizeof(block) ? (size_t)left : sizeof(block), blobs);

		if (len == 0)
			git_fatal("git cannot read their files");
		hasher_add(&hasher, SPAN(block, len));
		left -= len;
	}
	getc(blobs);
	return hasher_finish(&hasher);
}

static void
put_change(struct buf *out, const struct raw_change *change, FILE *blobs,
    const char *prefix)
{
	struct committed path = { COMMITTED_OUTSIDE, change->path };

	if (strlen(change->path) >= LIMIT_PATH)
		fatal("they have a path of more than %d bytes", LIMIT_PATH - 1);
	if (strncmp(change->path, prefix, strlen(prefix)) == 0) {
		path.kind =
		    S_ISLNK(change->mode) ? COMMITTED_LINK : COMMITTED_FILE;
		path.path += strlen(prefix);
	}
	if (S_ISREG(change->mode))
		path.hash = hash_next(blobs);
	committed_put(out, &path);
}

#define RAW_FORMAT \
	"--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"

static void
add_difference(struct buf *raw, const struct repository *repository,
    const char *old, const char *new)
{
	if (!git_run(repository, GIT("diff-tree", "-r", RAW_FORMAT, old, new),
		NULL, raw))
		git_fatal("git cannot list their changes");
}

/*
 * What adopting a branch changes is more than its new commits do: it can stand
 * on any commit that the user has, or return to an old tree by a merge.
 */
static void
add_adopted(struct buf *raw, const struct repository *repository,
    const struct branch *branch)
{
	autofree char *third = xasprintf("%s^3", branch->commit);
	struct strlist bases = { 0 };

	if (branch->kind == BRANCH_HEAD &&
	    git_lines(repository,
		GIT("merge-base", "--all", "HEAD", branch->commit), NULL,
		&bases))
		for (size_t i = 0; i < bases.count; i++)
			add_difference(
			    raw, repository, bases.items[i], branch->commit);

	/* `git stash apply` writes every file of a third parent. */
	if (branch->kind == BRANCH_STASH &&
	    git_run(repository, GIT("rev-parse", "--verify", "--quiet", third),
		NULL, NULL))
		add_difference(raw, repository,
		    git_word(repository,
			GIT("hash-object", "-t", "tree", "--stdin")),
		    third);
	strlist_free(&bases);
}

void
paths_list(struct commits_report *report, const struct repository *repository,
    const char *revisions, const char *prefix)
{
	autobuf struct buf raw = { 0 }, wanted = { 0 };
	struct raw_change change;
	struct span rest;
	FILE *blobs;
	int output;
	pid_t pid;

	if (!git_run(repository,
		GIT("log", "--stdin", "--format=", RAW_FORMAT, "--root",
		    "--diff-merges=first-parent"),
		revisions, &raw))
		git_fatal("git cannot list their changes");
	for (size_t i = 0; i < report->count; i++)
		add_adopted(&raw, repository, &report->branches[i]);
	for (rest = buf_span(&raw); rest.len > 0;) {
		if (!raw_change_next(&rest, &change))
			fatal("git lists their changes in an unknown form");
		if (S_ISREG(change.mode))
			buf_printf(&wanted, "%.*s\n", (int)change.blob.len,
			    (const char *)change.blob.data);
	}
	pid = git_start_reading(repository,
	    GIT("cat-file", "--buffer", "--batch=%(objectsize)"),
	    buf_cstr(&wanted), &output);
	blobs = xcheck(fdopen(output, "r"));
	for (rest = buf_span(&raw); raw_change_next(&rest, &change);)
		put_change(&report->paths, &change, blobs, prefix);
	fclose(blobs);
	if (!git_wait(pid))
		git_fatal("git cannot read their files");
}
