/* Tab: completing a command, or a path from among those that it can take. */
#include <stdlib.h>
#include <string.h>

#include "common/text/utf8.h"
#include "jbx-monitor/console/command.h"
#include "jbx-monitor/console/internal.h"

#define CHOICES_SHOWN 12

/* What could follow the text that was typed. */
struct choices {
	struct strlist shown;
	size_t count;
	struct buf common; /* the start that they all share */
};

/* Add a name, cut after the first slash that is beyond what was typed. */
static void
offer(struct choices *choices, const char *name, size_t typed)
{
	const char *slash = strchr(name + typed, '/');
	const size_t len =
	    slash != NULL ? (size_t)(slash - name) + 1 : strlen(name);
	autofree char *choice = xstrndup(name, len);
	size_t same = 0;

	if (strlist_has(&choices->shown, choice))
		return;
	if (choices->count++ == 0)
		buf_add_str(&choices->common, choice);
	if (choices->count <= CHOICES_SHOWN)
		strlist_add(&choices->shown, choice);
	while (same < choices->common.len &&
	    choices->common.data[same] == (uint8_t)choice[same])
		same++;
	while (same > typed && continues_character((uint8_t)choice[same]))
		same--;
	choices->common.len = same;
}

static void
print_choices(struct console *console, struct choices *choices)
{
	autobuf struct buf line = { 0 };

	strlist_sort(&choices->shown);
	for (size_t i = 0; i < choices->shown.count; i++) {
		paint(&line, STYLE_DIM, "  - ");
		paint_tail(&line, STYLE_PLAIN, choices->shown.items[i],
		    console->screen.window.columns * 7 / 8);
		screen_print(console, PRIORITY_NORMAL, &line, 4);
	}
	if (choices->count > CHOICES_SHOWN)
		screen_say(console, STYLE_DIM, "  ... and more");
}

/* Extend `typed`, which ends the line, as far as `names` agree. */
static void
extend(struct console *console, const char *typed, const struct strlist *names,
    bool is_path)
{
	struct editor *editor = &console->input.editor;
	const size_t len = strlen(typed);
	struct choices choices = { 0 };

	for (size_t i = 0; i < names->count; i++)
		if (strncmp(names->items[i], typed, len) == 0)
			offer(&choices, names->items[i], len);
	if (choices.count > 1 && choices.common.len == len)
		print_choices(console, &choices);
	else if (is_path && choices.count == 1 &&
	    path_needs_quotes(buf_cstr(&choices.common))) {
		autofree char *quoted =
		    xasprintf("\"%s\"", buf_cstr(&choices.common));

		editor->cursor = editor->line.len =
		    order_path_start(buf_cstr(&editor->line), NULL);
		editor_insert(editor, span_of(quoted));
	} else if (choices.count > 0)
		editor_insert(editor, span_of(buf_cstr(&choices.common) + len));
	strlist_free(&choices.shown);
	buf_free(&choices.common);
}

/* The part of a line's path that names are matched against. */
static const char *
typed_path(const char *line)
{
	const char *path = line + order_path_start(line, NULL);

	return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

void
console_complete(struct console *console, const struct strlist *paths)
{
	struct input *input = &console->input;
	autofree char *line = input->completing;

	input->completing = NULL;
	if (line != NULL && input->editor.cursor == input->editor.line.len &&
	    strcmp(line, buf_cstr(&input->editor.line)) == 0)
		extend(console, typed_path(line), paths, true);
	console_update(console);
}

void
complete_line(struct console *console)
{
	struct input *input = &console->input;
	autofree char *line = xstrdup(buf_cstr(&input->editor.line));
	struct command command = { CMD_COMPLETE, typed_path(line) };
	struct strlist names = { 0 };

	if (input->editor.cursor < input->editor.line.len)
		return;
	if (order_path_start(line, &command.completes) == 0) {
		order_names(&names,
		    console->phase == PHASE_PRESCAN ?
			CONTEXT_PRESCAN :
			CONTEXT_SESSION | CONTEXT_WRITE);
		extend(console, line, &names, false);
	} else if (command.completes == CMD_ALLOW ||
	    command.completes == CMD_ALWAYS_ALLOW) {
		hidden_paths(&console->hidden, &names);
		extend(console, command.text, &names, true);
	} else {
		free(input->completing);
		input->completing = xstrdup(line);
		console->handler(console->arg, &command);
	}
	strlist_free(&names);
}
