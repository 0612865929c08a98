/* One call of the agent's, and what becomes of it. */
#ifndef JBX_RELAYC_RELAY_JOB_H
#define JBX_RELAYC_RELAY_JOB_H

#include <sys/queue.h>

#include "common/text/json.h"
#include "jbx-relayc/relay/packets.h"

#define JOB_MAX_ID 256

struct job {
	struct call_label label;
	struct digest key;   /* of the id and the agent */
	struct digest print; /* of the whole call, to know a true repeat */

	/* If set, it is not to be run but logged, and this is the error. */
	char *refusal;
	enum status status;

	/* The message for the monitor; later, the packet for the relay. */
	struct buf bytes;
	char *metadata;

	/* For whoever keeps it. */
	TAILQ_ENTRY(job) link;
	struct stage *stage;
	uint64_t number; /* of the request, or of the packet */
	unsigned int losses;
	bool cancelled;
};

/* From the argument of an mcp:call, as for calls_take(). */
struct job *job_new(const json_t *call, const char *flaw, uint64_t agent);
void job_free(struct job *job);

/* Make it a refusal. A NULL `text` is the status's own. */
void job_refuse(struct job *job, enum status status, const char *text);

/* Replace the request with its result. The job must have an id. */
void job_answer(struct job *job, const struct answer *answer);

/* The same with no word from the monitor: the refusal is the result. */
void job_answer_refusal(struct job *job);

/*
 * Replace a result that cannot be sent, because of `obstacle`, with a short
 * one that fits in `max`. A change that was made still succeeds.
 */
void job_shrink(struct job *job, const char *obstacle, size_t max);

#endif
