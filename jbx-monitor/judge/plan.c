#include "jbx-monitor/judge/plan.h"

#include <sys/stat.h>

#include <string.h>

#include "common/base/limits.h"
#include "common/policy/path.h"

/* Of all the paths in one plan, which must fit one log entry when escaped. */
#define LIMIT_PLAN_PATHS MIB(1)

struct planner {
	struct plan *plan;
	const struct call *call;
	const struct answer *survey;
	mode_t umask;
	struct cursor entries;
	struct file_state present; /* at the call's path */
};

static bool
refuse(struct planner *p, enum status status)
{
	p->plan->status = status;
	return true;
}

static void
add(struct planner *p, const char *path, const char *from,
    struct file_state before, struct file_state after)
{
	changes_add(&p->plan->changes,
	    &(struct change){ (char *)path, (char *)from, before, after });
}

static const struct file_state absent = { FT_ABSENT };

static struct file_state
file_holding(struct span content, uint32_t mode)
{
	return (
	    struct file_state){ FT_FILE, mode, digest_of(content), content };
}

static struct file_state
new_directory(const struct planner *p)
{
	/* The owner must be able to use it, whatever the umask. */
	return (
	    struct file_state){ FT_DIRECTORY, (0777 & ~p->umask) | S_IRWXU };
}

static bool
next_entry(struct planner *p, const char **path, struct file_state *state)
{
	const struct entry entry = entry_get(&p->entries);

	*path = entry.path;
	if (entry.type == FT_FILE)
		*state = file_holding(entry.data, entry.mode);
	else
		*state = (struct file_state){ entry.type, entry.mode };
	return !p->entries.bad && path_is_clean(entry.path) &&
	    (entry.type == FT_FILE || entry.type == FT_DIRECTORY);
}

static bool
add_parents(struct planner *p, const char *target)
{
	size_t parents = 0;

	for (const char *s = target; (s = strchr(s, '/')) != NULL; s++)
		parents++;
	if (p->survey->new_parents > parents)
		return false;
	for (const char *s = target; (s = strchr(s, '/')) != NULL; s++) {
		if (parents-- <= p->survey->new_parents) {
			autofree char *dir =
			    xstrndup(target, (size_t)(s - target));

			add(p, dir, NULL, absent, new_directory(p));
		}
	}
	return true;
}

static bool
put_file(struct planner *p, struct span content)
{
	uint32_t mode = p->present.mode;

	if (p->present.type == FT_DIRECTORY)
		return refuse(p, ST_NOT_FILE);
	if (mode & (S_ISUID | S_ISGID)) {
		fail(&p->plan->why, "it is set-user-ID or set-group-ID");
		return refuse(p, ST_PERMISSION);
	}
	if (p->present.type == FT_ABSENT) {
		mode = (0666 & ~p->umask) | S_IRUSR | S_IWUSR;
		if (!add_parents(p, p->survey->path))
			return false;
	}
	add(p, p->survey->path, NULL, p->present, file_holding(content, mode));
	return true;
}

/*
 * Text keeps the encoding of the file that it replaces. Whether there may be
 * one to keep is judged here, from bytes that the writer checks, and not by a
 * child.
 */
static bool
plan_write(struct planner *p)
{
	p->plan->lacks_content =
	    !(p->call->flags & CALL_BASE64) && !utf8_valid(p->present.content);
	return put_file(
	    p, p->plan->lacks_content ? span_of("") : p->call->content);
}

static bool
plan_edit(struct planner *p)
{
	p->plan->lacks_content = true;
	return p->present.type == FT_FILE && put_file(p, span_of(""));
}

static bool
plan_directory(struct planner *p)
{
	if (p->present.type == FT_FILE)
		return refuse(p, ST_EXISTS);
	if (p->present.type == FT_DIRECTORY)
		return true;
	if (!add_parents(p, p->survey->path))
		return false;
	add(p, p->survey->path, NULL, absent, new_directory(p));
	return true;
}

static bool
plan_delete(struct planner *p)
{
	add(p, p->survey->path, NULL, p->present, absent);
	return p->present.type != FT_ABSENT;
}

static void
move_one(struct planner *p, struct changes *emptied, const char *from,
    struct file_state state)
{
	autofree char *to = xasprintf(
	    "%s%s", p->survey->destination, from + strlen(p->survey->path));

	if (state.type == FT_FILE) {
		add(p, to, from, absent, state);
		return;
	}
	add(p, to, NULL, absent, state);
	changes_add(
	    emptied, &(struct change){ (char *)from, NULL, state, absent });
}

/*
 * A directory moves file by file. So each file is judged under both its names,
 * and one that the reader did not list stays where it is.
 */
