/* Asking about a write, and showing the changes made so far. */
#include "common/base/limits.h"
#include "jbx-monitor/console/diffview.h"
#include "jbx-monitor/console/internal.h"

/* The rows of a preview: what fits on the screen with the question. */
#define PREVIEW_ROWS_MIN 12
#define PREVIEW_ROWS_MAX 60
#define QUESTION_ROWS 7

/* How long the next question waits for the feed to show the last outcome. */
static const struct timeval outcome_delay = { .tv_usec = 250000 };

/*
 * An agent could swap one write for another just as the buyer reaches for a
 * key. An answer meant for the withdrawn one falls in this gap.
 */
static const struct timeval withdrawal_delay = { .tv_sec = 2 };

static bool
is_blocked(const struct review *review)
{
	return review->score >= SCORE_BLOCK;
}

bool
question_is_blocked(const struct console *console)
{
	return is_blocked(console->question.review);
}

static const char *
kind_of(const struct review *review)
{
	const struct changes *changes = review->changes;

	switch (review->tool) {
	case TOOL_EDIT_FILE:
		return "edit";
	case TOOL_CREATE_DIRECTORY:
		return "new directory";
	case TOOL_DELETE_FILE:
		return "delete";
	case TOOL_MOVE_FILE:
		return "move";
	default:
		/* Any changes before the last make its parents. */
		return changes->count > 0 &&
			changes->items[changes->count - 1].before.type ==
			    FT_ABSENT ?
		    "new file" :
		    "overwrite";
	}
}

static void
paint_review(struct buf *out, enum style style, const struct review *review)
{
	paint(out, style, "%s", review->path);
	paint(out, STYLE_PLAIN, " (%s", kind_of(review));
	if (review->destination != NULL) {
		paint(out, STYLE_PLAIN, " to ");
		paint(out, style, "%s", review->destination);
	}
	paint(out, STYLE_PLAIN, ")");
}

static size_t
preview_rows(const struct screen *screen)
{
	if (!screen->out.terminal ||
	    screen->window.rows > PREVIEW_ROWS_MAX + QUESTION_ROWS)
		return PREVIEW_ROWS_MAX;
	if (screen->window.rows < PREVIEW_ROWS_MIN + QUESTION_ROWS)
		return PREVIEW_ROWS_MIN;
	return screen->window.rows - QUESTION_ROWS;
}

static void
paint_omission(struct buf *line, size_t count, const char *noun)
{
	if (count == 0)
		return;
	paint(line, STYLE_WARNING, line->len == 0 ? "  Not shown: " : ", ");
	paint_count(line, STYLE_WARNING, count, noun);
}

static void
print_preview(struct console *console, const struct review *review)
{
	struct diffview *view =
	    diffview_open(review->comparisons, DIFFVIEW_PREVIEW);
	const size_t budget = preview_rows(&console->screen);
	autobuf struct buf line = { 0 };
	struct omissions omitted;

	for (size_t rows = 0; rows < budget &&
	     diffview_row(view, &line, console->screen.window.columns);)
		rows += screen_print(console, PRIORITY_ALWAYS, &line, 6);
	omitted = diffview_omissions(view);
	diffview_free(view);

	paint_omission(&line, omitted.lines, "changed line");
	paint_omission(&line, omitted.bytes, "byte");
	if (omitted.bytes > 0)
		paint(&line, STYLE_WARNING, " of long lines");
	paint_omission(&line, omitted.binary, "byte");
	if (omitted.binary > 0)
		paint(&line, STYLE_WARNING, " of binary data");
	paint_omission(&line, omitted.changes, "more change");
	if (line.len > 0) {
		paint(&line, STYLE_WARNING, ". Type v to see it all.");
		screen_print(console, PRIORITY_ALWAYS, &line, 4);
	}
}

void
paint_warnings(struct buf *out, const struct review *review)
{
	const enum style style =
	    is_blocked(review) ? STYLE_ALARM : STYLE_WARNING;

	if (review->hazard != HAZARD_NONE) {
		paint(out,
		    review->hazard == HAZARD_HOST ? STYLE_ALARM : STYLE_WARNING,
		    "  ! Careful: %s.", hazard_warning(review->hazard));
		buf_add_str(out, "\n");
	}
	if (review->score >= SCORE_WARN) {
		paint(out, style, "  ! %s by the guard, ",
		    is_blocked(review) ? "Blocked" : "Flagged");
		paint_score(out, style, review->score);
		if (is_given(review->flags))
			paint(out, style, ": %s", review->flags);
		buf_add_str(out, "\n");
	}
	if (review->outdated) {
		paint(out, STYLE_WARNING,
		    "  ! The file changed while this write waited: the diff is from what it holds now.");
		buf_add_str(out, "\n");
	}
	if (review->in_part) {
		paint(out, STYLE_WARNING,
		    "  ! These are the hunks that you took. Together they need an answer of their own.");
		buf_add_str(out, "\n");
	}
	if (review->unscanned) {
		paint(out, STYLE_WARNING,
		    "  ! SovGuard could not be asked: only the local guard has "
		    "scanned this.");
		buf_add_str(out, "\n");
	}
}

