/* The review screen's course: which item is next, and what each key does. */
#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "jbx-monitor/console/picker_internal.h"
#include "jbx-monitor/judge/hunks.h"

static void show(struct picker *picker);
static void ask_to_apply(struct picker *picker);

static struct pick *
pick_of(const struct picker *picker)
{
	return &picker->picks->items[picker->at];
}

/* Let go of the item that was shown. The pager borrows its comparison. */
static void
unload(struct picker *picker)
{
	pager_release(picker->console);
	if (picker->comparisons != NULL && !picker->client.one_write)
		comparisons_free(picker->comparisons);
	free(picker->chosen);
	*picker = (struct picker){ picker->console, picker->picks,
		picker->client, picker->asked, picker->at, picker->last };
}

void
picker_close(struct console *console)
{
	if (console->picker == NULL)
		return;
	unload(console->picker);
	free(console->picker);
	console->picker = NULL;
	dialog_close(console);
}

static void
finish(struct picker *picker, bool confirmed)
{
	const struct picker_client client = picker->client;

	picker_close(picker->console);
	client.done(client.arg, confirmed);
}

static void
ask_line(struct picker *picker, const char *question, line_handler on_line)
{
	pager_release(picker->console);
	dialog_ask_line(picker->console, question, on_line, picker);
}

/* Say what would be applied. */
static void
show_plan(struct picker *picker)
{
	const struct strlist *extras = picker->client.extras;

	screen_catch_up(picker->console);
	picker_print_rule(picker, "The end");
	for (enum part part = 0; part < PART_COUNT; part++)
		print_part(picker->console, picker->picks, part,
		    part_titles[part], part == PART_TAKEN);
	for (size_t i = 0; extras != NULL && i < extras->count; i++)
		screen_say(
		    picker->console, STYLE_PLAIN, "%s", extras->items[i]);
	ask_to_apply(picker);
}

static void
go_to(struct picker *picker, size_t at)
{
	const struct picker_client *client = &picker->client;
	const struct pick *pick;

	unload(picker);
	if ((picker->at = at) == picker->asked) {
		show_plan(picker);
		return;
	}
	picker->last = at;
	pick = pick_of(picker);
	picker->comparisons =
	    client->compare(client->arg, pick, &picker->failure);
	if (picker->comparisons != NULL &&
	    picker->comparisons->changes.count == 1 &&
	    picker->comparisons->changes.items->after.type == FT_FILE)
		picker->hunk_count = hunks_count(picker->comparisons->items);
	show(picker);
}

/* Go to the next item that has no answer or, with `any`, had its own. */
static void
go_on(struct picker *picker, bool any)
{
	const struct pick *picks = picker->picks->items;
	size_t at = picker->finishing ? picker->asked : picker->at + 1;

	while (at < picker->asked &&
	    (any ? picks[at].answered_with != NULL :
		   picks[at].answer != ANSWER_NONE))
		at++;
	go_to(picker, at);
}

static void
go_back(struct picker *picker)
{
	size_t at = picker->at;

	if (picker->hunk > 0) {
		picker->hunk--;
		show(picker);
		return;
	}
	while (at > 0 && picker->picks->items[--at].answered_with != NULL)
		continue;
	if (at != picker->at)
		go_to(picker, at);
}

size_t
picker_directory(const struct picker *picker)
{
	const char *path = pick_of(picker)->path, *slash = strrchr(path, '/');

	return slash != NULL ? (size_t)(slash - path) + 1 : 0;
}

bool
picker_covers(
    const struct picker *picker, size_t prefix, const struct pick *other)
{
	const struct pick *pick = pick_of(picker);

	/* A rename out of another directory changes that one too. */
	return (other->answer == ANSWER_NONE || other->answered_with == pick) &&
	    strncmp(other->path, pick->path, prefix) == 0 &&
	    (other->from == NULL ||
		strncmp(other->from, pick->path, prefix) == 0);
}

/*
 * Record the item's answer and go on. It is the answer for the rest of `prefix`
 * bytes of its path too, unless that is NULL.
 */
