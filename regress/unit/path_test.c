#include "regress/unit/unit.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/policy/path.h"

TEST(paths_are_cleaned_or_refused)
{
	static const char *const cases[][2] = {
		{ "", "." },
		{ "./", "." },
		{ "src/..", "." },
		{ "./src//a.c", "src/a.c" },
		{ "src/", "src" },
		{ "src/../.env", ".env" },
		{ "notes..txt", "notes..txt" },
		{ ".../ a b /..x", ".../ a b /..x" },
		{ "a\\..\\b", "a\\..\\b" },
		{ "/p", "." },
		{ "//p/./x/", "x" },
		{ "/../p/x", "x" },
		{ "..", NULL },
		{ "../p/x", NULL },
		{ "src/../../x", NULL },
		{ "/", NULL },
		{ "/etc/passwd", NULL },
		{ "/p2/x", NULL },
		{ "/p/../etc", NULL },
	};
	char *none;

	for (size_t i = 0; i < nitems(cases); i++) {
		autofree char *clean = NULL;

		assert_int_equal(path_clean(cases[i][0], "/p/", &clean),
		    cases[i][1] != NULL ? ST_OK : ST_OUTSIDE);
		if (cases[i][1] != NULL)
			assert_string_equal(clean, cases[i][1]);
	}
	assert_int_equal(path_clean("/p/x", NULL, &none), ST_OUTSIDE);
}

TEST(paths_and_names_have_limits)
{
	char path[LIMIT_PATH + 2] = "";
	autofree char *clean = NULL;
	char *none;

	memset(path, 'a', 255);
	assert_true(path_is_clean(path));
	path[255] = 'a';
	assert_false(path_is_clean(path));
	assert_int_equal(path_clean(path, NULL, &none), ST_BAD_PATH);

	for (size_t i = 0; i < LIMIT_PATH; i++)
		path[i] = i % 100 == 1 ? '/' : 'a';
	assert_int_equal(path_clean(path, NULL, &clean), ST_OK);
	path[LIMIT_PATH] = 'a';
	assert_false(path_is_clean(path));
	assert_int_equal(path_clean(path, NULL, &none), ST_BAD_PATH);
}

TEST(a_path_is_clean_when_cleaning_leaves_it_alone)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		autofree char *clean = NULL;
		char path[10] = "";
		bool ok;

		for (size_t i = random_below(&seed, sizeof(path)); i > 0; i--)
			path[i - 1] = "a./"[random_below(&seed, 3)];
		ok = path_clean(path, NULL, &clean) == ST_OK;
		assert_true(!ok || path_is_clean(clean));
		assert_int_equal(
		    path_is_clean(path), ok && strcmp(path, clean) == 0);
	}
}

TEST(paths_are_compared_by_whole_names)
{
	assert_true(path_within("a", "."));
	assert_true(path_within("a", "a"));
	assert_true(path_within("a/b", "a"));
	assert_false(path_within("ab", "a"));
	assert_false(path_within(".", "a"));
	assert_string_equal(path_name("a/b/c"), "c");
}

TEST(only_normalisation_makes_names_equivalent)
{
	assert_true(path_equivalent("caf\u00e9", "cafe\u0301"));
	assert_true(path_equivalent("\xff\u00e9",
	    "\xff"
	    "e\u0301"));
	assert_false(path_equivalent("caf\u00e9", "CAF\u00c9"));
	assert_false(path_equivalent("caf\u00e9", "caf\xe9"));
	assert_false(path_equivalent("\xfe", "\xff"));
	assert_false(path_equivalent("\ufb01", "fi"));
}

TEST(temporary_names_are_known)
{
	assert_true(path_is_temporary("a/.jailbox-1.tmp"));
	assert_false(path_is_temporary(".jailbox-1.tmp/a"));
	assert_false(path_is_temporary(".jailbox-"));
	assert_false(path_is_temporary("notes-of-mine.tmp"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_are_cleaned_or_refused),
		cmocka_unit_test(paths_and_names_have_limits),
		cmocka_unit_test(a_path_is_clean_when_cleaning_leaves_it_alone),
		cmocka_unit_test(paths_are_compared_by_whole_names),
		cmocka_unit_test(only_normalisation_makes_names_equivalent),
		cmocka_unit_test(temporary_names_are_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
