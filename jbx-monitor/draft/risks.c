/* Which of a draft's items need an answer of their own, or are called out. */
#include <sys/param.h>

#include <fnmatch.h>
#include <stdlib.h>

#include "common/policy/path.h"
#include "jbx-monitor/draft/internal.h"

/* What agents read as orders. The directories that they run from are hazards.
 */
static const char *const instruction_names[] = { "AGENTS.md", "AGENTS.*.md",
	"AGENT.md", "CLAUDE.md", "CLAUDE.*.md", "GEMINI.md", "QWEN.md",
	"CONVENTIONS.md", "SKILL.md", "copilot-instructions.md",
	"*.instructions.md", "*.prompt.md", "*.agent.md", ".cursorrules",
	".windsurfrules", ".clinerules", ".roorules", ".goosehints", ".rules" };

static bool
holds_instructions(const char *path)
{
	for (size_t i = 0; i < nitems(instruction_names); i++)
		if (fnmatch(instruction_names[i], path_name(path),
			FNM_CASEFOLD) == 0)
			return true;
	return strcasestr(path, ".clinerules/") != NULL;
}

void
item_needs_answer(struct item *item, enum status refusal)
{
	if (item->class != ITEM_READY)
		return;
	item->class = ITEM_RISKY;
	path_of(item)->refusal = refusal;
}

/*
 * Where a link leads by its text alone, or NULL if outside. A ".." that follows
 * a name goes wherever a link of that name sends it, so it counts as outside.
 */
static char *
plain_end(const struct changeset *set, const struct item *link)
{
	const char *path = link->change.path, *target = link->new_target;
	autofree char *joined = xasprintf("%.*s%s",
	    target[0] == '/' ? 0 : (int)(path_name(path) - path), path, target);
	autofree char *rest = NULL;
	char *end;

	while (strncmp(target, "../", 3) == 0 || strncmp(target, "./", 2) == 0)
		target = strchr(target, '/') + 1;
	rest = xasprintf("%s/", target);
	return strstr(rest, "/../") == NULL &&
		path_clean(joined, set->project.path, &end) == ST_OK ?
	    end :
	    NULL;
}

/* A link can stand for a directory on the way to something that runs. */
static bool
link_runs(const struct changeset *set, const char *path)
{
	autofree char *hooks = xasprintf("%s/hooks", path);

	return policy_hazard(set->policy, path) == HAZARD_HOST ||
	    policy_hazard(set->policy, hooks) == HAZARD_HOST ||
	    policy_leads_to_runs(set->policy, path);
}

static const char *
masked_below(const struct draft *draft, const char *dir)
{
	for (size_t i = 0; i < draft->masked.count; i++)
		if (path_within(draft->masked.items[i], dir))
			return draft->masked.items[i];
	return NULL;
}

/* A link that dangles today may lead on through a second name for this one. */
static const char *
outside_link_below(const struct changeset *set, const char *dir)
{
	const struct findings *found = &set->private->scan.findings;

	for (size_t i = 0; i < found->count; i++)
		if (found->items[i].reason == REASON_OUTSIDE_LINK &&
		    path_within(found->items[i].path, dir))
			return found->items[i].path;
	return NULL;
}

/* Note why a link to `end` needs an answer, if it does. */
static bool
end_is_risky(const struct changeset *set, struct item *link, const char *end)
{
	const char *why;

	if (end == NULL)
		item_note(link, "it leads outside the project, or may");
	else if (strcmp(end, ".") == 0)
		item_note(link, "it gives the whole project a second name");
	else if ((why = why_hidden(set, end, true)) != NULL)
		item_note(link,
		    "it gives a second name to %s, which is hidden: %s", end,
		    why);
	else if (link_runs(set, end))
		item_note(link,
		    "it gives a second name to %s, which runs unasked", end);
	else if ((why = masked_below(&set->draft, end)) != NULL)
		item_note(
		    link, "it gives a second name to %s, which is hidden", why);
	else if ((why = outside_link_below(set, end)) != NULL)
		item_note(link,
		    "it gives a second name to %s, which leads outside the project",
		    why);
	else
		return false;
	return true;
}

