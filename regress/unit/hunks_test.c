/* Making a file from some of a change's hunks. */
#include "regress/unit/unit.h"

#include "common/text/utf8.h"
#include "jbx-monitor/judge/hunks.h"
#include "regress/lib/compare.h"

#define HUNKS_MAX 6

static char path[] = "f";

static struct comparisons *
compare(struct span old, struct span new)
{
	return compare_one((struct change){ .path = path,
	    .before = { .type = FT_FILE, .content = old },
	    .after = { .type = FT_FILE, .content = new } });
}

/* Lines that occur nowhere else. A NULL `ending` mixes both kinds. */
static void
add_lines(struct buf *out, size_t count, const char *ending, uint64_t *seed)
{
	while (count-- > 0)
		buf_printf(out, "\xc3\xa9 %zu%s", random_below(seed, SIZE_MAX),
		    ending != NULL ? ending :
			count % 2  ? "\r\n" :
				     "\n");
}

/* Two versions that differ in known places, too far apart to share a hunk. */
struct versions {
	size_t count;
	struct buf same[HUNKS_MAX];
	struct buf differ[HUNKS_MAX][2];
};

static void
make_versions(struct versions *v, uint64_t *seed)
{
	static const char *const endings[] = { "\n", "\r\n", NULL };
	const char *ending = endings[random_below(seed, nitems(endings))];
	struct buf *last;

	*v = (struct versions){ 2 + random_below(seed, HUNKS_MAX - 1) };
	if (random_below(seed, 2) != 0)
		buf_add_str(&v->same[0], UTF8_BOM);
	for (size_t i = 0; i < v->count; i++) {
		const size_t removed = random_below(seed, 3);

		add_lines(&v->same[i], (i > 0 ? 8 : 0) + random_below(seed, 6),
		    ending, seed);
		add_lines(&v->differ[i][0], removed, ending, seed);
		add_lines(&v->differ[i][1],
		    (removed == 0) + random_below(seed, 3), ending, seed);
	}
	last = v->differ[v->count - 1];
	for (size_t side = 0; side < 2; side++)
		if (random_below(seed, 2) != 0)
			buf_printf(&last[side], "no newline %zu", side);
}

static void
assemble(struct buf *out, const struct versions *v, size_t bits)
{
	for (size_t i = 0; i < v->count; i++) {
		buf_add_span(out, buf_span(&v->same[i]));
		buf_add_span(out, buf_span(&v->differ[i][bits >> i & 1]));
	}
}

TEST(any_hunks_give_the_file_with_just_those_changes)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		autobuf struct buf old = { 0 }, new = { 0 };
		struct comparisons *list;
		struct versions v;

		make_versions(&v, &seed);
		assemble(&old, &v, 0);
		assemble(&new, &v, SIZE_MAX);
		list = compare(buf_span(&old), buf_span(&new));
		assert_int_equal(hunks_count(list->items), v.count);
		for (size_t bits = 0; bits >> v.count == 0; bits++) {
			autobuf struct buf wanted = { 0 }, merged = { 0 };
			bool taken[HUNKS_MAX];

			for (size_t i = 0; i < HUNKS_MAX; i++)
				taken[i] = (bits >> i & 1) != 0;
			assemble(&wanted, &v, bits);
			hunks_merge(&merged, list->items, taken);
			assert_string_equal(
			    buf_cstr(&merged), buf_cstr(&wanted));
		}
		comparisons_free(list);
		for (size_t i = 0; i < v.count; i++) {
			buf_free(&v.same[i]);
			buf_free(&v.differ[i][0]);
			buf_free(&v.differ[i][1]);
		}
	}
}

#define MIDDLE(end) \
	end "1" end "2" end "3" end "4" end "5" end "6" end "7" end "8" end
#define BYTES(literal) SPAN(literal, sizeof(literal) - 1)

TEST(a_change_that_no_hunk_holds_goes_whole)
{
	const struct span old = BYTES("a" MIDDLE("\n") "z\n");
	const struct {
		struct span new;
		size_t count;
	} cases[] = {
		{ BYTES("A" MIDDLE("\n") "Z\n"), 2 },
		{ BYTES(UTF8_BOM "A" MIDDLE("\n") "Z\n"), 0 },
		{ BYTES("A" MIDDLE("\r\n") "Z\r\n"), 0 },
		{ BYTES("caf\xe9" MIDDLE("\n") "Z\n"), 0 },
		{ BYTES("\0" MIDDLE("\n") "Z\n"), 0 },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct comparisons *list = compare(old, cases[i].new);

		assert_int_equal(hunks_count(list->items), cases[i].count);
		comparisons_free(list);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    any_hunks_give_the_file_with_just_those_changes),
		cmocka_unit_test(a_change_that_no_hunk_holds_goes_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
