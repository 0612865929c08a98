/*
 * Changing the project. A change happens whole or not at all, and is on disk
 * when it is reported.
 */
#ifndef JBX_SANDBOX_WRITER_APPLY_H
#define JBX_SANDBOX_WRITER_APPLY_H

#include <sys/stat.h>

#include "common/base/status.h"
#include "common/protocol/change.h"

/* One change being made. */
struct task {
	const struct change *change;
	const char *temporary; /* the name for new content, beside its path */
	struct error *detail;  /* may get words to go with the status */

	int dir; /* holds the change's path */
	const char *name;
	int old;     /* the file that was there */
	bool staged; /* the temporary file may exist */

	/* As task_stage() left them. */
	struct stat old_then;
	struct stat temporary_then;
};

/* Borrows all its arguments. */
void task_init(struct task *task, const struct change *change,
    const char *temporary, struct error *detail);

/*
 * Get ahead by putting any new content on disk, under its temporary name. This
 * is optional: task_commit() starts afresh if it fails, or if anyone touches
 * the files meanwhile.
 */
void task_stage(struct task *task);

must_check enum status task_commit(struct task *task);

/*
 * Drop what was staged and not committed. Closing a replaced file frees its
 * blocks, which can take as long as a sync, so do this after reporting.
 */
void task_close(struct task *task);

/* Remove a temporary file that a crash left. It need not be there. */
must_check enum status sweep_temporary(const char *path, struct error *detail);

#endif