static bool
is_judged(const struct item *item)
{
	return item->class == ITEM_READY || item->class == ITEM_CONFLICT;
}

/* What a link that runs unasked leads to runs unasked too. */
static bool
assess_link(struct changeset *set, struct item *link, struct error *error)
{
	autofree char *plain = plain_end(set, link);
	const char *const ends[] = { plain,
		path_of(link)->reaches[REACH_IN_PROJECT],
		path_of(link)->reaches[REACH_IN_BOX] };

	for (size_t i = 0; i < nitems(ends); i++) {
		if (end_is_risky(set, link, ends[i])) {
			link->link_risk = true;
			break;
		}
	}
	if (!link_runs(set, link->change.path))
		return true;
	link->hazard = HAZARD_HOST;
	for (size_t i = 0; i < nitems(ends); i++)
		if (ends[i] != NULL && strcmp(ends[i], ".") != 0 &&
		    !policy_add(set->policy, RULE_RUNS, ends[i], error))
			return false;
	return true;
}

/* The reader scored a renamed file as if all of it were new. */
static bool
rescore(struct changeset *set, struct item *item, struct error *error)
{
	autobuf struct buf old = { 0 }, new = { 0 }, flags = { 0 };

	if (!changeset_load(set, item, &old, &new, error) ||
	    !changeset_score(
		set, item, buf_span(&new), &item->score, &flags, error))
		return false;
	free(item->flags);
	item->flags = flags.len > 0 ? xstrdup(buf_cstr(&flags)) : NULL;
	return true;
}

/*
 * A link with a secret's name hides its target, also through other links. So
 * removing one of those could uncover the target.
 */
static void
assess_old_link(const struct changeset *set, struct item *item, const char *end)
{
	if (end == NULL ||
	    (why_hidden(set, end, true) == NULL &&
		(end = masked_below(&set->draft, end)) == NULL))
		return;
	item_note(item, "it was a link that may be what keeps %s hidden", end);
	item->link_risk = true;
}

/* `end` is the item itself, or the old end of its rename. */
static void
assess_path(
    const struct changeset *set, struct item *item, const struct item *end)
{
	const enum hazard hazard = policy_hazard(set->policy, end->change.path);

	item->hazard = MAX(item->hazard, hazard);
	item->instructions |= holds_instructions(end->change.path);
	assess_old_link(set, item, path_of(end)->reaches[REACH_OLD]);
}

static void
assess(const struct changeset *set, struct item *item)
{
	const struct change *change = &item->change;

	assess_path(set, item, item);
	if (item->from != NULL)
		assess_path(set, item, item->from);
	item->unscanned = item->new_size > LIMIT_FILE &&
	    !item_is_mere_rename(item) && change_writes_content(change);
	if (item->hazard == HAZARD_HOST)
		item_note(item, "it runs on the host unasked");
	else if (item->hazard == HAZARD_BUILD)
		item_note(item, "it runs when the project is built");
	if (item->instructions)
		item_note(item, "agents take instructions from it");
	if (item->score >= SCORE_WARN)
		item_note(item, "the guard %s it: %s",
		    item->score >= SCORE_BLOCK ? "stops" : "warns of",
		    item->flags != NULL ? item->flags : "");
	if (item->unscanned)
		item_note(
		    item, "at over 10 MiB, it is too large for the guard");
	if (item->score >= SCORE_BLOCK)
		item_needs_answer(item, ST_DANGEROUS);
	if (item->hazard == HAZARD_HOST || item->unscanned || item->link_risk)
		item_needs_answer(item, ST_NO_CONSOLE);
}

bool
assess_risks(struct changeset *set, struct error *error)
{
	const struct changeset_private *p = set->private;

	for (size_t i = 0; i < p->count; i++) {
		struct item *item = &p->paths[i]->item;

		if (is_judged(item) && item->new_target != NULL &&
		    !assess_link(set, item, error))
			return false;
		if (item->from != NULL && item->new_target == NULL &&
		    item->score >= SCORE_WARN && !rescore(set, item, error))
			return false;
	}
	for (size_t i = 0; i < p->count; i++)
		if (is_judged(&p->paths[i]->item) && !p->paths[i]->implied)
			assess(set, &p->paths[i]->item);
	return true;
}
