/* The pre-scan's progress and its question, and the list of what is hidden. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jbx-monitor/console/internal.h"

#define SHOWN_MAX 20 /* findings, unless `list` asks for all */
#define PATH_COLUMN_MAX 36
#define PROGRESS_MS 5000 /* between lines, where one cannot be redrawn */

struct hidden_path {
	char *path;
	char *rule;
	uint64_t line;
	enum reason reason;
	bool directory;
	bool lifted;
};

/* A walk through the findings, with the widths of their columns. */
struct listing {
	const struct hidden *hidden;
	size_t next;
	int digits;
	size_t path_width;
	bool wraps;      /* on a terminal */
	struct buf rows; /* what is left of a finding, each with its newline */
};

void
console_progress(struct console *console, uint64_t files, uint64_t bytes)
{
	struct buf *line = &console->progress;

	if (console->kind == CONSOLE_QUIET)
		return;
	line->len = 0;
	paint(line, STYLE_DIM, "Scanning for secrets: ");
	paint_count(line, STYLE_DIM, files, "file");
	paint(
	    line, STYLE_DIM, ", %s", quota_format(QUOTA_TRANSFER, bytes).text);
	if (!console->screen.capable && now_ms() >= console->progress_due) {
		console->progress_due = now_ms() + PROGRESS_MS;
		screen_print(console, PRIORITY_FEED, line, 2);
	}
	console_update(console);
}

static void
record(struct hidden *hidden, const struct finding *finding)
{
	uint64_t index;

	if (strmap_get(&hidden->numbers, span_of(finding->path), &index)) {
		free(hidden->paths[index].path);
		free(hidden->paths[index].rule);
	} else {
		hidden->paths = xgrow(hidden->paths, hidden->count,
		    &hidden->capacity, sizeof(*hidden->paths));
		index = hidden->count++;
		strmap_put(&hidden->numbers, span_of(finding->path), index);
	}
	hidden->paths[index] = (struct hidden_path){
		.path = xstrdup(finding->path),
		.rule = xstrdup(finding->rule != NULL ? finding->rule : ""),
		.line = finding->line,
		.reason = finding->reason,
		.directory = finding->directory,
	};
}

void
console_hidden(struct console *console, const struct finding *finding)
{
	if (console->kind == CONSOLE_FULL)
		record(&console->hidden, finding);
}

void
console_unhidden(struct console *console, const struct policy *policy)
{
	const struct hidden *hidden = &console->hidden;

	for (size_t i = 0; i < hidden->count && !policy_ran_out(policy); i++) {
		struct hidden_path *found = &hidden->paths[i];

		if (reason_can_be_lifted(found->reason) &&
		    policy_hides(policy, found->path, found->directory) ==
			REASON_NONE &&
		    policy_hides(policy, found->path, false) == REASON_NONE)
			found->lifted = true;
	}
}

void
hidden_paths(const struct hidden *hidden, struct strlist *paths)
{
	for (size_t i = 0; i < hidden->count; i++)
		if (!hidden->paths[i].lifted &&
		    reason_can_be_lifted(hidden->paths[i].reason))
			strlist_add(paths, hidden->paths[i].path);
}

static struct listing
listing_of(const struct console *console)
{
	const struct hidden *hidden = &console->hidden;
	struct listing listing = { hidden, 0,
		snprintf(NULL, 0, "%zu", hidden->count),
		.wraps = console->screen.out.terminal };
	autobuf struct buf path = { 0 };

	for (size_t i = 0; i < hidden->count; i++) {
		size_t width;

		path.len = 0;
		paint_span(&path, STYLE_PLAIN, span_of(hidden->paths[i].path));
		width =
		    painted_width(buf_span(&path)) + hidden->paths[i].directory;
		if (width > listing.path_width && width <= PATH_COLUMN_MAX)
			listing.path_width = width;
	}
	return listing;
}

static bool
is_by_content(const struct hidden_path *found)
{
	return found->reason == REASON_SECRET ||
	    found->reason == REASON_SOVGUARD;
}

static void
paint_reason(struct buf *out, const struct hidden_path *found)
{
	const enum style style =
	    is_by_content(found) ? STYLE_WARNING : STYLE_DIM;

	paint(out, style, "  %s", reason_text(found->reason));
	if (*found->rule != '\0')
		paint(out, style, ": %s", found->rule);
	if (found->line > 0)
		paint(out, style, ", line %" PRIu64, found->line);
}

/* Add a painted path as rows that end after a slash wherever they can. */
static void
fold_path(struct buf *rows, struct span path, size_t indent, size_t width)
{
	const size_t room = width > indent + 2 ? width - indent : 2;

	for (size_t len; (len = painted_fit(path, room)) < path.len;) {
		const uint8_t *slash = memrchr(path.data, '/', len);

		if (slash != NULL)
			len = (size_t)(slash - path.data) + 1;
		buf_add(rows, path.data, len);
		buf_printf(rows, "\n%*s", (int)indent, "");
		path = SPAN(path.data + len, path.len - len);
	}
	buf_add_span(rows, path);
	buf_add_str(rows, "\n");
}

/* Where one row is too short, a long path has its reason below it. */
static void
lay_out(struct listing *listing, size_t index, size_t width)
{
	const struct hidden_path *found = &listing->hidden->paths[index];
	const size_t indent = (size_t)listing->digits + 4;
	autobuf struct buf path = { 0 }, reason = { 0 };
	struct buf *rows = &listing->rows;
	size_t path_width;

	paint(&path, STYLE_PLAIN, "%s%s", found->path,
	    found->directory ? "/" : "");
	paint_reason(&reason, found);
	path_width = painted_width(buf_span(&path));
	paint(rows, STYLE_DIM, "  %*zu  ", listing->digits, index + 1);
	if (listing->wraps && path_width > listing->path_width &&
	    indent + path_width + painted_width(buf_span(&reason)) > width) {
		fold_path(rows, buf_span(&path), indent, width);
		buf_printf(
		    rows, "%*s", (int)(indent + listing->path_width), "");
	} else {
		buf_add_span(rows, buf_span(&path));
		paint_pad(rows, indent + listing->path_width);
	}
	buf_printf(rows, "%s\n", buf_cstr(&reason));
}

