/*
 * What the monitor and the writer say to each other about a group of changes.
 *
 * Each change is staged by an order, which puts any new content in a temporary
 * file. Nothing shows in the project until MSG_COMMIT, whose reply has an
 * outcome for each order. A get function works as those of codec.h do.
 */
#ifndef COMMON_PROTOCOL_WRITE_ORDER_H
#define COMMON_PROTOCOL_WRITE_ORDER_H

#include "common/base/status.h"
#include "common/protocol/change.h"

/* The orders in one group: enough for the largest move, with its parents. */
#define LIMIT_GROUP 4096

/* The new content in one message. */
#define LIMIT_SLICE MIB(1)

/* A worker sends MSG_HASHING each time that it has hashed this much of a file.
 */
#define HASHING_EVERY MIB(256)

struct write_order {
	struct change change;
	const char *temporary; /* the name for its new content */
	uint64_t size;         /* of that content */
	uint64_t largest;      /* a larger file is not the one it expects */
	uint32_t needs; /* skip it if this order, from 1, failed; 0 for none */
	bool last;      /* of its group */
};

struct write_outcome {
	enum status status; /* ST_EXISTS if its directory was there already */
	const char *detail; /* the cause of a failure, or a remark */
	uint32_t mode;      /* that the path really got */
	bool other_owner;   /* of the file that it removed or moved */
};

/* Was the change neither made nor needless? */
bool write_outcome_failed(const struct write_outcome *outcome);

void write_order_put(struct buf *out, const struct write_order *order);
struct write_order write_order_get(struct cursor *in);
void write_outcome_put(struct buf *out, const struct write_outcome *outcome);
struct write_outcome write_outcome_get(struct cursor *in);

/* A state travels without its content. */
void state_put(struct buf *out, const struct file_state *state);
struct file_state state_get(struct cursor *in);

#endif