static void
answer(struct picker *picker, enum pick_answer given, const size_t *prefix)
{
	struct pick *pick = pick_of(picker);
	autobuf struct buf line = { 0 };
	size_t others = 0;

	for (size_t i = picker->at + 1; i < picker->asked; i++) {
		struct pick *other = &picker->picks->items[i];

		if (prefix != NULL && picker_covers(picker, *prefix, other) &&
		    (given == ANSWER_LEAVE || !pick_needs_own_answer(other))) {
			other->answer = given;
			other->answered_with = pick;
			others++;
		} else if (other->answered_with == pick) {
			other->answer = ANSWER_NONE;
			other->answered_with = NULL;
		}
	}
	pick->answer = given;
	if (given == ANSWER_LEAVE)
		paint(&line, STYLE_BOLD, "Not taken: ");
	else
		paint(&line, STYLE_GOOD, "Taken: ");
	if (given == ANSWER_SOME_HUNKS)
		paint(&line, STYLE_PLAIN, "%zu of %zu hunks of ",
		    pick_hunks_taken(pick), pick->hunk_count);
	paint(&line, STYLE_PLAIN, "%s", pick->path);
	if (others > 0)
		paint(&line, STYLE_PLAIN, " and %zu more", others);
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 2);
	go_on(picker, false);
}

static void
on_override(void *arg, const char *line)
{
	struct picker *picker = arg;
	const struct pick *pick = pick_of(picker);

	if (!line_is(line, "override", false))
		go_to(picker, picker->at);
	else if (picker->hunk > 0 && pick_hunks_taken(pick) < pick->hunk_count)
		answer(picker, ANSWER_SOME_HUNKS, NULL);
	else
		answer(picker, ANSWER_TAKE, NULL);
}

/* Take the item, or its chosen hunks, unless the guard stops that. */
static void
take(struct picker *picker, enum pick_answer given)
{
	const struct review review =
	    pick_review(pick_of(picker), given == ANSWER_SOME_HUNKS);

	if (review.score < SCORE_BLOCK) {
		answer(picker, given, NULL);
		return;
	}
	pager_release(picker->console);
	print_warnings(picker->console, &review);
	ask_line(picker,
	    "Type override to take it all the same, or Enter to go back:",
	    on_override);
}

/* The hunks that are taken make a new file, which the guard has not seen. */
static void
join_hunks(struct picker *picker)
{
	const struct picker_client *client = &picker->client;
	struct pick *pick = pick_of(picker);
	struct error error;

	/* The earlier answer may be about the content that this replaces. */
	pick->answer = ANSWER_NONE;
	buf_free(&pick->content);
	free(pick->hunks);
	pick->hunks = picker->chosen;
	pick->hunk_count = picker->hunk_count;
	picker->chosen = NULL;
	if (pick_hunks_taken(pick) == 0) {
		answer(picker, ANSWER_LEAVE, NULL);
		return;
	}
	if (pick_hunks_taken(pick) == pick->hunk_count) {
		take(picker, ANSWER_TAKE);
		return;
	}
	hunks_merge(&pick->content, picker->comparisons->items, pick->hunks);
	if (client->one_write || client->score(client->arg, pick, &error)) {
		take(picker, ANSWER_SOME_HUNKS);
		return;
	}
	pager_release(picker->console);
	screen_say(picker->console, STYLE_ALARM,
	    "Those hunks cannot be taken: %s.", error.text);
	go_to(picker, picker->at);
}

/* Answer for the hunk that is shown and, with `rest`, for those after it. */
static void
answer_hunk(struct picker *picker, bool taken, bool rest)
{
	const size_t end = rest ? picker->hunk_count : picker->hunk;
	autobuf struct buf line = { 0 };

	for (size_t i = picker->hunk - 1; i < end; i++)
		picker->chosen[i] = taken;
	if (end == picker->hunk_count) {
		join_hunks(picker);
		return;
	}
	paint(&line, taken ? STYLE_GOOD : STYLE_BOLD,
	    taken ? "Taken: " : "Not taken: ");
	paint(&line, STYLE_PLAIN, "hunk %zu", picker->hunk++);
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 2);
	show(picker);
}

static void
split(struct picker *picker)
{
	const struct pick *pick = pick_of(picker);

	free(picker->chosen);
	picker->chosen = xcalloc(picker->hunk_count, sizeof(*picker->chosen));
	for (size_t i = 0; i < picker->hunk_count; i++)
		picker->chosen[i] = pick->answer == ANSWER_TAKE ||
		    (pick->answer == ANSWER_SOME_HUNKS &&
			i < pick->hunk_count && pick->hunks[i]);
	picker->hunk = 1;
	show(picker);
}

static void
hint(const struct picker *picker, const char *text)
{
	autobuf struct buf line = { 0 };

	paint(&line, STYLE_BOLD, "%s", text);
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 2);
}

static void
answer_key(struct picker *picker, int32_t key)
{
	const size_t prefix = key == 'A' ? 0 : picker_directory(picker);
	const bool taken = key != 'n' && key != 'd';
	const bool rest = key != 'y' && key != 'n';

	if (picker->hunk > 0)
		answer_hunk(picker, taken, rest);
	else if (!taken)
		answer(picker, ANSWER_LEAVE, rest ? &prefix : NULL);
	else if (!rest)
		take(picker, ANSWER_TAKE);
	else if (pick_needs_own_answer(pick_of(picker)))
		hint(picker, "This one needs an answer of its own: y or n.");
	else
		answer(picker, ANSWER_TAKE, &prefix);
}

