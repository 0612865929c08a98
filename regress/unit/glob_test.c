#include "regress/unit/unit.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/policy/glob.h"

static struct glob *
compile(const char *pattern, unsigned int flags)
{
	struct error error;
	struct glob *glob = glob_compile(pattern, flags, &error);

	if (glob == NULL)
		fail_msg("%s: %s", pattern, error.text);
	return glob;
}

static void
expect_refusal(const char *pattern, const char *words)
{
	struct error error;

	assert_null(glob_compile(pattern, 0, &error));
	assert_non_null(strstr(error.text, words));
}

TEST(globs_match_the_one_file_and_not_the_other)
{
	static const struct {
		const char *pattern, *yes, *no;
		unsigned int flags;
	} cases[] = {
		{ "*.c", "a/b/.c", "a.c/b" },
		{ "*.c", "a.c", "b/a.c", GLOB_FROM_ROOT },
		{ "./a", "a", "b/a" },
		{ "a/*", "a/b", "a/b/c" },
		{ "a//./b", "a/b", "x/a/b" },
		{ "a/**", "a/b/c", "a" },
		{ "**/a", "a", "ba" },
		{ "a/**/b", "a/b", "a/xb" },
		{ "a/**/b/c", "a/b/b/c", "a/b/x/c" },
		{ "x/a**b", "x/aqb", "x/a/b" },
		{ "**", "a/b", "." },
		{ "caf?", "caf\u00e9", "caf" },
		{ "caf?", "caf\xe9", "caf\xe9\xe9" },
		{ "caf\u00e9*", "cafe\u0301s", "CAF\u00c9s" },
		{ "[\u03b1-\u03c9]", "\u03b2", "b" },
		{ "[]-]x", "-x", "ax" },
		{ "[![:digit:]]", "a", "1" },
		{ "a]", "a]", "a" },
		{ "\\*\\[", "*[", "a[" },
		{ "*.{c,h}", "a.h", "a.o" },
		{ "{a/{b,c},d}", "x/d", "x/a/c" },
		{ "a{,.b}", "a", "a." },
		{ "{{name}}", "{{name}}", "name" },
		{ "[{,]x", ",x", "x" },
		{ "{a,b}", "{a,b}", "a", GLOB_NO_BRACES },
		{ "*.PEM", "a.pEm", "a.pe", GLOB_ANY_CASE },
		{ "*stra\u00dfe", "STRASSE", "strase", GLOB_ANY_CASE },
		{ "stra?e", "stra\u00dfe", "strae", GLOB_ANY_CASE },
		{ "*k", "a\u212a", "a", GLOB_ANY_CASE },
		{ "[A-C]x", "bX", "dx", GLOB_ANY_CASE },
		{ "app/[id]/*", "app/[id]/a", "app/i/a", GLOB_BRACKET_NAMES },
		{ "[[...all]]", "[[...all]]", "a]", GLOB_BRACKET_NAMES },
		{ "[id].tsx", "[id].tsx", "id.tsx", GLOB_BRACKET_NAMES },
		{ "v[0-9]", "v1", "v", GLOB_BRACKET_NAMES },
		{ "a*", "a*", "ab", GLOB_LITERAL },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct glob *glob = compile(cases[i].pattern, cases[i].flags);

		if (!glob_match(glob, cases[i].yes, false) ||
		    glob_match(glob, cases[i].no, false))
			fail_msg("%s", cases[i].pattern);
		glob_free(glob);
	}
}

TEST(a_final_slash_asks_for_a_directory)
{
	struct glob *glob = compile("{a,b*}/", 0);

	assert_true(glob_match(glob, "x/a", true));
	assert_true(glob_match(glob, "x/b", true));
	assert_false(glob_match(glob, "x/a", false));
	assert_false(glob_match(glob, "x/b", false));
	glob_free(glob);
}

