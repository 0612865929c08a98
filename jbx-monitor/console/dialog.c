/*
 * Questions that have the keyboard to themselves. A dialog takes single keys or
 * a line, and gets nothing that arrived before its prompt was written.
 */
#include <sys/param.h>

#include <string.h>
#include <strings.h>

#include "jbx-monitor/console/internal.h"

bool
dialog_is_open(const struct console *console)
{
	return console->dialog.on_key != NULL ||
	    console->dialog.on_line != NULL;
}

void
dialog_close(struct console *console)
{
	if (!dialog_is_open(console))
		return;
	console->phase = console->dialog.interrupted;
	console->question.state = QUESTION_NONE;
	buf_free(&console->dialog.prompt);
	console->dialog = (struct dialog){ 0 };
	editor_clear(&console->input.editor);
}

void
dialog_open(struct console *console, struct dialog dialog)
{
	dialog_close(console);
	console->dialog = dialog;
	console->dialog.interrupted = console->phase;
	console->phase = PHASE_DIALOG;
	console->question.state = QUESTION_DUE;
	if (!console->input.editing)
		input_claim(console);
	input_wake(console);
}

void
dialog_ask_line(struct console *console, const char *question,
    line_handler on_line, void *arg)
{
	dialog_open(console, (struct dialog){ arg, .on_line = on_line });
	paint(&console->dialog.prompt, STYLE_BOLD, "%s ", question);
}

void
console_ask_line(struct console *console, const char *question,
    line_handler on_line, void *arg)
{
	dialog_ask_line(console, question, on_line, arg);
	console_update(console);
}

bool
line_is(const char *line, const char *word, bool or_initial)
{
	size_t len;

	line += strspn(line, " ");
	len = strcspn(line, " ");
	return line[len + strspn(line + len, " ")] == '\0' &&
	    (len == strlen(word) || (or_initial && len == 1)) &&
	    strncasecmp(line, word, len) == 0;
}

static void
enter_line(struct console *console)
{
	const struct dialog dialog = console->dialog;
	autofree char *typed = xstrdup(buf_cstr(&console->input.editor.line));
	autobuf struct buf echo = buf_move(&console->dialog.prompt);

	paint(&echo, STYLE_PLAIN, "%s", typed);
	screen_print(console, PRIORITY_ALWAYS, &echo, 2);
	dialog_close(console);
	dialog.on_line(dialog.arg, typed);
}

/* Is the pager in front of the dialog, with a prompt of its own? */
static bool
pager_has_keys(const struct console *console)
{
	return pager_is_open(console) &&
	    (console->pager.typing || console->dialog.on_line != NULL);
}

void
dialog_press(struct console *console, int32_t key)
{
	const struct dialog *dialog = &console->dialog;
	struct input *input = &console->input;

	if (pager_has_keys(console))
		pager_press(console, key);
	else if (key == CONTROL('D') && input->editor.line.len == 0) {
		input->at_end = true;
		input->chunk_at = input->chunk_len;
	} else if (dialog->on_key != NULL)
		dialog->on_key(dialog->arg, key);
	else if (key == KEY_ENTER)
		enter_line(console);
	else
		editor_press(&input->editor, key);
}

size_t
dialog_paint_prompt(
    const struct console *console, struct buf *out, size_t width)
{
	const struct dialog *dialog = &console->dialog;

	if (pager_has_keys(console))
		return pager_paint_prompt(console, out, width);
	if (dialog->on_key != NULL)
		return dialog->paint_prompt(dialog->arg, out, width);
	buf_add_span(out, buf_span(&dialog->prompt));
	paint_clip(out, width - width / 8);
	return editor_paint(&console->input.editor, out,
	    width - MIN(width, painted_width(buf_span(out))));
}
