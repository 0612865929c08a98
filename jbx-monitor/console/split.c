/* Answering a session's question by hunk, on the review screen. */
#include <stdlib.h>

#include "common/base/limits.h"
#include "jbx-monitor/console/picker_internal.h"
#include "jbx-monitor/judge/hunks.h"

bool
split_is_possible(const struct review *review)
{
	const struct comparisons *list = review->comparisons;

	return !review->in_part && list->changes.count == 1 &&
	    list->changes.items->before.type == FT_FILE &&
	    list->changes.items->after.type == FT_FILE &&
	    hunks_count(list->items) > 1;
}

void
split_close(struct console *console)
{
	struct question *question = &console->question;

	if (question->picks == NULL)
		return;
	picker_close(console);
	picks_free(question->picks);
	free(question->picks);
	question->picks = NULL;
	question->state = QUESTION_DUE;
	question->overdue = true;
}

static struct comparisons *
lend_comparisons(void *arg, maybe_unused const struct pick *pick,
    maybe_unused struct error *error)
{
	const struct console *console = arg;

	return console->question.review->comparisons;
}

static void
on_done(void *arg, bool confirmed)
{
	struct console *console = arg;
	struct pick *pick = console->question.picks->items;
	const enum pick_answer answer = confirmed ? pick->answer : ANSWER_NONE;
	autofree bool *hunks = pick->hunks;
	struct command command = { CMD_REJECT, "", .hunks = hunks };

	pick->hunks = NULL;
	split_close(console);
	if (answer == ANSWER_NONE)
		return;

	/* The screen takes a blocked write whole only after "override". */
	if (answer == ANSWER_TAKE)
		command.kind =
		    question_is_blocked(console) ? CMD_OVERRIDE : CMD_APPROVE;
	else if (answer == ANSWER_SOME_HUNKS)
		command.kind = CMD_TAKE_HUNKS;
	console->handler(console->arg, &command);
}

void
split_open(struct console *console)
{
	struct question *question = &console->question;
	const struct review *review = question->review;

	if (!console->input.editing || !split_is_possible(review)) {
		screen_say(console, STYLE_WARNING,
		    "%s: type a or r for all of it.",
		    console->input.editing ?
			"This write cannot be split" :
			"Splitting a write needs a terminal");
		return;
	}
	question->picks = xcalloc(1, sizeof(*question->picks));
	picks_add(question->picks,
	    &(struct pick){ .kind = PICK_CHANGE,
		.path = review->path,
		.hazard = review->hazard,
		.guard = { review->score, review->flags },
		.note = review->outdated ? "it changed while the write waited" :
		    review->unscanned    ? "SovGuard has not scanned this" :
					   NULL });
	picker_open(console, question->picks,
	    (struct picker_client){ console, .compare = lend_comparisons,
		.done = on_done, .one_write = true });
}