TEST(directories_that_hold_no_match_can_be_skipped)
{
	struct glob *glob = compile("{src/*/x,doc/man/y,lib/**/z}", 0);

	assert_true(glob_may_match_under(glob, "."));
	assert_true(glob_may_match_under(glob, "src/a"));
	assert_true(glob_may_match_under(glob, "doc/man"));
	assert_true(glob_may_match_under(glob, "lib/a/b/c"));
	assert_false(glob_may_match_under(glob, "src/a/x"));
	assert_false(glob_may_match_under(glob, "doc/man/y"));
	assert_false(glob_may_match_under(glob, "test"));
	glob_free(glob);
}

TEST(a_bad_glob_is_refused_with_the_cause)
{
	char huge[LIMIT_PATTERN + 2] = "";

	expect_refusal("", "names nothing");
	expect_refusal("a[b", "\"[\" is not closed");
	expect_refusal("{a,b", "\"{\" is not closed");
	expect_refusal("a\\", "backslash");
	expect_refusal("[[:vowel:]]", "class");
	expect_refusal("../a", "..");
	expect_refusal("{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b}", "256");
	memset(huge, 'a', sizeof(huge) - 1);
	expect_refusal(huge, "4096");
}

/* A matcher that backtracks freely would never finish these. */
TEST(many_stars_are_no_trouble)
{
	static const char *const parts[][2] = { { "*a", "aa" },
		{ "**/a/", "a/a/" } };

	for (size_t i = 0; i < nitems(parts); i++) {
		autobuf struct buf pattern = { 0 };
		autobuf struct buf path = { 0 };
		struct glob *glob;

		for (int n = 0; n < 100; n++) {
			buf_add_str(&pattern, parts[i][0]);
			buf_add_str(&path, parts[i][1]);
		}
		buf_add_str(&pattern, "[b]");
		buf_add_str(&path, "a");
		glob = compile(buf_cstr(&pattern), 0);
		assert_false(glob_match(glob, buf_cstr(&path), false));
		glob_free(glob);
	}
}

static void
add_random_path(
    struct buf *out, uint64_t *seed, const char *const *items, size_t count)
{
	for (size_t names = 1 + random_below(seed, 3); names > 0; names--) {
		for (size_t n = 1 + random_below(seed, 2); n > 0; n--)
			buf_add_str(out, items[random_below(seed, count)]);
		if (names > 1)
			buf_add_str(out, "/");
	}
}

TEST(globs_agree_with_fnmatch)
{
	static const char *const items[] = { "a", "b", "*", "?", "[ab]", "[!a]",
		"\\a" };
	uint64_t seed = 2;
	size_t hits = 0;

	for (int round = 0; round < 20000; round++) {
		autobuf struct buf pattern = { 0 };
		autobuf struct buf path = { 0 };
		struct glob *glob;
		char *slash;
		bool hit;

		add_random_path(&pattern, &seed, items, nitems(items));
		add_random_path(&path, &seed, items, 2);
		if (strstr(buf_cstr(&pattern), "**") != NULL)
			continue;
		glob = compile(buf_cstr(&pattern), GLOB_FROM_ROOT);
		hit = fnmatch(buf_cstr(&pattern), buf_cstr(&path),
			  FNM_PATHNAME) == 0;
		assert_int_equal(glob_match(glob, buf_cstr(&path), false), hit);
		while (
		    hit && (slash = strrchr((char *)path.data, '/')) != NULL) {
			*slash = '\0';
			assert_true(
			    glob_may_match_under(glob, (char *)path.data));
		}
		hits += hit;
		glob_free(glob);
	}
	assert_true(hits > 500);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_match_the_one_file_and_not_the_other),
		cmocka_unit_test(a_final_slash_asks_for_a_directory),
		cmocka_unit_test(directories_that_hold_no_match_can_be_skipped),
		cmocka_unit_test(a_bad_glob_is_refused_with_the_cause),
		cmocka_unit_test(many_stars_are_no_trouble),
		cmocka_unit_test(globs_agree_with_fnmatch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
