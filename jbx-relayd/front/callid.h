/*
 * The ids under which calls reach the buyer, who never runs one twice. They
 * say whom to answer, so that a result finds its agent after a restart too.
 *
 * Each connect token that is spent begins an epoch, from 1, in which an agent
 * may use any id afresh.
 *
 *	ID         a string of epoch 1 that does not start with "~"
 *	~EPOCH:ID  any other string
 *	~EPOCH#ID  a number
 *	~~RANDOM   a call that came over HTTP
 */
#ifndef JBX_RELAYD_FRONT_CALLID_H
#define JBX_RELAYD_FRONT_CALLID_H

#include "common/base/buf.h"

#define CALLID_MAX_AGENT 200 /* bytes of an agent's own id */

/* Append the id for an agent's own, which is JSON, if that can be one. */
must_check bool callid_wrap(struct buf *out, struct span own, uint32_t epoch);
void callid_random(struct buf *out);

/* Append the agent's own id as JSON, and return its epoch; or 0 for none. */
uint32_t callid_unwrap(struct buf *out, const char *id);

#endif
