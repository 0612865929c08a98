#include "regress/unit/scratch.h"

#include <sys/stat.h>

#include <string.h>

#include "common/audit/catalog.h"
#include "common/audit/logfile.h"

static void
start_log(struct scratch *s, const struct session_dir *dir, const char *project)
{
	autobuf struct buf members = { 0 };
	struct logfile *log;

	record_string(&members, "project", project);
	record_string(&members, "transport", "box");
	record_string(&members, "mode", "write");
	log = logfile_create(&s->state, dir, &members, &s->error);
	assert_non_null(log);
	logfile_close(log);
}

static void
add_session(struct scratch *s, const char *project)
{
	struct session_dir dir;

	assert_true(session_dir_create(&dir, &s->state, &s->error));
	start_log(s, &dir, project);
	session_dir_close(&dir);
}

/* Check the first `most` projects yielded. Returns how many logs that took. */
static size_t
expect(struct scratch *s, const char *dir, size_t most, const char *projects)
{
	autocatalog struct catalog catalog = { 0 };
	autobuf struct buf seen = { 0 };
	const struct catalog_entry *entry;

	assert_true(catalog_open(&catalog, &s->state, dir, &s->error));
	while (most-- > 0 && (entry = catalog_next(&catalog)) != NULL) {
		buf_printf(&seen, "[%s]", entry->project);
		assert_int_equal(
		    writes_are_unrecorded(entry->transport, entry->mode),
		    catalog_has_file(&catalog, entry, LOG_NAME));
	}
	assert_string_equal(buf_cstr(&seen), projects);
	return catalog.logs_read;
}

TEST(inside_a_project_only_its_own_sessions_count)
{
	struct scratch s;

	/* The scratch session has no log, so it may be any project's. */
	scratch_open(&s);
	add_session(&s, "/a");
	add_session(&s, "/ab");
	add_session(&s, "/caf\xe9");
	expect(&s, "/a/src", 9, "[/a][]");
	expect(&s, "/caf\xe9", 9, "[/caf\xe9][]");
	expect(&s, "/elsewhere", 9, "[/caf\xe9][/ab][/a][]");
	expect(&s, NULL, 9, "[/caf\xe9][/ab][/a][]");
	assert_int_equal(expect(&s, "/ab", 1, "[/ab]"), 2);
	scratch_close(&s);
}

TEST(old_logs_are_read_once_and_the_index_is_only_a_cache)
{
	autofree char *pruned = NULL;
	struct strlist ids = { 0 };
	struct scratch s;

	scratch_open(&s);
	add_session(&s, "/old");
	for (int i = 0; i < 40; i++)
		add_session(&s, "/busy");
	assert_int_equal(expect(&s, "/old", 9, "[/old][]"), 41);
	assert_int_equal(expect(&s, "/old", 9, "[/old][]"), 0);

	/* Sessions begin and go without a word to the index. */
	start_log(&s, &s.dir, "/late");
	add_session(&s, "/new");
	assert_true(state_sessions(&s.state, &ids, &s.error));
	pruned = xasprintf(SESSIONS_NAME "/%s", ids.items[1]);
	assert_int_equal(renameat(s.state.fd, pruned, s.state.fd, "gone"), 0);
	assert_int_equal(expect(&s, "/late", 9, "[/late]"), 2);
	expect(&s, "/old", 2, "[/new][/busy]");

	assert_true(state_write_file(
	    s.state.fd, CATALOG_INDEX_NAME, span_of("\001damaged")));
	assert_int_equal(expect(&s, "/late", 9, "[/late]"), 42);
	assert_int_equal(expect(&s, "/late", 9, "[/late]"), 0);
	strlist_free(&ids);
	scratch_close(&s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inside_a_project_only_its_own_sessions_count),
		cmocka_unit_test(
		    old_logs_are_read_once_and_the_index_is_only_a_cache),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
