/* What a typed line leads to, and which answers count. */

#include "jbx-monitor/console/command.h"
#include "jbx-monitor/console/internal.h"

static void
print_help(struct console *console, const char *title, enum context context)
{
	autobuf struct buf table = { 0 }, line = { 0 };

	screen_say(console, STYLE_ACCENT, "%s", title);
	order_help(&table, context);
	while (painted_take_line(&table, &line))
		screen_print(console, PRIORITY_NORMAL, &line, HELP_COLUMN);
}

static void
help(struct console *console)
{
	/* A screen may not hold both lists, so the one that applies is last. */
	const bool commands_last =
	    console->input.editing && !question_is_open(console);

	if (console->phase == PHASE_PRESCAN) {
		print_help(console, "Answers:", CONTEXT_PRESCAN);
		return;
	}

	if (!commands_last)
		print_help(console, "Commands:", CONTEXT_SESSION);
	print_help(console, "While a write waits:", CONTEXT_WRITE);
	if (commands_last)
		print_help(console, "Commands:", CONTEXT_SESSION);
}

static void
discard(struct console *console)
{
	/* Say so once for a run of answers, such as yes(1) sends. */
	if (console->input.said_discarded)
		return;
	console->input.said_discarded = true;
	screen_say(console, STYLE_WARNING, "Answer discarded: %s.",
	    console->question.state == QUESTION_NONE ?
		"no write is waiting" :
		"it was typed before the prompt appeared");
}

static void
answer(struct console *console, const struct order *order, bool early)
{
	const struct command *command = &order->command;
	const bool approves =
	    command->kind == CMD_APPROVE || command->kind == CMD_APPROVE_UNDER;

	if (early || console->question.state != QUESTION_SHOWN)
		discard(console);
	else if (order->action == ACTION_SPLIT)
		split_open(console);
	else if (approves && question_is_blocked(console))
		screen_say(console, STYLE_WARNING,
		    "The guard blocked this write. Type override to apply it "
		    "all the same, or r to reject it.");
	else if (command->kind == CMD_OVERRIDE && !question_is_blocked(console))
		screen_say(console, STYLE_WARNING,
		    "This write is not blocked: type a to approve it.");
	else {
		/* Input read with this answer must not answer the next one. */
		console->input.answers_from = console->input.received;
		console->handler(console->arg, command);
	}
}

static void
lift(struct console *console, uint64_t number)
{
	const char *path = hidden_by_number(console, number);
	const struct command allow = { .kind = CMD_ALLOW, .text = path };

	if (path != NULL)
		console->handler(console->arg, &allow);
}

static void
carry_out(struct console *console, const struct order *order, bool early)
{
	switch (order->action) {
	case ACTION_NONE:
		break;
	case ACTION_COMMAND:
		/* Later input is left unread until the session is ready. */
		if (order->command.kind == CMD_PROCEED) {
			console->phase = PHASE_STARTING;
			input_claim(console);
		}
		console->handler(console->arg, &order->command);
		break;
	case ACTION_ANSWER:
	case ACTION_SPLIT:
		answer(console, order, early);
		break;
	case ACTION_HELP:
		help(console);
		break;
	case ACTION_LIFT:
		lift(console, order->command.amount);
		break;
	case ACTION_LIST:
		hidden_list(console);
		break;
	case ACTION_QUEUE:
		question_list(console);
		break;
	case ACTION_VIEW:
		question_view(console);
		break;
	}
}

void
dispatch_line(struct console *console, char *line, bool early)
{
	const unsigned int contexts = console->phase == PHASE_PRESCAN ?
	    CONTEXT_PRESCAN :
	    CONTEXT_SESSION | CONTEXT_WRITE;
	autofree char *typed = xstrdup(line);
	struct error error;
	struct order order;
	const bool valid = order_parse(&order, line, contexts, &error);

	/* Answers stay out of the history, so that no slip repeats one. */
	if (*typed != '\0' && order.action != ACTION_ANSWER)
		editor_remember(&console->input.editor, typed);
	if (valid)
		carry_out(console, &order, early);
	else
		screen_say(console, STYLE_WARNING, "%s", error.text);
	console_update(console);
}
