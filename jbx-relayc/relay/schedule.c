#include "jbx-relayc/relay/schedule.h"

#include <sys/param.h>

#define FIRST_BACKOFF_MS 125
#define MAX_DOUBLINGS 6

/* A connection that ends sooner than this keeps some of its back-off. */
#define STEADY_MS 5000
#define UNSTEADY_DOUBLINGS 2

/* Timers stop while the machine sleeps, so the clock is checked this often. */
#define MAX_DELAY_MS 5000

_Static_assert(FIRST_BACKOFF_MS << MAX_DOUBLINGS == SCHEDULE_MAX_BACKOFF_MS,
    "the back-off doubles up to its stated limit");

enum duty
schedule_duty(struct schedule *schedule, uint64_t now)
{
	if (now >= schedule->deadline) {
		if (schedule->phase != PHASE_WAITING)
			return DUTY_TIME_OUT;
		schedule->phase = PHASE_ATTEMPTING;
		schedule->since = now;
		schedule->deadline = now + SCHEDULE_ATTEMPT_MS;
		return DUTY_DIAL;
	}
	if (schedule->phase != PHASE_CONNECTED || now < schedule->next_ping)
		return DUTY_NONE;
	schedule->next_ping = now + SCHEDULE_PING_MS;
	return DUTY_PING;
}

uint64_t
schedule_delay(const struct schedule *schedule, uint64_t now)
{
	uint64_t next = schedule->deadline;

	if (schedule->phase == PHASE_CONNECTED)
		next = MIN(next, schedule->next_ping);
	return next > now ? MIN(next - now, MAX_DELAY_MS) : 0;
}

void
schedule_connected(struct schedule *schedule, uint64_t now, uint64_t silence)
{
	schedule->phase = PHASE_CONNECTED;
	schedule->since = now;
	schedule->next_ping = now + SCHEDULE_PING_MS;

	/* Each of our pings draws a pong, however rare the heartbeats are. */
	schedule->silence = MIN(silence, SCHEDULE_MAX_SILENCE_MS);
	schedule_heard(schedule, now);
}

void
schedule_heard(struct schedule *schedule, uint64_t now)
{
	if (schedule->phase == PHASE_CONNECTED)
		schedule->deadline = now + schedule->silence;
}

void
schedule_hurry(struct schedule *schedule)
{
	schedule->phase = PHASE_WAITING;
	schedule->deadline = 0;
}

bool
schedule_failed(struct schedule *schedule, uint64_t now, uint32_t random)
{
	uint32_t half;

	if (schedule->phase == PHASE_CONNECTED) {
		schedule->grace_end = now + SCHEDULE_GRACE_MS;
		schedule->failures = now - schedule->since >= STEADY_MS ?
		    0 :
		    MIN(schedule->failures, UNSTEADY_DOUBLINGS);
	} else if (schedule->since >= schedule->grace_end) {
		/* An attempt that began in time has earned one more. */
		return false;
	}
	half = (uint32_t)FIRST_BACKOFF_MS / 2 << schedule->failures;
	if (schedule->failures < MAX_DOUBLINGS)
		schedule->failures++;
	schedule->phase = PHASE_WAITING;
	schedule->deadline =
	    MIN(now + half + random % (half + 1), schedule->grace_end);
	return true;
}
