/*
 * Finding the agent's work: each ref of the draft whose commit the user does
 * not have, and which was not merely fetched.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "jbx-box/commits/internal.h"

#define SHORT_ID 7

/* Each line is "COMMIT REF", once an annotated tag is peeled. */
#define REF_FORMAT \
	"--format=%(if)%(*objectname)%(then)%(*objectname)" \
	"%(else)%(objectname)%(end) %(refname)"

struct search {
	struct tips *tips;
	struct strlist refs;
	struct strlist stashes;
	struct strmap own;   /* the commits that the agent made */
	struct strmap named; /* those of them that have a branch by now */
};

static struct span
commit_of(const char *line)
{
	return SPAN(line, strcspn(line, " "));
}

/* What follows `prefix` in the ref or message of a line, or NULL. */
static const char *
after(const char *line, const char *prefix)
{
	line += commit_of(line).len;
	return line[0] == ' ' &&
		strncmp(line + 1, prefix, strlen(prefix)) == 0 ?
	    line + 1 + strlen(prefix) :
	    NULL;
}

static bool
is_named(const struct search *s, const char *line)
{
	return strmap_get(&s->named, commit_of(line), NULL);
}

static void
add(struct search *s, enum branch_kind kind, const char *line, const char *sort,
    const char *text)
{
	struct commits_report *report = s->tips->report;
	const struct span commit = commit_of(line);
	autobuf struct buf name = { 0 };
	struct branch *branch;

	if (!strmap_get(&s->own, commit, NULL))
		return;
	if (report->count == COMMITS_BRANCHES_MAX)
		fatal("they are on more than %d branches, tags and stashes",
		    COMMITS_BRANCHES_MAX);
	strmap_put(&s->named, commit, true);
	buf_printf(&name, BRANCH_PREFIX "%s%s", s->tips->id, sort);
	branch_name_add(&name, text);
	branch = &report->branches[report->count++];
	*branch = (struct branch){ kind };
	snprintf(branch->name, sizeof(branch->name), "%s", buf_cstr(&name));
	snprintf(branch->commit, sizeof(branch->commit), "%.*s",
	    (int)commit.len, line);
}

static void
add_by_id(
    struct search *s, enum branch_kind kind, const char *line, const char *sort)
{
	autofree char *id = xstrndup(line, SHORT_ID);

	add(s, kind, line, sort, id);
}

/* What the agent pushed is in a remote-tracking ref too, and is its own. */
static bool
exclude_fetched(const struct search *s, const struct repository *draft,
    struct buf *revisions)
{
	struct strlist updates = { 0 };
	struct strmap pushed = { 0 };

	if (!git_lines(draft,
		GIT("log", "--walk-reflogs", "--remotes", "--format=%H %gs"),
		NULL, &updates))
		return false;
	for (size_t i = 0; i < updates.count; i++)
		if (after(updates.items[i], "update by push") != NULL)
			strmap_put(&pushed, commit_of(updates.items[i]), true);
	for (size_t i = 0; i < s->refs.count; i++) {
		const char *ref = s->refs.items[i];

		if (after(ref, "refs/remotes/") != NULL &&
		    !strmap_get(&pushed, commit_of(ref), NULL))
			buf_printf(
			    revisions, "^%.*s\n", (int)commit_of(ref).len, ref);
	}
	return true;
}

static bool
find_own(struct search *s, const struct repository *draft)
{
	autobuf struct buf revisions = { 0 };
	struct strlist own = { 0 };

	buf_add_span(&revisions, buf_span(&s->tips->known));
	if (!git_lines(
		draft, GIT("for-each-ref", REF_FORMAT), NULL, &s->refs) ||
	    !git_lines(draft,
		GIT("rev-list", "--walk-reflogs", "--ignore-missing",
		    "refs/stash"),
		NULL, &s->stashes) ||
	    !exclude_fetched(s, draft, &revisions))
		return false;
	for (size_t i = 0; i < s->stashes.count; i++)
		buf_printf(&revisions, "%s\n", s->stashes.items[i]);
	if (!git_lines(draft, GIT("rev-list", "--all", "--stdin"),
		buf_cstr(&revisions), &own))
		return false;
	for (size_t i = 0; i < own.count; i++)
		strmap_put(&s->own, span_of(own.items[i]), true);
	return true;
}

/*
 * Unless the agent switched branches, HEAD is the user's file, and follows the
 * user to another branch. The reflog still says where the agent was.
 */
static void
add_head(struct search *s, const struct repository *draft)
{
	add(s, BRANCH_HEAD,
	    git_word(draft, GIT("rev-parse", "--verify", "--quiet", "HEAD")),
	    "", "");
	if (s->named.count == 0)
		add(s, BRANCH_HEAD,
		    git_word(
			draft, GIT("rev-list", "--walk-reflogs", "-1", "HEAD")),
		    "", "");
}

static void
add_refs(struct search *s)
{
	const struct commits_report *report = s->tips->report;
	const char *head = report->count > 0 ? report->branches[0].commit : "";

	for (size_t i = 0; i < s->stashes.count; i++)
		add_by_id(s, BRANCH_STASH, s->stashes.items[i], "-stash-");
	for (size_t i = 0; i < s->refs.count; i++) {
		const char *ref = s->refs.items[i], *name;

		if ((name = after(ref, "refs/heads/")) != NULL) {
			if (!span_equal(commit_of(ref), span_of(head)))
				add(s, BRANCH_OTHER, ref, "-", name);
		} else if ((name = after(ref, "refs/tags/")) != NULL) {
			add(s, BRANCH_OTHER, ref, "-tag-", name);
		} else if (after(ref, "refs/remotes/") != NULL) {
			/* Pushed, and so not lost with the draft. */
			strmap_put(&s->named, commit_of(ref), true);
		} else if (!is_named(s, ref) &&
		    (name = after(ref, "refs/")) != NULL) {
			add(s, BRANCH_OTHER, ref, "-", name);
		}
	}
}

bool
tips_find(struct tips *tips, const struct repository *draft,
    const struct repository *before)
{
	struct strlist known = { 0 }, all = { 0 };
	struct search s = { tips };

	if (before != NULL &&
	    !git_lines(before,
		GIT("rev-list", "--no-walk", "--all", "--reflog"), NULL,
		&known))
		return false;
	for (size_t i = 0; i < known.count; i++)
		buf_printf(&tips->known, "^%s\n", known.items[i]);
	if (!find_own(&s, draft))
		return false;
	if (s.own.count == 0)
		return true;
	add_head(&s, draft);
	add_refs(&s);

	/* What is left is the detached HEAD of another worktree. */
	if (!git_lines(
		draft, GIT("rev-list", "--no-walk", "--all"), NULL, &all))
		return false;
	for (size_t i = 0; i < all.count; i++)
		if (!is_named(&s, all.items[i]))
			add_by_id(&s, BRANCH_OTHER, all.items[i], "-detached-");
	return true;
}
