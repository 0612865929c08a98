#include "jbx-monitor/console/command.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/limits.h"
#include "common/text/utf8.h"
#include "jbx-monitor/console/paint.h"

#define BLANKS " \t\r"

enum operand {
	OPERAND_NONE,
	OPERAND_PATH,
	OPERAND_REASON,
	OPERAND_LIMIT
};

/* A name may have two rows: the first with no operand, the second with one. */
static const struct verb {
	const char *names[4];
	unsigned int contexts;
	enum operand operand;
	enum action action;
	enum command_kind kind;
	const char *usage;
	const char *help;
} verbs[] = {
	/* clang-format off */
	{ { "y", "yes", "" }, CONTEXT_PRESCAN, OPERAND_NONE,
	    ACTION_COMMAND, CMD_PROCEED,
	    "y, Enter", "start the session" },
	{ { "n", "no", "abort" }, CONTEXT_PRESCAN, OPERAND_REASON,
	    ACTION_COMMAND, CMD_ABORT,
	    "n, abort", "leave without starting it" },
	{ { NULL }, CONTEXT_PRESCAN, OPERAND_NONE, ACTION_LIFT, CMD_ALLOW,
	    "NUMBER", "let the agent see the finding of that number" },

	{ { "a", "y", "approve", "yes" }, CONTEXT_WRITE, OPERAND_NONE,
	    ACTION_ANSWER, CMD_APPROVE,
	    "a, y", "approve it" },
	{ { "a", "approve" }, CONTEXT_WRITE, OPERAND_PATH,
	    ACTION_ANSWER, CMD_APPROVE_UNDER,
	    "a PATH", "approve it, and all under PATH for this session" },
	{ { "r", "n", "reject", "no" }, CONTEXT_WRITE, OPERAND_REASON,
	    ACTION_ANSWER, CMD_REJECT,
	    "r, n [REASON]", "reject it; the agent is told the reason" },
	{ { "v", "view" }, CONTEXT_WRITE, OPERAND_NONE, ACTION_VIEW, CMD_COUNT,
	    "v", "view the whole diff" },
	{ { "override" }, CONTEXT_WRITE, OPERAND_NONE,
	    ACTION_ANSWER, CMD_OVERRIDE,
	    "override", "approve it although the guard blocked it" },

	{ { "accept" }, CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_COMMAND, CMD_ACCEPT,
	    "accept", "end the session and sign its attestation" },
	{ { "abort" }, CONTEXT_SESSION, OPERAND_NONE, ACTION_COMMAND, CMD_ABORT,
	    "abort", "end the session with no attestation" },
	{ { "pause" }, CONTEXT_SESSION, OPERAND_NONE, ACTION_COMMAND, CMD_PAUSE,
	    "pause", "refuse the agent's calls for now" },
	{ { "resume" }, CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_COMMAND, CMD_RESUME,
	    "resume", "take them again" },
	{ { "status" }, CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_COMMAND, CMD_STATUS,
	    "status", "show the counts against the limits" },
	{ { "queue" }, CONTEXT_SESSION, OPERAND_NONE, ACTION_QUEUE, CMD_COUNT,
	    "queue", "list the writes that wait" },
	{ { "diff" }, CONTEXT_SESSION, OPERAND_NONE, ACTION_COMMAND, CMD_DIFF,
	    "diff", "show the net change so far" },
	{ { "undo" }, CONTEXT_SESSION, OPERAND_NONE, ACTION_COMMAND, CMD_UNDO,
	    "undo", "take back the last write" },
	{ { "list" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_LIST, CMD_COUNT,
	    "list", "list all that the pre-scan hid" },
	{ { "allow" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_PATH,
	    ACTION_COMMAND, CMD_ALLOW,
	    "allow PATH", "let the agent see a hidden path" },
	{ { "extend" }, CONTEXT_SESSION, OPERAND_LIMIT,
	    ACTION_COMMAND, CMD_EXTEND,
	    "extend LIMIT AMOUNT", "add to reads, writes, transfer or duration" },
	{ { "report" }, CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_COMMAND, CMD_REPORT,
	    "report", "tell SovGuard that its last alarm was false" },
	{ { "help", "?", "h" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_HELP, CMD_COUNT,
	    "help", "show this list" },
	/* clang-format on */
};

static char *
trim(char *text)
{
	size_t len;

	text += strspn(text, BLANKS);
	len = strlen(text);
	while (len > 0 && strchr(BLANKS, text[len - 1]) != NULL)
		text[--len] = '\0';
	return text;
}

/* End the first word of `text`, and return what follows it. */
static char *
split(char *text)
{
	char *rest = text + strcspn(text, BLANKS);

	if (*rest != '\0')
		*rest++ = '\0';
	return trim(rest);
}

static bool
has_name(const struct verb *verb, const char *name)
{
	for (size_t i = 0; i < nitems(verb->names); i++)
		if (verb->names[i] != NULL &&
		    strcasecmp(verb->names[i], name) == 0)
			return true;
	return false;
}

static const struct verb *
find_verb(const char *name, bool operand, unsigned int contexts)
{
	const struct verb *found = NULL;

	for (size_t i = 0; i < nitems(verbs); i++)
		if ((verbs[i].contexts & contexts) != 0 &&
		    has_name(&verbs[i], name) && (found == NULL || operand))
			found = &verbs[i];
	return found;
}

/* A path is the rest of the line, so quotes are allowed but never needed. */
static const char *
unquote(char *text)
{
	const size_t len = strlen(text);

	if (len < 2 || strchr("'\"", text[0]) == NULL ||
	    text[len - 1] != text[0])
		return text;
	text[len - 1] = '\0';
	return text + 1;
}

/* A reason that is too long is cut: the rejection must still go through. */
static const char *
shorten(char *reason)
{
	size_t len = strnlen(reason, LIMIT_NOTE - 1);

	while (len > 0 && continues_character((uint8_t)reason[len]))
		len--;
	reason[len] = '\0';
	return reason;
}

static bool
parse_limit(struct command *command, char *text, struct error *error)
{
	const char *amount = split(text);

	for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
		if (strcasecmp(text, quota_name(quota)) == 0 &&
		    *amount != '\0') {
			command->quota = quota;
			return quota_parse(
			    quota, amount, &command->amount, error);
		}
	return fail(error,
	    "Usage: extend reads|writes|transfer|duration AMOUNT, "
	    "as in \"extend duration 30m\".");
}

static bool
parse_operand(struct command *command, const struct verb *verb,
    const char *name, char *text, struct error *error)
{
	switch (verb->operand) {
	case OPERAND_PATH:
		command->text = unquote(text);
		return *command->text != '\0' ||
		    fail(error, "Usage: %s", verb->usage);
	case OPERAND_REASON:
		command->text = shorten(text);
		return true;
	case OPERAND_LIMIT:
		return parse_limit(command, text, error);
	default:
		return *text == '\0' ||
		    fail(error,
			"\"%s\" takes nothing after it, so nothing was done.",
			name);
	}
}

bool
order_parse(
    struct order *order, char *line, unsigned int contexts, struct error *error)
{
	const bool prescan = (contexts & CONTEXT_PRESCAN) != 0;
	const struct verb *verb;
	char *name, *rest;

	*order = (struct order){ .command.text = "" };
	line += strlen(line) - without_bom(span_of(line)).len;
	name = trim(line);
	rest = split(name);
	if ((verb = find_verb(name, *rest != '\0', contexts)) != NULL) {
		order->action = verb->action;
		order->command.kind = verb->kind;
		return parse_operand(&order->command, verb, name, rest, error);
	}
	if (*name == '\0')
		return true;
	if (prescan && name[strspn(name, "0123456789")] == '\0') {
		order->action = ACTION_LIFT;
		order->command.amount = strtoull(name, NULL, 10);
		return *rest == '\0' ||
		    fail(error, "Give one number on each line.");
	}
	if (prescan)
		return fail(error,
		    "\"%.40s\" is no answer here: type y, n or help.", name);
	return fail(
	    error, "Unknown command \"%.40s\": type help for the list.", name);
}

void
order_help(struct buf *out, enum context context)
{
	for (size_t i = 0; i < nitems(verbs); i++) {
		if ((verbs[i].contexts & context) == 0)
			continue;
		paint(
		    out, STYLE_BOLD, "  %-*s", HELP_COLUMN - 2, verbs[i].usage);
		paint(out, STYLE_PLAIN, "%s", verbs[i].help);
		buf_add_str(out, "\n");
	}
}
