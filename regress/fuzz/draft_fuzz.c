/* Drafts: what the monitor makes of a reader's survey, and of a base file. */

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/policy/path.h"
#include "jbx-monitor/draft/internal.h"
#include "regress/fuzz/fuzz.h"

static void
fuzz_entry(struct cursor *in)
{
	const struct span whole = in->rest;
	autobuf struct buf again = { 0 };
	struct draft_entry entry;

	if (!draft_entry_get(in, &entry) || !cursor_end(in))
		return;
	check(path_is_clean(entry.path));
	draft_entry_put(&again, &entry);
	check(span_equal(buf_span(&again), whole));
}

/* A letter for the type, in upper case if it is read-only. */
static struct file_state
state_of_letter(uint8_t letter, const char *content)
{
	static const char letters[FT_COUNT + 1] = "-fdlo";
	const char *found = memchr(letters, letter | ' ', FT_COUNT);
	struct file_state state = {
		found != NULL ? (enum file_type)(found - letters) : FT_ABSENT
	};

	if (state.type != FT_ABSENT)
		state.mode = letter & ' ' ? 0755 : 0555;
	if (state_has_content(&state))
		state.hash = digest_of(span_of(content));
	return state;
}

/* Each entry is two letters, its path, and its new content or target. */
static bool
add_entry(struct changeset *set, struct cursor *in)
{
	const uint8_t before = cursor_u8(in), after = cursor_u8(in);
	const char *path = fuzz_string(in), *content = fuzz_string(in);
	struct draft_entry entry = { path, EXAMINED_WHOLLY,
		state_of_letter(before, "old"), state_of_letter(after, content),
		strlen("old"), strlen(content), .changes = 1,
		.reaches = { "safe", "safe" } };
	autobuf struct buf body = { 0 };
	struct cursor message;

	entry.entered = entry.before.type == FT_DIRECTORY ||
	    entry.after.type == FT_DIRECTORY;
	if (entry.before.type == FT_SYMLINK)
		entry.old_target = "old";
	if (entry.after.type == FT_SYMLINK)
		entry.new_target = content;
	draft_entry_put(&body, &entry);
	message = cursor_over(buf_span(&body));
	return take_entry(set, &message);
}

static void
check_step(const struct changeset *set, const struct change *step)
{
	const struct item *item = &find_path(set, span_of(step->path))->item;
	const bool directory = step->before.type == FT_DIRECTORY ||
	    step->after.type == FT_DIRECTORY;

	check(step->before.type != FT_OTHER && step->after.type != FT_OTHER);
	if (directory)
		return;
	check(policy_may_write(set->policy, step->path, false, false) == ST_OK);
	check(policy_hazard(set->policy, step->path) != HAZARD_HOST);
	if (step->after.type == FT_SYMLINK && item->new_target[0] == '/')
		check(strstr(item->new_target, "project") != NULL);
}

/* Whatever a reader says, nothing hidden or risky is applied unanswered. */
static void
fuzz_survey(struct cursor *in)
{
	const struct child none = { -1, -1, -1 };
	struct changeset set = { .state.fd = -1,
		.project = { xstrdup("/project"), -1 },
		.policy = policy_new(),
		.private = xmalloc(sizeof(*set.private)) };
	struct changes steps = { 0 };
	struct error error;

	*set.private = (struct changeset_private){ .request.overwrite = true,
		.reader.child = none,
		.writer.child = none,
		.pruner.child = none,
		.sovguard.child = none,
		.remover = none };
	while (cursor_more(in) && add_entry(&set, in))
		continue;
	classify_paths(&set);
	if (assess_risks(&set, &error) && list_items(&set, &error)) {
		changeset_take_ready(&set);
		plan_choose(&set);
		free(plan_steps(&set, &steps));
	}
	for (size_t i = 0; i < steps.count; i++)
		check_step(&set, &steps.items[i]);
	changes_free(&steps);
	changeset_close(&set);
}

/* Whatever order its rows were in, a base keeps what is added to it. */
static void
fuzz_base(struct cursor *in)
{
	const struct file_state state = { FT_DIRECTORY, 0700 };
	autoclose const int dir = open(fuzz_scratch(), O_RDONLY | O_DIRECTORY);
	const struct draft draft = { .path = (char *)fuzz_scratch(),
		.fd = dir };
	struct base base = { 0 };
	struct error error;

	check(state_write_file(dir, DRAFT_BASE, in->rest));
	if (base_load(&base, &draft, &error)) {
		base_add(&base, "path", &state);
		check(base_save(&base, &draft, &error));
		check(base_has(&base, "path", stamp_of_state(&state)));
	}
	base_free(&base);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'e', fuzz_entry },
	{ 's', fuzz_survey },
	{ 'b', fuzz_base },
	{ 0 },
};