void
print_warnings(struct console *console, const struct review *review)
{
	autobuf struct buf lines = { 0 }, line = { 0 };

	paint_warnings(&lines, review);
	while (painted_take_line(&lines, &line))
		screen_print(console, PRIORITY_ALWAYS, &line, 4);
}

static void
print_choices(struct console *console, const struct review *review)
{
	autobuf struct buf line = { 0 };

	if (is_blocked(review))
		paint_choice(&line, "override", "apply it anyway");
	else
		paint_choice(&line, "a", "approve");
	paint_choice(&line, "r [REASON]", "reject");
	if (!is_blocked(review) && review->hazard != HAZARD_HOST)
		paint_choice(&line, "a PATH", "approve all under it");
	paint_choice(&line, "v", "view all");
	if (console->input.editing && split_is_possible(review)) {
		screen_print(console, PRIORITY_ALWAYS, &line, 2);
		paint_choice(&line, "s", "take some hunks");
	}
	if (console->input.editing && console->question.waiting.count > 0) {
		if (!split_is_possible(review))
			screen_print(console, PRIORITY_ALWAYS, &line, 2);
		paint_choice(&line, "skip", "later");
		paint_choice(&line, "reject all", "this and the queue");
	}
	screen_print(console, PRIORITY_ALWAYS, &line, 2);
}

bool
question_is_ready(const struct console *console)
{
	return console->question.state == QUESTION_DUE &&
	    !dialog_is_open(console) && !pager_is_open(console) &&
	    !console->question.overdue &&
	    !evtimer_pending(console->question.delay, NULL);
}

void
question_watch(struct console *console)
{
	static const struct timeval at_once = { 0 };
	struct question *question = &console->question;

	if (question->state != QUESTION_DUE || dialog_is_open(console))
		return;
	if (pager_is_open(console))
		question->overdue |= console->input.editing;
	else if (question->overdue)
		evtimer_add(question->refresh, &at_once);
}

void
question_on_refresh(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct console *console = arg;

	if (console->question.overdue && !pager_is_open(console))
		console->handler(
		    console->arg, &(struct command){ CMD_REFRESH, "" });
}

bool
question_is_open(const struct console *console)
{
	return console->question.state > QUESTION_DUE;
}

void
question_saw_outcome(struct console *console)
{
	if (console->question.awaits_outcome)
		evtimer_del(console->question.delay);
}

/* The prompt comes last, where no length of diff can push it out of sight. */
void
question_present(struct console *console)
{
	struct question *question = &console->question;
	const struct output *out = &console->screen.out;
	autobuf struct buf line = { 0 };

	screen_gap(console, PRIORITY_ALWAYS);
	print_preview(console, question->review);
	print_warnings(console, question->review);
	paint(&line, STYLE_QUESTION, "Pending approval: write to ");
	paint_review(&line, STYLE_QUESTION, question->review);
	if (question->waiting.count > 0)
		paint(&line, STYLE_DIM, ", %zu more queued",
		    question->waiting.count);
	screen_print(console, PRIORITY_ALWAYS, &line, 4);
	question->prompt_end = out->written + out->queue.len;
	question->state = QUESTION_QUEUED;
	print_choices(console, question->review);
}

const char *
review_mark(const struct review *review, enum style *style)
{
	*style = STYLE_ALARM;
	if (is_blocked(review))
		return "blocked";
	if (review->hazard == HAZARD_HOST)
		return "runs unasked";
	*style = STYLE_WARNING;
	if (review->score >= SCORE_WARN)
		return "flagged";
	if (review->hazard != HAZARD_NONE)
		return "runs on build";
	return review->unscanned ? "unscanned" : NULL;
}

