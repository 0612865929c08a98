#include "regress/unit/unit.h"

#include "jbx-relayc/relay/schedule.h"

#define START 1000000
#define SILENCE 45000
#define HOUR UINT64_C(3600000)

/* Nap as the link does, until there is something to do. */
static enum duty
next_duty(struct schedule *schedule, uint64_t *now)
{
	enum duty duty;

	while ((duty = schedule_duty(schedule, *now)) == DUTY_NONE) {
		assert_true(schedule_delay(schedule, *now) > 0);
		*now += schedule_delay(schedule, *now);
	}
	return duty;
}

static struct schedule
connected(uint64_t silence)
{
	struct schedule schedule = { 0 };

	assert_int_equal(schedule_duty(&schedule, START), DUTY_DIAL);
	schedule_connected(&schedule, START, silence);
	return schedule;
}

TEST(the_first_attempt_is_the_only_one)
{
	struct schedule schedule = { 0 };
	uint64_t now = START;

	assert_int_equal(next_duty(&schedule, &now), DUTY_DIAL);

	/* A trickle of bytes buys a handshake no time. */
	schedule_heard(&schedule, now + 1000);
	assert_int_equal(next_duty(&schedule, &now), DUTY_TIME_OUT);
	assert_int_equal(now, START + SCHEDULE_ATTEMPT_MS);
	assert_false(schedule_failed(&schedule, now, 0));
}

TEST(pings_are_regular_and_silence_is_noticed)
{
	struct schedule schedule = connected(SILENCE);
	uint64_t now = START;

	for (uint64_t i = 1; i <= 100; i++) {
		schedule_heard(&schedule, now);
		assert_int_equal(next_duty(&schedule, &now), DUTY_PING);
		assert_int_equal(now, START + i * SCHEDULE_PING_MS);
	}
	assert_int_equal(next_duty(&schedule, &now), DUTY_TIME_OUT);
	assert_int_equal(now, START + 99 * SCHEDULE_PING_MS + SILENCE);

	schedule = connected(HOUR);
	assert_int_equal(
	    schedule_duty(&schedule, START + SCHEDULE_MAX_SILENCE_MS),
	    DUTY_TIME_OUT);
}

TEST(it_tries_for_the_whole_grace_and_no_longer)
{
	uint64_t seed = 1, fewest = UINT64_MAX, most = 0;

	for (int round = 0; round < 200; round++) {
		struct schedule schedule = connected(SILENCE);
		const uint64_t lost = START + 10000;
		const size_t slowest = round % 2 ? SCHEDULE_ATTEMPT_MS : 1;
		uint64_t now = lost, dialled = 0, attempts = 0;

		while (schedule_failed(&schedule, now,
		    (uint32_t)random_below(&seed, UINT32_MAX))) {
			const uint64_t failed = now;

			assert_int_equal(next_duty(&schedule, &now), DUTY_DIAL);
			assert_in_range(now - failed, 0,
			    attempts == 0 ? 125 : SCHEDULE_MAX_BACKOFF_MS);
			dialled = now;
			attempts++;
			now += random_below(&seed, slowest);
		}
		assert_in_range(dialled - lost, SCHEDULE_GRACE_MS,
		    SCHEDULE_GRACE_MS + slowest);
		if (slowest == 1) {
			fewest = attempts < fewest ? attempts : fewest;
			most = attempts > most ? attempts : most;
		}
	}

	/* The waits grow, and no two clients share them. */
	assert_in_range(most, fewest + 1, 85);
}

TEST(each_outage_has_a_grace_of_its_own)
{
	struct schedule schedule = connected(SILENCE);
	uint64_t now = START;

	for (int outage = 0; outage < 3; outage++) {
		const uint64_t lost = now;

		while (now - lost < SCHEDULE_GRACE_MS - 20000) {
			assert_true(schedule_failed(&schedule, now, 0));
			assert_int_equal(next_duty(&schedule, &now), DUTY_DIAL);
		}
		schedule_connected(&schedule, now, SILENCE);
	}
}

TEST(after_sleep_the_relay_is_always_asked)
{
	struct schedule schedule = connected(SILENCE);
	uint64_t now = START + HOUR;

	assert_int_equal(schedule_duty(&schedule, now), DUTY_TIME_OUT);
	assert_true(schedule_failed(&schedule, now, 0));
	assert_int_equal(next_duty(&schedule, &now), DUTY_DIAL);

	/* Asleep again, in the middle of an attempt and past the grace. */
	now += HOUR;
	assert_int_equal(schedule_duty(&schedule, now), DUTY_TIME_OUT);
	assert_true(schedule_failed(&schedule, now, 0));
	assert_int_equal(schedule_duty(&schedule, now), DUTY_DIAL);
	assert_false(schedule_failed(&schedule, now, 0));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_attempt_is_the_only_one),
		cmocka_unit_test(pings_are_regular_and_silence_is_noticed),
		cmocka_unit_test(it_tries_for_the_whole_grace_and_no_longer),
		cmocka_unit_test(each_outage_has_a_grace_of_its_own),
		cmocka_unit_test(after_sleep_the_relay_is_always_asked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
