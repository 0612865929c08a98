#include "regress/unit/unit.h"

#include "common/base/strmap.h"

TEST(a_map_agrees_with_an_array)
{
	uint64_t model[500] = { 0 }, seed = 1;
	struct strmap map = { 0 };

	for (uint64_t step = 1; step < 50000; step++) {
		const size_t n = random_below(&seed, nitems(model));
		const struct span key = SPAN(&n, sizeof(n));
		uint64_t value = 0;

		assert_int_equal(strmap_get(&map, key, &value), model[n] != 0);
		assert_int_equal(value, model[n]);
		if (random_below(&seed, 3) == 0) {
			strmap_remove(&map, key);
			model[n] = 0;
		} else {
			assert_int_equal(
			    strmap_put(&map, key, step), model[n] == 0);
			model[n] = step;
		}
	}
	strmap_free(&map);
}

TEST(a_list_sorts_bytewise_and_ends_in_null)
{
	struct strlist list = { 0 };

	strlist_add(&list, "é");
	strlist_add(&list, "a");
	strlist_add(&list, "Z");
	strlist_sort(&list);
	assert_string_equal(list.items[0], "Z");
	assert_string_equal(list.items[2], "é");
	assert_null(list.items[3]);
	assert_true(strlist_has(&list, "a"));
	assert_false(strlist_has(&list, "A"));
	strlist_free(&list);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(a_list_sorts_bytewise_and_ends_in_null),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