/* The prompt repeats the path and the warning, which may scroll away. */
void
question_paint_prompt(
    const struct console *console, struct buf *out, size_t width)
{
	const struct question *question = &console->question;
	autobuf struct buf end = { 0 };
	enum style style;
	const char *mark = review_mark(question->review, &style);
	size_t used;

	paint(&end, STYLE_QUESTION, "? ");
	if (question->waiting.count > 0)
		paint(
		    &end, STYLE_DIM, "(+%zu queued) ", question->waiting.count);
	paint(&end, STYLE_PLAIN, "[%s/r/v] ",
	    is_blocked(question->review) ? "override" : "a");
	if (mark != NULL)
		paint(out, style, "! %s: ", mark);
	paint(out, STYLE_QUESTION, "%s ",
	    is_blocked(question->review) ? "Allow" : "Approve");
	used = painted_width(buf_span(out)) + painted_width(buf_span(&end));
	paint_tail(out, STYLE_QUESTION, question->review->path,
	    width > used ? width - used : 0);
	buf_add_span(out, buf_span(&end));
}

void
question_view(struct console *console)
{
	const struct review *review = console->question.review;

	if (review == NULL)
		screen_say(console, STYLE_PLAIN,
		    "No write is waiting; diff shows the changes so far.");
	else
		pager_open_diff(console, review->comparisons, DIFFVIEW_BINARY);
}

void
question_list(struct console *console)
{
	const struct question *question = &console->question;
	autobuf struct buf line = { 0 };

	if (question->review == NULL) {
		screen_say(console, STYLE_PLAIN, "No write is waiting.");
		return;
	}
	paint(&line, STYLE_DIM, "  now  ");
	paint_review(&line, STYLE_QUESTION, question->review);
	screen_print(console, PRIORITY_NORMAL, &line, 7);
	for (size_t i = 0; i < question->waiting.count; i++) {
		paint(&line, STYLE_DIM, "  %3zu  ", i + 2);
		buf_add_str(&line, question->waiting.items[i]);
		screen_print(console, PRIORITY_NORMAL, &line, 7);
	}
}

void
console_ask(struct console *console, const struct review *review)
{
	console->question.review = review;
	console->question.state = QUESTION_DUE;
	away_call(console);
	console_update(console);
}

void
console_queue(
    struct console *console, const struct review *const *waiting, size_t count)
{
	struct question *question = &console->question;
	const size_t before = question->waiting.count;
	autobuf struct buf line = { 0 };

	strlist_free(&question->waiting);
	for (size_t i = 0; i < count; i++) {
		line.len = 0;
		paint_review(&line, STYLE_PLAIN, waiting[i]);
		strlist_add(&question->waiting, buf_cstr(&line));
	}
	/* The line editor's prompt has the count; elsewhere it needs a line. */
	if (count > before && question_is_open(console) &&
	    !console->input.editing) {
		line.len = 0;
		paint(&line, STYLE_DIM, "  Queued (%zu): ", count);
		buf_add_str(&line, question->waiting.items[count - 1]);
		paint_clip(&line, console->screen.window.columns);
		screen_print(console, PRIORITY_FEED, &line, 4);
	}
	console_update(console);
}

void
console_settle(struct console *console, const char *withdrawn)
{
	struct question *question = &console->question;
	const bool seen = question_is_open(console) || question->picks != NULL;

	split_close(console);
	if (console->pager.borrows_review)
		pager_close(console);
	if (withdrawn != NULL && seen)
		screen_say(console, STYLE_WARNING,
		    "The question about %s is withdrawn: %s",
		    question->review->path, withdrawn);
	if (seen) {
		question->awaits_outcome = withdrawn == NULL;
		evtimer_add(question->delay,
		    withdrawn == NULL ? &outcome_delay : &withdrawal_delay);
	}
	question->review = NULL;
	question->overdue = false;
	question->state = QUESTION_NONE;
	console_update(console);
}

void
console_changes(struct console *console, struct comparisons *list, bool stat)
{
	const size_t omitted = list->changes.count - list->done;
	autobuf struct buf line = { 0 };

	/* No key may answer for a hunk that this has covered. */
	split_close(console);
	pager_close(console);
	if (list->changes.count == 0)
		paint(&line, STYLE_PLAIN, "Nothing has changed.");
	else {
		paint(&line, STYLE_BOLD, "Changed so far: ");
		paint_count(&line, STYLE_BOLD, list->changes.count, "path");
	}
	if (omitted > 0)
		paint(&line, STYLE_WARNING,
		    " (%zu too large to show here: use jbx-audit diff)",
		    omitted);
	screen_print(console, PRIORITY_NORMAL, &line, 2);
	if (stat)
		pager_open_stat(console, list);
	else
		pager_open_diff(console, list, DIFFVIEW_OWN);
	console_update(console);
}
