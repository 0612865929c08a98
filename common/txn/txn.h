/*
 * The transaction engine: the only way by which a project changes. It takes a
 * list of changes a group at a time, and for each group it
 *
 *   1. saves the old and the new contents in the store,
 *   2. logs the intent,
 *   3. has the writer stage the new contents while both are synced,
 *   4. has the writer commit, and
 *   5. gives its owner the outcome to log.
 *
 * After a kill at any point, the last intent and the files themselves tell what
 * happened: see change_settle(). Contents pass through in slices, so memory
 * does not grow with their size, and the event loop is never held for long.
 */
#ifndef COMMON_TXN_TXN_H
#define COMMON_TXN_TXN_H

#include "common/audit/log_writer.h"
#include "common/protocol/messages.h"
#include "common/protocol/write_order.h"
#include "common/txn/store.h"

/* What a change that fails means for the others. */
enum txn_mode {
	TXN_ATOMIC,   /* one group; what was made is taken back */
	TXN_IN_ORDER, /* one group; what was made stays, the rest is skipped */
	TXN_EACH      /* any number of changes; the others go on */
};

/* The engine borrows all of this until its last report. */
struct txn_job {
	enum txn_mode mode;
	const struct changes *changes;
	const struct buf *intent; /* the members of each intent but "changes" */

	/* May be NULL. For the contents that are neither at hand nor saved. */
	const struct store *source;

	/* May be NULL. For each change, 0 or one more than the index of an
	 * earlier one without which it is skipped. */
	const size_t *needs;

	/* 0 for the usual. The writer must be able to open this many files. */
	size_t group_size;
};

/* How a group ended. */
struct txn_report {
	const struct changes *applied; /* NULL if no intent was logged */
	enum status status;            /* of its first failure */
	const char *failed_path;       /* of that; NULL if it was no change's */
	const char *why;
	bool stopped; /* the job cannot go on: `why` says what stopped it */
	bool last;
};

struct txn_ops {
	/* Send to the writer. The reply to a request goes to txn_on_reply(). */
	void (*send)(void *arg, enum msg_type type, bool request,
	    struct buf *body, struct span tail);

	/* The change of this index was made, failed or was skipped. */
	void (*outcome)(
	    void *arg, size_t index, const struct write_outcome *outcome);

	/* If there was an intent, the owner now logs what came of it. */
	void (*report)(void *arg, const struct txn_report *report);

	/* Call txn_advance(), and whatever may be waiting for it. */
	void (*wake)(void *arg);
};

/* What an engine works with. It borrows all of it. */
struct txn_setup {
	struct event_base *base;
	const struct state *state;
	const struct session_dir *dir; /* for the store, opened when needed */
	struct log_writer *log;
	uint32_t walls; /* around the writer */
	const struct txn_ops *ops;
	void *arg;
};

struct txn;

struct txn *txn_new(const struct txn_setup *setup);
void txn_free(struct txn *txn);
struct store *txn_store(struct txn *txn, struct error *error);

/* Take on a job. Nothing happens until it advances. */
void txn_begin(struct txn *txn, const struct txn_job *job);

/* Do all that can be done now. Call it whenever the log has synced, too. */
void txn_advance(struct txn *txn);

/* Take a MSG_APPLIED. Returns false if it is malformed or was not asked for. */
must_check bool txn_on_reply(struct txn *txn, struct cursor *in);
bool txn_awaits_reply(const struct txn *txn);

/* Take a MSG_HASHING. Returns false if the files cannot account for it. */
must_check bool txn_on_hashing(struct txn *txn);

/* Commit nothing more. The job ends as soon as the writer has cleared up. */
void txn_stop(struct txn *txn, const char *why);

/* The writer is gone: drop the job. Returns true if an intent stays open. */
bool txn_abandon(struct txn *txn);

#endif
