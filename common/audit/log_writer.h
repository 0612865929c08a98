/*
 * Writing a log from an event loop, which never waits for the disk. Entries are
 * synced in groups, a quarter of a second after the first, or sooner for a
 * caller that must wait for one. Sessions, undo and boxes all log through this.
 */
#ifndef COMMON_AUDIT_LOG_WRITER_H
#define COMMON_AUDIT_LOG_WRITER_H

#include "common/audit/logfile.h"
#include "common/audit/syncer.h"

struct log_writer {
	struct logfile *file;
	struct syncer *syncer;
	struct event *group_sync;
	void (*changed)(void *arg);
	void *arg;

	/* Once an entry or a sync has failed, everything does. */
	bool failed;
	struct error error;
};

/*
 * Take over `file`. `changed` runs in the event loop after each sync, whether
 * it failed or not.
 */
void log_writer_start(struct log_writer *log, struct logfile *file,
    struct event_base *base, void (*changed)(void *arg), void *arg);

/* `members` may be NULL. */
bool log_writer_append(
    struct log_writer *log, const char *operation, const struct buf *members);

/* Append the "seal" entry, and wait until it is on the disk. */
must_check bool log_writer_seal(struct log_writer *log, const char *ending,
    const char *detail, const struct counts *counts);

/* Harmless on one that is all zeros. */
void log_writer_close(struct log_writer *log);

#endif
