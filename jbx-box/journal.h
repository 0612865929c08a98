/* The box's signed log: see jbx-audit.log(5). */
#ifndef JBX_BOX_JOURNAL_H
#define JBX_BOX_JOURNAL_H

#include "common/audit/logfile.h"
#include "jbx-box/gateway/attempt.h"
#include "jbx-box/project/survey.h"

/* So that a box cannot fill the disk with it. */
#define JOURNAL_ENTRIES_MAX 1000000

/* After one entry has failed all do, and `error` says why. */
struct box_journal {
	struct session_dir dir;
	struct logfile *log;
	uint64_t entries;
	uint64_t connections;
	struct counts counts;
	bool failed;
	struct error error;
};

/* Fatal on failure. */
void box_journal_open(struct box_journal *journal, const struct box_plan *plan,
    const struct survey *survey);
must_check bool box_journal_run(
    struct box_journal *journal, const char *program, uint32_t walls);
must_check bool box_journal_attempt(
    struct box_journal *journal, const struct net_attempt *attempt);

/* A connection to a published port, or with port 0 one to the live session. */
must_check bool box_journal_stream(
    struct box_journal *journal, uint16_t port, bool refused);
must_check bool box_journal_sync(struct box_journal *journal);

/* `status` is the command's, or -1 if it has none. `detail` may be NULL. */
must_check bool box_journal_seal(struct box_journal *journal, int status,
    const struct strlist *hazards, const char *ending, const char *detail);
void box_journal_close(struct box_journal *journal);

#endif
