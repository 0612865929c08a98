/* The box's signed log: see jbx-audit.log(5). */
#ifndef JBX_BOX_LOG_H
#define JBX_BOX_LOG_H

#include "common/audit/log_writer.h"
#include "jbx-box/gateway/attempt.h"
#include "jbx-box/gateway/refusals.h"
#include "jbx-box/restrictions.h"

/* After one entry has failed all do, and writer.error says why. */
struct box_log {
	struct session_dir dir;
	struct log_writer writer;
	uint64_t entries;
	uint64_t connections;
	struct counts counts;
	struct refusals refusals;
	struct error broker_fault; /* the first, for the summary */
	uint8_t limits_hit;        /* a bit for each enum limit */
};

/* Make the file for log_writer_start(), with its first entry. Or fatal. */
struct logfile *box_log_create(
    struct box_log *log, const struct box_plan *plan);
must_check bool box_log_prescan(
    struct box_log *log, const struct restrictions *found);
must_check bool box_log_run(
    struct box_log *log, const char *program, uint32_t walls);
must_check bool box_log_attempt(
    struct box_log *log, const struct net_attempt *attempt);
must_check bool box_log_broker(
    struct box_log *log, const struct broker_event *event);

/* A connection to a published port, or with NULL one to the live session. */
must_check bool box_log_stream(
    struct box_log *log, const struct published_port *port, bool refused);

/* A command of `box exec`. They are numbered from 1; a refused one has 0. */
must_check bool box_log_exec(
    struct box_log *log, uint64_t number, const char *program);

/* Its client has gone. `status` is the command's, or -1 if it has none. */
must_check bool box_log_exec_end(
    struct box_log *log, uint64_t number, int status);
must_check bool box_log_allow(struct box_log *log, const char *host);

/* `status` is the command's, or -1 if it has none. `detail` may be NULL. */
must_check bool box_log_seal(struct box_log *log, int status,
    const struct restrictions *found, const char *ending, const char *detail);

#endif