static void
on_quit(void *arg, const char *line)
{
	if (line_is(line, "yes", true))
		finish(arg, false);
	else
		show(arg);
}

static void
quit(struct picker *picker)
{
	for (size_t i = 0; i < picker->asked; i++)
		if (pick_is_taken(&picker->picks->items[i])) {
			hint(picker,
			    "To apply what you have taken so far, go back and press f.");
			ask_line(
			    picker, "Quit, and apply nothing? [y/N]", on_quit);
			return;
		}
	finish(picker, false);
}

static void
on_listed(void *picker, maybe_unused const char *line)
{
	show(picker);
}

/* Hunks that were answered count, and the others keep the answer they had. */
static void
finish_early(struct picker *picker)
{
	picker->finishing = true;
	if (picker->hunk > 1)
		join_hunks(picker);
	else
		go_on(picker, false);
}

static void
on_key(void *arg, int32_t key)
{
	struct picker *picker = arg;

	switch (key) {
	case 'y':
	case 'n':
	case 'a':
	case 'd':
	case 'A':
		answer_key(picker, key);
		break;
	case 's':
		if (picker->hunk == 0 && picker->hunk_count > 1)
			split(picker);
		else
			hint(picker,
			    "This cannot be split: it is taken or left whole.");
		break;
	case 'p':
	case KEY_LEFT:
		go_back(picker);
		break;
	case KEY_RIGHT:
		if (picker->hunk > 0)
			answer_hunk(
			    picker, picker->chosen[picker->hunk - 1], false);
		else
			go_on(picker, true);
		break;
	case 'l':
		ask_line(picker, "Press Enter to go on:", on_listed);
		pager_open_picks(picker->console, picker->picks);
		break;
	case 'v':
		picker->bytes = true;
		show(picker);
		break;
	case 'f':
		finish_early(picker);
		break;
	case 'q':
	case 'Q':
		quit(picker);
		break;
	case '?':
	case 'h':
		picker_print_help(picker);
		break;
	default:
		pager_press(picker->console, key);
	}
}

static void
show(struct picker *picker)
{
	pager_release(picker->console);
	picker_open_page(picker);
	dialog_open(picker->console,
	    (struct dialog){ picker, .on_key = on_key,
		.paint_prompt = picker_paint_prompt });
}

static void
on_apply(void *arg, const char *line)
{
	struct picker *picker = arg;

	if (line_is(line, "yes", true))
		finish(picker, true);
	else if (line_is(line, "no", true) || line_is(line, "quit", true))
		finish(picker, false);
	else if (line_is(line, "previous", true))
		go_to(picker, picker->last);
	else {
		ask_to_apply(picker);
		if (line_is(line, "list", true))
			pager_open_picks(picker->console, picker->picks);
	}
}

/* This answer needs Enter, so that a key that is held down applies nothing. */
static void
ask_to_apply(struct picker *picker)
{
	autobuf struct buf line = { 0 };
	const struct strlist *extras = picker->client.extras;
	const bool taken = paint_totals(&line, picker->picks, PART_TAKEN) > 0;
	const bool any = taken || (extras != NULL && extras->count > 0);

	if (!taken)
		line.len = 0;
	paint(&line, STYLE_PLAIN,
	    taken ? " will be applied." : "No file will change.");
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 2);
	paint_choice(&line, "y", any ? "apply" : "finish");
	if (any)
		paint_choice(&line, "n", "apply nothing");
	paint_choice(&line, "p", "go back");
	paint_choice(&line, "l", "list all");
	screen_print(picker->console, PRIORITY_ALWAYS, &line, 2);
	ask_line(picker,
	    any ? "Apply? [y/n/p/l, then Enter]" :
		  "Finish? [y/p/l, then Enter]",
	    on_apply);
}

void
picker_open(
    struct console *console, struct picks *picks, struct picker_client client)
{
	struct picker *picker = console->picker = xmalloc(sizeof(*picker));

	*picker = (struct picker){ console, picks, client };
	while (picker->asked < picks->count &&
	    picks->items[picker->asked].obstacle == NULL)
		picker->asked++;
	go_to(picker, 0);
	if (client.one_write)
		split(picker);
}

void
console_pick(
    struct console *console, struct picks *picks, struct picker_client client)
{
	picker_open(console, picks, client);
	console_update(console);
}
