#include "jbx-monitor/console/command.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/limits.h"
#include "common/text/utf8.h"
#include "jbx-monitor/console/paint.h"

#define BLANKS " \t\r"

/* What a paste brings along at the ends of a path. */
static const char *const spaces[] = { " ", "\t", "\r", "\u00a0", "\u200b",
	"\u202f", "\ufeff", NULL };
static const char *const quotes[][2] = { { "'", "'" }, { "\"", "\"" },
	{ "`", "`" }, { "\u2018", "\u2019" }, { "\u201c", "\u201d" } };

/* What may stand between a rejection and its reason. */
static const char *const separators[] = { ",", ":", ";", ".", "!", "-",
	"\u2013", "\u2014", NULL };

enum operand {
	OPERAND_NONE,
	OPERAND_PATH,
	OPERAND_ANY_PATH, /* or none, for the whole project */
	OPERAND_REASON,
	OPERAND_LIMIT
};

/*
 * A name may have two rows: the first with no operand, the second with one. Of
 * two names that start a line, the longer counts.
 */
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
	{ { "reject all" }, CONTEXT_WRITE, OPERAND_REASON,
	    ACTION_ANSWER, CMD_REJECT_ALL,
	    "reject all[: REASON]", "reject it and all that are queued" },
	{ { "s", "split" }, CONTEXT_WRITE, OPERAND_NONE,
	    ACTION_SPLIT, CMD_COUNT,
	    "s", "split it, and take or leave each hunk" },
	{ { "skip" }, CONTEXT_WRITE, OPERAND_NONE, ACTION_ANSWER, CMD_SKIP,
	    "skip", "go on to the next, and come back to it" },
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
	{ { "diff" }, CONTEXT_SESSION, OPERAND_ANY_PATH,
	    ACTION_COMMAND, CMD_DIFF,
	    "diff [PATH]", "show the net change so far" },
	{ { "diff --stat" }, CONTEXT_SESSION, OPERAND_ANY_PATH,
	    ACTION_COMMAND, CMD_DIFF_STAT,
	    "diff --stat [PATH]", "only count its lines" },
	{ { "undo" }, CONTEXT_SESSION, OPERAND_ANY_PATH,
	    ACTION_COMMAND, CMD_UNDO,
	    "undo [PATH]", "take back the last write, or the last to PATH" },
	{ { "revoke" }, CONTEXT_SESSION, OPERAND_ANY_PATH,
	    ACTION_COMMAND, CMD_REVOKE,
	    "revoke [PATH]", "end the approvals by path" },
	{ { "list" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_LIST, CMD_COUNT,
	    "list", "list all that is hidden" },
	{ { "allow" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_PATH,
	    ACTION_COMMAND, CMD_ALLOW,
	    "allow PATH", "let the agent see a hidden path" },
	{ { "always allow" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_PATH,
	    ACTION_COMMAND, CMD_ALWAYS_ALLOW,
	    "always allow PATH", "remember a false alarm, until the file changes" },
	{ { "always" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_NONE,
	    ACTION_COMMAND, CMD_LIST_ALLOWED,
	    "always", "list those false alarms" },
	{ { "forget" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_PATH,
	    ACTION_COMMAND, CMD_FORGET,
	    "forget PATH", "forget one of them" },
	{ { "hide" }, CONTEXT_PRESCAN | CONTEXT_SESSION, OPERAND_PATH,
	    ACTION_COMMAND, CMD_HIDE,
	    "hide PATH", "hide a path for the rest of the session" },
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

/* The length of the first of `words` that starts `text`, or 0. */
static size_t
starts_with(const char *text, const char *const *words)
{
	for (; *words != NULL; words++)
		if (strncmp(text, *words, strlen(*words)) == 0)
			return strlen(*words);
	return 0;
}

static bool
ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) &&
	    strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Does the line start with this name of the verb, as a word of its own? */
static bool
is_named(const char *line, const struct verb *verb, const char *name)
{
	const char *rest;

	if (name == NULL || strncasecmp(line, name, strlen(name)) != 0)
		return false;
	rest = line + strlen(name);

	/* In "reject all of it", the reason is "all of it". */
	if (verb->kind == CMD_REJECT_ALL)
		rest += strspn(rest, BLANKS);
	else if (starts_with(rest, spaces) > 0)
		return *name != '\0';

	/* Punctuation may follow a no, but never a yes. */
	return *rest == '\0' ||
	    (verb->operand == OPERAND_REASON &&
		starts_with(rest, separators) > 0);
}

/* The verb that starts the line, or NULL, and the length of its name. */
static const struct verb *
find_verb(const char *line, unsigned int contexts, size_t *len)
{
	const struct verb *found = NULL;

	for (const struct verb *verb = verbs; verb < verbs + nitems(verbs);
	     verb++)
		for (size_t i = 0; i < nitems(verb->names); i++) {
			const char *name = verb->names[i];

			if ((verb->contexts & contexts) == 0 ||
			    !is_named(line, verb, name))
				continue;
			if (found == NULL || strlen(name) > *len ||
			    (strlen(name) == *len && line[*len] != '\0')) {
				found = verb;
				*len = strlen(name);
			}
		}
	return found;
}

/* A path is the rest of the line, so quotes are allowed but never needed. */
static const char *
unquote(char *text)
{
	for (size_t len; (len = starts_with(text, spaces)) > 0;)
		text += len;
	for (size_t i = 0; spaces[i] != NULL;)
		if (ends_with(text, spaces[i])) {
			text[strlen(text) - strlen(spaces[i])] = '\0';
			i = 0;
		} else
			i++;
	for (size_t i = 0; i < nitems(quotes); i++) {
		const size_t len = strlen(quotes[i][0]);

		if (strncmp(text, quotes[i][0], len) == 0 &&
		    ends_with(text + len, quotes[i][1])) {
			text[strlen(text) - len] = '\0';
			return text + len;
		}
	}
	return text;
}

bool
path_needs_quotes(const char *path)
{
	autofree char *copy = xstrdup(path);

	return strcmp(unquote(copy), path) != 0 || strncmp(path, "--", 2) == 0;
}

/* Drop the punctuation of "no, why" and "no - why", not of "no .env is mine".
 */
static char *
skip_separator(char *text)
{
	char *start = text + strspn(text, BLANKS), *end = start;

	for (size_t len; (len = starts_with(end, separators)) > 0;)
		end += len;
	return trim(
	    start == text || strchr(BLANKS, *end) != NULL ? end : start);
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
	if (verb->operand != OPERAND_REASON)
		text = trim(text);
	switch (verb->operand) {
	case OPERAND_ANY_PATH:
		command->text = unquote(text);
		return true;
	case OPERAND_PATH:
		command->text = unquote(text);
		return *command->text != '\0' ||
		    fail(error, "Usage: %s", verb->usage);
	case OPERAND_REASON:
		command->text = shorten(skip_separator(text));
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
	size_t len = 0;

	*order = (struct order){ .command.text = "" };
	line += strlen(line) - without_bom(span_of(line)).len;
	name = trim(line);
	if ((verb = find_verb(name, contexts, &len)) != NULL) {
		autofree char *typed = xstrndup(name, len);

		order->action = verb->action;
		order->command.kind = verb->kind;
		return parse_operand(
		    &order->command, verb, typed, name + len, error);
	}
	rest = split(name);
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

size_t
order_path_start(const char *line, enum command_kind *kind)
{
	size_t len = 0;
	const struct verb *verb =
	    find_verb(line, CONTEXT_SESSION | CONTEXT_WRITE, &len);

	if (verb == NULL || line[len] != ' ' ||
	    (verb->operand != OPERAND_PATH &&
		verb->operand != OPERAND_ANY_PATH) ||
	    (verb->kind == CMD_DIFF && line[len + 1] == '-'))
		return 0;
	if (kind != NULL)
		*kind = verb->kind;
	return len + strspn(line + len, " ");
}

void
order_names(struct strlist *names, unsigned int contexts)
{
	for (const struct verb *verb = verbs; verb < verbs + nitems(verbs);
	     verb++) {
		autofree char *name = NULL;

		/* Answers of one letter need no help. */
		if ((verb->contexts & contexts) == 0 ||
		    verb->names[0] == NULL || strlen(verb->names[0]) == 1 ||
		    verb->kind == CMD_OVERRIDE)
			continue;
		name = xasprintf("%s%s", verb->names[0],
		    verb->operand == OPERAND_NONE ||
			    verb->operand == OPERAND_REASON ?
			"" :
			" ");
		strlist_add(names, name);
	}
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
