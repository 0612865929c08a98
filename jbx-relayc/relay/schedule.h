/*
 * When the link to the relay dials, pings, and gives up. It is told the time,
 * in milliseconds that go on counting while the machine sleeps.
 */
#ifndef JBX_RELAYC_RELAY_SCHEDULE_H
#define JBX_RELAYC_RELAY_SCHEDULE_H

#include "common/base/util.h"

#define SCHEDULE_GRACE_MS 300000  /* how long the relay waits for us */
#define SCHEDULE_DIAL_MS 10000    /* for the lookup, TCP and TLS */
#define SCHEDULE_ATTEMPT_MS 15000 /* for those and the handshakes */
#define SCHEDULE_PING_MS 30000
#define SCHEDULE_MAX_SILENCE_MS 60000
#define SCHEDULE_MAX_BACKOFF_MS 8000

enum duty {
	DUTY_NONE,
	DUTY_DIAL,
	DUTY_PING,
	DUTY_TIME_OUT /* drop the connection or the attempt */
};

/* All zeros is a link that is due to dial for the first time. */
struct schedule {
	enum {
		PHASE_WAITING,
		PHASE_ATTEMPTING,
		PHASE_CONNECTED
	} phase;
	uint64_t since;    /* the start of the attempt or the connection */
	uint64_t deadline; /* the end of the wait, the attempt or the silence */
	uint64_t next_ping;
	uint64_t silence;
	uint64_t grace_end; /* 0 until a connection has been lost */
	unsigned int failures;
};

/* What to do now. A dial or a ping that is returned counts as done. */
enum duty schedule_duty(struct schedule *schedule, uint64_t now);

/* How long until schedule_duty() should be asked again. */
uint64_t schedule_delay(const struct schedule *schedule, uint64_t now);

/* `silence` is how long the relay's heartbeats may stay away. */
void schedule_connected(
    struct schedule *schedule, uint64_t now, uint64_t silence);
void schedule_heard(struct schedule *schedule, uint64_t now);

/* Cut the wait or the attempt short: the next dial is due now. */
void schedule_hurry(struct schedule *schedule);

/*
 * The connection or the attempt is over. Returns false if no other will
 * follow: the first attempt failed, or the grace has run out.
 */
must_check bool schedule_failed(
    struct schedule *schedule, uint64_t now, uint32_t random);

#endif
