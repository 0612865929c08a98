/* The rules of jbx-relayd that depend on time, and where --share may ask. */
#include "regress/unit/unit.h"

#include "jbx-monitor/share.h"
#include "jbx-relayd/controller/lockout.h"
#include "jbx-relayd/front/rate.h"

TEST(windows_slide)
{
	const struct rate_limits limits = { 2, 3 };
	struct rate rate = { 0 };

	assert_int_equal(rate_take(&rate, &limits, 900), 0);
	assert_int_equal(rate_take(&rate, &limits, 950), 0);
	assert_int_equal(rate_take(&rate, &limits, 1100), 800);
	assert_int_equal(rate_take(&rate, &limits, 1900), 0);
	assert_int_equal(rate_take(&rate, &limits, 60000), 900);
	assert_int_equal(rate_take(&rate, &limits, 60900), 0);
	assert_int_equal(rate_take(&rate, &limits, 60900), 50);
	rate_free(&rate);
}

TEST(a_lock_outlasts_a_flood_but_not_its_period)
{
	static struct lockout lockout = { 5, 1000 };
	const struct span name = span_of("name");

	for (uint64_t i = 1; i <= 5; i++) {
		assert_false(lockout_holds(&lockout, name, i));
		assert_int_equal(
		    lockout_count_failure(&lockout, name, i), i == 5);
	}
	for (uint32_t i = 0; i < 200000; i++)
		lockout_count_failure(&lockout, SPAN(&i, sizeof(i)), 6);
	assert_true(lockout_holds(&lockout, name, 1004));
	assert_false(lockout_holds(&lockout, name, 1005));
}

TEST(the_operators_key_is_not_for_the_public_relay)
{
	struct error error;

	assert_false(share_url_allowed("https://api.junction41.io", &error));
	assert_false(share_url_allowed("https://Junction41.IO.:443/x", &error));
	assert_true(share_url_allowed("https://junction41.io.example", &error));
	assert_true(share_url_allowed("http://[::1]:1", &error));
}

int
main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(windows_slide),
		cmocka_unit_test(a_lock_outlasts_a_flood_but_not_its_period),
		cmocka_unit_test(
		    the_operators_key_is_not_for_the_public_relay) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