static bool
plan_move(struct planner *p)
{
	const struct answer *survey = p->survey;
	struct changes emptied = { 0 };
	bool sound = true;

	if (p->present.type == FT_ABSENT ||
	    !path_is_clean(survey->destination) ||
	    !path_equivalent(survey->destination, p->call->destination) ||
	    path_within(survey->destination, survey->path) ||
	    !add_parents(p, survey->destination))
		return false;
	move_one(p, &emptied, survey->path, p->present);
	for (size_t count = 1; sound && cursor_more(&p->entries); count++) {
		struct file_state state;
		const char *path;

		sound = next_entry(p, &path, &state) &&
		    count <= LIMIT_MOVE_ENTRIES &&
		    p->present.type == FT_DIRECTORY &&
		    path_within(path, survey->path) &&
		    strcmp(path, survey->path) != 0;
		if (sound)
			move_one(p, &emptied, path, state);
	}
	for (size_t i = emptied.count; i > 0; i--)
		changes_add(&p->plan->changes, &emptied.items[i - 1]);
	changes_free(&emptied);
	return sound;
}

static void
weigh_path(struct plan *plan, const struct policy *policy, const char *path,
    size_t *total)
{
	const enum hazard hazard = policy_hazard(policy, path);

	if (hazard > plan->hazard)
		plan->hazard = hazard;
	if (strlen(path) > LIMIT_PATH || strcmp(path, ".") == 0)
		plan->status = ST_BAD_PATH;
	else if ((*total += strlen(path)) > LIMIT_PLAN_PATHS)
		plan->status = ST_TOO_LARGE;
}

bool
plan_make(struct plan *plan, const struct policy *policy,
    const struct call *call, const struct answer *survey, mode_t umask)
{
	static bool (*const planners[TOOL_COUNT])(struct planner *) = {
		[TOOL_WRITE_FILE] = plan_write,
		[TOOL_EDIT_FILE] = plan_edit,
		[TOOL_CREATE_DIRECTORY] = plan_directory,
		[TOOL_DELETE_FILE] = plan_delete,
		[TOOL_MOVE_FILE] = plan_move,
	};
	struct planner p = { plan, call, survey, umask,
		cursor_over(survey->entries) };
	const struct changes *changes = &plan->changes;
	const char *path = survey->path;
	size_t total = 0;

	plan->expected = survey->hash;
	if (!path_is_clean(path) || !path_equivalent(path, call->path))
		return false;
	if (cursor_more(&p.entries) &&
	    (!next_entry(&p, &path, &p.present) ||
		strcmp(path, survey->path) != 0))
		return false;
	if (!planners[call->tool](&p) || !cursor_end(&p.entries))
		return false;

	/* One tree after the other, which is far less work for the policy. */
	for (size_t i = 0; i < changes->count; i++)
		weigh_path(plan, policy, changes->items[i].path, &total);
	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].from != NULL)
			weigh_path(
			    plan, policy, changes->items[i].from, &total);
	return true;
}

bool
plan_take_content(struct plan *plan, struct span content)
{
	struct file_state *after =
	    &plan->changes.items[plan->changes.count - 1].after;

	*after = file_holding(content, after->mode);
	return digest_equal(&after->hash, &plan->expected);
}

void
plan_free(struct plan *plan)
{
	changes_free(&plan->changes);
	buf_free(&plan->encoded);
}

/* Is it a directory made only to hold what the next change makes? */
static bool
is_parent(const struct changes *changes, size_t i)
{
	return changes->items[i].after.type == FT_DIRECTORY &&
	    i + 1 < changes->count &&
	    path_within(changes->items[i + 1].path, changes->items[i].path);
}

enum status
plan_permitted(const struct plan *plan, const struct policy *policy)
{
	enum status status = ST_OK;

	for (size_t i = 0; status == ST_OK && i < plan->changes.count; i++) {
		const struct change *change = &plan->changes.items[i];
		const bool directory = change->before.type == FT_DIRECTORY ||
		    change->after.type == FT_DIRECTORY;

		status = policy_may_write(policy, change->path, directory,
		    is_parent(&plan->changes, i));
	}
	for (size_t i = 0; status == ST_OK && i < plan->changes.count; i++) {
		const char *from = plan->changes.items[i].from;

		if (from != NULL)
			status = policy_may_write(policy, from, false, false);
	}
	return status;
}

const struct change *
plan_file(const struct plan *plan)
{
	const struct change *last;

	if (plan->changes.count == 0)
		return NULL;
	last = &plan->changes.items[plan->changes.count - 1];
	return last->before.type == FT_FILE || last->after.type == FT_FILE ?
	    last :
	    NULL;
}

uint64_t
plan_size(const struct plan *plan)
{
	const struct change *file = plan_file(plan);

	return file != NULL && file->from == NULL ? file->after.content.len : 0;
}
