/* Checking the answer of a reader that may have been taken over. Pure. */
#ifndef JBX_MONITOR_JUDGE_VET_H
#define JBX_MONITOR_JUDGE_VET_H

#include "common/protocol/codec.h"

/*
 * These fill `result` with what policy lets out of `answer` and nothing else,
 * or with a refusal. They return false if no correct reader would answer so.
 */

/* For an answer to any tool whose status is not ST_OK. */
must_check bool vet_failure(const struct policy *policy,
    const struct answer *answer, struct answer *result);

/* For a tool that only reads. The entries that remain go in `entries`. */
must_check bool vet_reading(const struct policy *policy,
    const struct call *call, const struct answer *answer, struct answer *result,
    struct buf *entries);

#endif
