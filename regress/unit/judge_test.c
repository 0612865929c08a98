/* The monitor's decisions, with answers that no sound reader would give. */
#include "regress/unit/unit.h"

#include <string.h>

#include "common/base/limits.h"
#include "jbx-monitor/judge/gate.h"
#include "jbx-monitor/judge/narrow.h"
#include "jbx-monitor/judge/plan.h"
#include "jbx-monitor/judge/vet.h"

static struct policy *policy;

static void
add_entry(struct buf *entries, enum file_type type, const char *path,
    const char *data)
{
	entry_put(entries,
	    &(struct entry){ .type = type,
		.mode = 0755,
		.path = path,
		.data = span_of(data) });
}

static struct answer
answer_at(const char *path, const struct buf *entries)
{
	return (struct answer){ .path = path,
		.note = "",
		.destination = "",
		.entries = buf_span(entries) };
}

TEST(a_call_is_judged_before_any_file)
{
	const struct call move = { TOOL_MOVE_FILE, .path = "a",
		.destination = "b/.ENV" };
	struct call edit = { TOOL_EDIT_FILE, .path = "a" };

	assert_int_equal(gate_paths(policy, MODE_STANDARD, &move), ST_EXCLUDED);
	assert_int_equal(
	    gate_paths(policy, MODE_READ_ONLY, &edit), ST_READ_ONLY);
	edit.flags = CALL_DRY_RUN;
	assert_int_equal(gate_paths(policy, MODE_READ_ONLY, &edit), ST_OK);
}

TEST(limits_hold_to_the_byte_and_never_wrap)
{
	const struct meter meter = { .used = { 2, 0, 90 },
		.limits = { 2, 1, 100, UNLIMITED } };

	assert_int_equal(gate_quota(&meter, OP_SEARCH, 0), QUOTA_READS);
	assert_int_equal(gate_quota(&meter, OP_LIST, 10), QUOTA_COUNT);
	assert_int_equal(gate_quota(&meter, OP_WRITE, 11), QUOTA_TRANSFER);
	assert_int_equal(
	    gate_quota(&meter, OP_WRITE, UINT64_MAX - 5), QUOTA_TRANSFER);
}

TEST(a_grant_covers_neither_neighbours_nor_risks)
{
	const struct review uncovered[] = {
		{ .path = "src2/a" },
		{ .path = "src/a", .destination = "b" },
		{ .path = "src/a", .hazard = HAZARD_HOST },
		{ .path = "src/a", .score = SCORE_BLOCK },
		{ .path = "src/a", .unscanned = true },
	};
	struct strlist grants = { 0 };

	strlist_add(&grants, "src");
	assert_non_null(
	    gate_grant(&(struct review){ .path = "src/x/a" }, &grants));
	for (size_t i = 0; i < nitems(uncovered); i++)
		assert_null(gate_grant(&uncovered[i], &grants));
	strlist_free(&grants);
}

TEST(content_for_a_hidden_real_path_is_withheld)
{
	const struct call call = { TOOL_READ_FILE, .path = "notes.txt" };
	const struct answer answer = {
		.path = ".env", .note = "x", .data = span_of("x")
	};
	struct answer result;
	struct buf none = { 0 };

	assert_true(vet_reading(policy, &call, &answer, &result, &none));
	assert_int_equal(result.status, ST_EXCLUDED);
	assert_int_equal(result.data.len, 0);
	assert_null(result.path);

	assert_true(vet_failure(policy,
	    &(struct answer){ ST_BINARY, ".git/config", "x" }, &result));
	assert_int_equal(result.status, ST_EXCLUDED);
	assert_null(result.note);
	assert_false(vet_failure(
	    policy, &(struct answer){ ST_IO, "../x", "" }, &result));
}

TEST(hidden_hits_are_dropped_and_foreign_ones_are_unsound)
{
	const struct call call = { TOOL_SEARCH_FILES, .path = "src" };
	autobuf struct buf hits = { 0 }, visible = { 0 }, kept = { 0 };
	struct answer answer, result;

	add_entry(&visible, FT_FILE, "src/a.c", "hit");
	add_entry(&hits, FT_FILE, "src/.env", "hit");
	buf_add_span(&hits, buf_span(&visible));
	answer = answer_at("src", &hits);
	answer.data = span_of("smuggled");
	assert_true(vet_reading(policy, &call, &answer, &result, &kept));
	assert_true(span_equal(result.entries, buf_span(&visible)));
	assert_int_equal(result.data.len, 0);

	add_entry(&hits, FT_FILE, "lib/a.c", "hit");
	answer = answer_at("src", &hits);
	assert_false(vet_reading(policy, &call, &answer, &result, &kept));
}

