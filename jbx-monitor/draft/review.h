/*
 * A draft before its user: `jailbox draft review`, and `jailbox draft finish`,
 * which a box runs as it ends. Both write to standard error alone.
 */
#ifndef JBX_MONITOR_DRAFT_REVIEW_H
#define JBX_MONITOR_DRAFT_REVIEW_H

#include "common/base/cli.h"
#include "jbx-monitor/batch/worker.h"
#include "jbx-monitor/console/picker.h"
#include "jbx-monitor/draft/changeset.h"

int cmd_draft_review(int argc, char **argv);
int cmd_draft_finish(int argc, char **argv);

/* What those two share. */
struct draft_review {
	struct changeset set;
	struct worker differ;
	struct picks picks;     /* one for each item */
	struct strlist texts;   /* that the picks borrow */
	struct strlist commits; /* lines about the draft's */
	struct event_base *base;
	struct event *signals[4];
	struct console *console; /* NULL once there is nothing more to ask */
	bool waiting;            /* for the user */
	bool gone;               /* the user, by a signal or the end of input */
	bool confirmed;
	struct error error;
};

/* The ID among a command's arguments, or NULL. A flag sets `flagged`. */
const char *review_parse(struct cli cli, bool *flagged);

/* Open the console. Call review_close() in the end, which gives the exit
 * status. */
void review_open(struct draft_review *review);
int review_close(struct draft_review *review, bool ok);

/* Lock and read the draft, and confine this process. */
must_check bool review_read(struct draft_review *review, const char *id);

/* Print the draft's name, its changes and its commits. */
void review_summarise(struct draft_review *review);

/* Has it neither changes nor commits? */
bool review_is_empty(const struct draft_review *review);

/* Has it any that could be applied? */
bool review_can_apply(const struct draft_review *review);

/* Call this before a question, so that a signal leaves the terminal in order.
 */
void review_catch_signals(struct draft_review *review);

/* Run the console until ->waiting is cleared. False if the user is gone. */
must_check bool review_wait(struct draft_review *review);

/* Each of these is the last step, and closes the console. */
must_check bool review_choose(struct draft_review *review);
must_check bool review_apply(struct draft_review *review);
must_check bool review_keep(struct draft_review *review);
must_check bool review_drop(struct draft_review *review);

#endif
