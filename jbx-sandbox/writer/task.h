/*
 * One change in the writer's hands. Staging (stage.c) puts its new content in a
 * temporary file; committing (commit.c) makes it, whole or not at all.
 */
#ifndef JBX_SANDBOX_WRITER_TASK_H
#define JBX_SANDBOX_WRITER_TASK_H

#include <sys/stat.h>

#include "common/protocol/write_order.h"
#include "jbx-sandbox/writer/unsynced.h"

struct task {
	struct write_order order; /* owns its strings */
	struct write_outcome outcome;
	struct error detail;

	/* While it has a temporary file: where, and the two files' status. */
	int dir;
	struct stat temporary_then;
	struct stat old_then; /* all zeros if there was none */

	/* While content arrives. */
	int fd;
	uint64_t received;
	struct hasher hasher;
};

/* Copy the order, and begin its temporary file if it has new content. */
void task_stage(struct task *task, const struct write_order *order);

/* Add a slice of that content, and after the last one finish the file. */
void task_write(struct task *task, struct span slice, struct unsynced *files);

/* Has nobody touched the temporary file, or the one that it is to replace? */
bool task_is_as_staged(const struct task *task);

/*
 * Make the change, if the path is still as the order expects. *replaced becomes
 * the file that was there, or -1. Closing that frees its blocks, which can take
 * as long as a sync, so the caller does it after reporting.
 */
void task_commit(struct task *task, struct unsynced *dirs, int *replaced);

/* Drop what was staged and not committed. */
void task_free(struct task *task);

/* Record errno as the outcome of trying to do `what`. Returns false. */
bool task_failed(struct task *task, const char *what);

/*
 * Give an open file the mode that the order asks for, and note the one it got.
 * It is no failure if the file system has other ideas, as exFAT does.
 */
bool task_set_mode(struct task *task, int fd);

#endif