TEST(a_write_takes_its_path_and_content_from_the_call)
{
	const struct call call = { TOOL_WRITE_FILE, .path = "a/b/c",
		.content = span_of("new") };
	struct answer survey = answer_at("a/b/c", &(struct buf){ 0 });
	struct plan plan = { 0 };

	survey.data = span_of("the reader's");
	survey.new_parents = 1;
	assert_true(plan_make(&plan, policy, &call, &survey, 027));
	assert_int_equal(plan.changes.count, 2);
	assert_string_equal(plan.changes.items[0].path, "a/b");
	assert_int_equal(plan.changes.items[0].after.mode, 0750);
	assert_int_equal(plan_file(&plan)->after.mode, 0640);
	assert_true(span_equal(plan_file(&plan)->after.content, call.content));
	plan_free(&plan);

	survey.new_parents = 3;
	assert_false(plan_make(&plan, policy, &call, &survey, 0));
	survey = answer_at("a/b/d", &(struct buf){ 0 });
	assert_false(plan_make(&plan, policy, &call, &survey, 0));
}

TEST(the_old_bytes_decide_whether_a_write_needs_the_differ)
{
	const struct call call = { TOOL_WRITE_FILE, .path = "a",
		.content = span_of("é") };
	autobuf struct buf entries = { 0 };
	struct plan plan = { 0 };
	struct answer survey;

	add_entry(&entries, FT_FILE, "a", "café");
	survey = answer_at("a", &entries);
	survey.encoding = ENC_UTF16LE;
	assert_true(plan_make(&plan, policy, &call, &survey, 0));
	assert_false(plan.lacks_content);
	plan_free(&plan);

	entries.len = 0;
	add_entry(&entries, FT_FILE, "a", "caf\xe9");
	survey = answer_at("a", &entries);
	survey.hash = digest_of(call.content);
	assert_true(plan_make(&plan, policy, &call, &survey, 0));
	assert_true(plan.lacks_content);
	assert_false(plan_take_content(&plan, span_of("\xe9")));
	plan_free(&plan);
}

static bool
plan_a_move(struct plan *plan, const char *inside, const char *destination)
{
	const struct call call = { TOOL_MOVE_FILE, .path = "x",
		.destination = destination };
	autobuf struct buf entries = { 0 };
	struct answer survey;

	add_entry(&entries, FT_DIRECTORY, "x", "");
	add_entry(&entries, FT_FILE, inside, "content");
	survey = answer_at("x", &entries);
	survey.destination = destination;
	plan_free(plan);
	*plan = (struct plan){ 0 };
	return plan_make(plan, policy, &call, &survey, 022);
}

TEST(a_moved_directory_is_judged_file_by_file)
{
	struct plan plan = { 0 };

	assert_true(plan_a_move(&plan, "x/a", "y"));
	assert_int_equal(plan_permitted(&plan, policy), ST_OK);
	assert_int_equal(plan.changes.count, 3);
	assert_string_equal(plan.changes.items[1].path, "y/a");
	assert_string_equal(plan.changes.items[1].from, "x/a");
	assert_int_equal(plan.changes.items[2].after.type, FT_ABSENT);

	assert_true(plan_a_move(&plan, "x/tasks.json", ".vscode"));
	assert_int_equal(plan.hazard, HAZARD_HOST);
	assert_true(plan_a_move(&plan, "x/.env", "y"));
	assert_int_equal(plan_permitted(&plan, policy), ST_EXCLUDED);
	assert_false(plan_a_move(&plan, "z/a", "y"));
	assert_false(plan_a_move(&plan, "x/a", "x/y"));
	plan_free(&plan);
}

TEST(no_flags_widen_a_resumed_mode)
{
	for (unsigned int bits = 0; bits < 16 * MODE_COUNT; bits++) {
		const enum mode had = bits / 16;
		const struct options flags = { .write = bits & 1,
			.readonly = bits & 2,
			.supervised = bits & 4,
			.standard = bits & 8,
			.rights.mode = (bits & 12) == 8 ? MODE_STANDARD :
							  MODE_SUPERVISED };
		struct rights rights = { had };
		struct error error;

		if (!narrow_rights(&rights, &flags, &error))
			continue;
		assert_true(rights.mode <= had);
		if (bits % 16 == 0)
			assert_int_equal(rights.mode, had);
		if (flags.readonly)
			assert_int_equal(rights.mode, MODE_READ_ONLY);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_is_judged_before_any_file),
		cmocka_unit_test(limits_hold_to_the_byte_and_never_wrap),
		cmocka_unit_test(a_grant_covers_neither_neighbours_nor_risks),
		cmocka_unit_test(content_for_a_hidden_real_path_is_withheld),
		cmocka_unit_test(
		    hidden_hits_are_dropped_and_foreign_ones_are_unsound),
		cmocka_unit_test(
		    a_write_takes_its_path_and_content_from_the_call),
		cmocka_unit_test(
		    the_old_bytes_decide_whether_a_write_needs_the_differ),
		cmocka_unit_test(a_moved_directory_is_judged_file_by_file),
		cmocka_unit_test(no_flags_widen_a_resumed_mode),
	};

	policy = policy_new();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
