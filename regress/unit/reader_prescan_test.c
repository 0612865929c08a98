/* The pre-scan, when the system fails it. */
#include "regress/unit/reader_fixture.h"

#include <sys/resource.h>

/* Run it with only `spare` file descriptors left to open. */
static struct prescan
prescan_with_descriptors(rlim_t spare)
{
	const int lowest_free = dup(rig.root);
	struct rlimit usual, tight;
	struct prescan result;

	assert_int_equal(close(lowest_free), 0);
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	tight = (struct rlimit){ (rlim_t)lowest_free + spare, usual.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
	result = prescan(false);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
	return result;
}

/* Otherwise a later request could enter it without the rules that it holds. */
TEST(a_directory_missed_by_accident_fails_the_prescan)
{
	bool advised = false;

	put("a/b/c/d/.jailboxignore", "private\n");
	put("a/b/c/d/private", "");
	for (rlim_t spare = 0;; spare++) {
		const struct prescan result = prescan_with_descriptors(spare);

		if (result.status == ST_OK)
			break;
		assert_true(spare < 64);
		advised |= strstr(result.note, "cannot read a/b") != NULL &&
		    strstr(result.note, "leave it out with --exclude") != NULL;
	}
	assert_status(CALL(TOOL_READ_FILE, 0, "a/b/c/d/private"), ST_EXCLUDED);
	assert_true(advised);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		READER_TEST(a_directory_missed_by_accident_fails_the_prescan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