/* Print up to SHOWN_MAX findings, preferring secrets found by content. */
static void
print_some(struct console *console, size_t count)
{
	const struct hidden *hidden = &console->hidden;
	struct listing listing = listing_of(console);
	autobuf struct buf line = { 0 };
	size_t room[2] = { SHOWN_MAX, 0 }; /* by is_by_content() */

	for (size_t i = 0; i < hidden->count && room[false] > 0; i++)
		if (!hidden->paths[i].lifted &&
		    is_by_content(&hidden->paths[i])) {
			room[true]++;
			room[false]--;
		}
	for (size_t i = 0; i < hidden->count; i++) {
		size_t *left = &room[is_by_content(&hidden->paths[i])];

		if (hidden->paths[i].lifted || *left == 0)
			continue;
		--*left;
		lay_out(&listing, i, console->screen.window.columns);
		while (painted_take_line(&listing.rows, &line))
			screen_print(console, PRIORITY_NORMAL, &line, 8);
	}
	buf_free(&listing.rows);
	if (count > SHOWN_MAX)
		screen_say(console, STYLE_DIM,
		    "  ... and %zu more: type list to see them all.",
		    count - SHOWN_MAX);
}

void
console_findings(struct console *console, const struct prescan *prescan,
    const struct finding *findings, size_t count)
{
	struct hidden *hidden = &console->hidden;
	const bool listed = console->kind == CONSOLE_FULL && count > 0;
	autobuf struct buf line = { 0 };

	if (console->kind == CONSOLE_QUIET)
		return;
	console->progress.len = 0;
	paint(&line, STYLE_BOLD, "The agent can see ");
	paint_count(&line, STYLE_BOLD, prescan->files, "file");
	paint(&line, STYLE_BOLD, " (%s). ",
	    quota_format(QUOTA_TRANSFER, prescan->bytes).text);
	if (count == 0)
		paint(&line, STYLE_BOLD, "Nothing is hidden from it.");
	else {
		paint_count(&line, STYLE_BOLD, count, "path");
		paint(&line, STYLE_BOLD, " %s hidden from it%s",
		    count == 1 ? "is" : "are", listed ? ":" : ".");
	}
	screen_print(console, PRIORITY_NORMAL, &line, 2);

	for (size_t i = 0; i < hidden->count; i++)
		hidden->paths[i].lifted = true;
	if (listed) {
		for (size_t i = 0; i < count; i++)
			record(hidden, &findings[i]);
		print_some(console, count);
	}
	if (is_given(prescan->note))
		screen_say(console, STYLE_WARNING, "  ! %s", prescan->note);
	console_update(console);
}

void
console_confirm(struct console *console)
{
	autobuf struct buf line = { 0 };

	console->progress.len = 0;
	console->phase = PHASE_PRESCAN;
	input_claim(console);
	if (console->hidden.count > 0)
		screen_say(console, STYLE_DIM,
		    "To let the agent see one, type its number or allow PATH.");
	/* The line editor has it for a prompt. */
	if (!console->input.editing) {
		paint(&line, STYLE_QUESTION, "Proceed?");
		paint(&line, STYLE_PLAIN, " [Y/n]");
		screen_print(console, PRIORITY_NORMAL, &line, 0);
	}
	input_wake(console);
	console_update(console);
}

static bool
next_finding(void *source, struct buf *out, size_t width)
{
	struct listing *listing = source;

	while (listing->rows.len == 0 && listing->next < listing->hidden->count)
		if (!listing->hidden->paths[listing->next++].lifted)
			lay_out(listing, listing->next - 1, width);
	return painted_take_line(&listing->rows, out);
}

static void
rewind_listing(void *source)
{
	struct listing *listing = source;

	listing->next = listing->rows.len = 0;
}

static void
release_listing(void *source)
{
	struct listing *listing = source;

	buf_free(&listing->rows);
	free(listing);
}

void
hidden_list(struct console *console)
{
	struct listing *listing = xmalloc(sizeof(*listing));

	*listing = listing_of(console);
	pager_open(console,
	    (struct pages){
		listing, next_finding, rewind_listing, release_listing });
	if (!pager_is_open(console))
		screen_say(console, STYLE_PLAIN, "Nothing is hidden.");
}

const char *
hidden_by_number(struct console *console, uint64_t number)
{
	const struct hidden *hidden = &console->hidden;
	const struct hidden_path *found;

	if (number == 0 || number > hidden->count) {
		screen_say(console, STYLE_WARNING,
		    "No finding has that number: type list to see them.");
		return NULL;
	}
	found = &hidden->paths[number - 1];
	if (found->lifted)
		screen_say(console, STYLE_PLAIN, "%s is already allowed.",
		    found->path);
	else if (!reason_can_be_lifted(found->reason))
		screen_say(console, STYLE_WARNING, "%s cannot be allowed: %s.",
		    found->path, reason_text(found->reason));
	else
		return found->path;
	return NULL;
}

void
hidden_free(struct hidden *hidden)
{
	for (size_t i = 0; i < hidden->count; i++) {
		free(hidden->paths[i].path);
		free(hidden->paths[i].rule);
	}
	free(hidden->paths);
	strmap_free(&hidden->numbers);
}
