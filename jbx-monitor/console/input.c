/* Standard input: from bytes to keys and lines, noting when each was typed. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jbx-monitor/console/internal.h"

/* A shell gives a running job the terminal without telling it. */
static const struct timeval foreground_check = { .tv_usec = 250000 };

static bool
is_listening(const struct console *console)
{
	return !console->input.ended &&
	    (console->phase == PHASE_PRESCAN ||
		console->phase == PHASE_SESSION ||
		console->phase == PHASE_DIALOG);
}

void
input_wake(struct console *console)
{
	static const struct timeval at_once = { 0 };

	if (is_listening(console))
		evtimer_add(console->input.later, &at_once);
}

void
console_hold_script(struct console *console, bool held)
{
	console->input.held = held && !console->input.terminal;
	input_wake(console);
}

void
input_claim(struct console *console)
{
	struct input *input = &console->input;

	input->editing = input->editable && !input->ended &&
	    !terminal_in_background(STDIN_FILENO) &&
	    terminal_raw(
		console->kind == CONSOLE_FULL && is_listening(console));
}

void
input_release(struct console *console)
{
	console->input.editing = false;
	terminal_restore();
}

uint64_t
input_horizon(const struct console *console)
{
	return console->input.received + terminal_unread();
}

static void
finish_line(struct console *console)
{
	struct input *input = &console->input;
	const bool overflowed = input->editor.overflowed;
	autobuf struct buf line = { 0 };

	buf_add_span(&line, buf_span(&input->editor.line));
	editor_clear(&input->editor);
	if (overflowed)
		screen_say(console, STYLE_WARNING,
		    "Ignored a line of more than %d bytes.", LIMIT_COMMAND);
	else if (strlen(buf_cstr(&line)) != line.len)
		screen_say(console, STYLE_WARNING,
		    "Ignored a line with a NUL byte: commands are UTF-8 text.");
	else
		dispatch_line(console, (char *)line.data,
		    input->line_start < input->answers_from);
}

/* Leave the command on the screen, as a terminal's own echo would. */
static void
echo_line(struct console *console)
{
	autobuf struct buf line = { 0 };

	paint(&line, STYLE_ACCENT,
	    console->phase == PHASE_PRESCAN ? "Proceed? " : "> ");
	paint_span(&line, STYLE_BOLD, buf_span(&console->input.editor.line));
	screen_print(console, PRIORITY_NORMAL, &line, 2);
}

/* ^C drops what is being typed or picked. With none of that, it interrupts. */
static void
interrupt(struct console *console)
{
	struct editor *editor = &console->input.editor;

	if (console->pager.typing) {
		editor_clear(&console->pager.editor);
		console->pager.typing = false;
	} else if (console->question.picks != NULL)
		split_close(console);
	else if (editor->line.len > 0)
		editor_clear(editor);
	else
		raise(SIGINT);
}

static void
take_key(struct console *console, int32_t key)
{
	struct input *input = &console->input;

	if (pager_is_open(console))
		pager_press(console, key);
	else if (key == KEY_ENTER) {
		echo_line(console);
		input->said_discarded = false;
		finish_line(console);
	} else if (key == CONTROL('D') && input->editor.line.len == 0) {
		input->at_end = true;
		input->chunk_at = input->chunk_len;
	} else if (key == CONTROL('Z'))
		screen_say(console, STYLE_PLAIN,
		    "A session cannot be suspended: type pause instead.");
	else if (key == '\t')
		complete_line(console);
	else if (key == CONTROL('L'))
		screen_erase_live(console);
	else
		editor_press(&input->editor, key);
}

static void
take_chunk(struct console *console)
{
	struct input *input = &console->input;

	while (input->chunk_at < input->chunk_len && is_listening(console) &&
	    !input->held) {
		const uint8_t byte = input->chunk[input->chunk_at];
		const uint64_t offset =
		    input->received - (input->chunk_len - input->chunk_at);

		if (input->editor.line.len == 0)
			input->line_start = offset;
		input->chunk_at++;
		if (input->editing)
			away_end(console);
		if (input->editing && byte == CONTROL('C')) {
			input->keys = (struct keys){ 0 };
			interrupt(console);
		} else if (dialog_is_open(console)) {
			const int32_t key = keys_take(&input->keys, byte);

			if (key != KEY_NONE && offset >= input->answers_from &&
			    console->question.state == QUESTION_SHOWN)
				dialog_press(console, key);
		} else if (input->editing)
			take_key(console, keys_take(&input->keys, byte));
		else if (byte == '\n')
			finish_line(console);
		else
			editor_insert(&input->editor, SPAN(&byte, 1));
	}
}

/* Returns false if it has to wait. Files never do, and epoll refuses them. */
static bool
read_chunk(struct console *console)
{
	struct input *input = &console->input;
	const bool background =
	    input->terminal && terminal_in_background(STDIN_FILENO);
	ssize_t n;

	if (background || !input->editing)
		input_claim(console);
	if (background) {
		evtimer_add(input->later, &foreground_check);
		return false;
	}
	n = stream_read(&input->stream, input->chunk, sizeof(input->chunk));
	if (n == -1 && (errno == EAGAIN || errno == EINTR)) {
		event_add(input->readable, NULL);
		return false;
	}
	input->chunk_at = 0;
	input->chunk_len = n > 0 ? (size_t)n : 0;
	input->received += input->chunk_len;
	input->at_end = n <= 0;
	return true;
}

static void
end_input(struct console *console)
{
	struct input *input = &console->input;

	/* A person who presses ^D at "Proceed?" has not said yes. */
	const bool declined =
	    input->terminal && console->phase == PHASE_PRESCAN;
	const struct command end = {
		.kind = declined ? CMD_ABORT : CMD_END_OF_INPUT, .text = ""
	};

	/* A script's last line may lack its newline; a hangup sends nothing. */
	if (input->editor.line.len > 0 && !input->terminal) {
		finish_line(console);
		return;
	}
	input->ended = true;
	if (input->editing && console->kind == CONSOLE_FULL &&
	    console_is_lost(console, false))
		console->handler(
		    console->arg, &(struct command){ CMD_HANG_UP, "" });
	split_close(console);
	picker_close(console);
	dialog_close(console);
	input_release(console);
	console->handler(console->arg, &end);
}

/* A question that nobody can see will never have an answer. */
static bool
is_unanswerable(const struct console *console)
{
	return console->screen.out.broken &&
	    console->question.state == QUESTION_QUEUED;
}

static void
on_input(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct console *console = arg;
	struct input *input = &console->input;
	bool more = true;

	if (!is_listening(console) || input->held)
		return;
	if (input->chunk_at == input->chunk_len) {
		if (input->at_end || is_unanswerable(console))
			end_input(console);
		else
			more = read_chunk(console);
	}
	take_chunk(console);
	if (more)
		input_wake(console);
	console_update(console);
}

void
input_open(struct console *console, struct event_base *base)
{
	struct input *input = &console->input;

	input->stream = stream_open(STDIN_FILENO, O_RDONLY);
	input->terminal = isatty(STDIN_FILENO);
	input->editable = input->terminal && console->screen.capable;
	input->readable = xcheck(
	    event_new(base, input->stream.fd, EV_READ, on_input, console));
	input->later = xcheck(evtimer_new(base, on_input, console));
}

void
input_close(struct console *console)
{
	event_free(console->input.readable);
	event_free(console->input.later);
	stream_close(&console->input.stream);
	editor_free(&console->input.editor);
	free(console->input.completing);
}
