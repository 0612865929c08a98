#include "jbx-monitor/session/completion.h"

#include "common/policy/path.h"
#include "jbx-monitor/session/session.h"

/* Have the directory of a half-typed path listed, one listing at a time. */
static void
list_directory(struct session *s, const char *typed)
{
	const char *slash = strrchr(typed, '/');
	autofree char *directory = slash != NULL ?
	    xstrndup(typed, (size_t)(slash - typed)) :
	    xstrdup(".");
	const struct op *op;

	TAILQ_FOREACH (op, &s->ops, link)
		if (op->origin == ORIGIN_TAB)
			return;
	if (path_is_clean(directory))
		op_set_stage(
		    op_new(s, ORIGIN_TAB, TOOL_LIST_DIRECTORY, directory),
		    STAGE_ADMITTED);
}

void
completion_listed(struct session *s, const struct op *op)
{
	struct cursor in = cursor_over(op->result.entries);
	struct strlist paths = { 0 };

	/* A part of a directory could make a name seem to be the only one. */
	while (!op->result.truncated && cursor_more(&in)) {
		const struct entry entry = entry_get(&in);
		autofree char *path = xasprintf(
		    "%s%s", entry.path, entry.type == FT_DIRECTORY ? "/" : "");

		strlist_add(&paths, path);
	}
	console_complete(s->console, &paths);
	strlist_free(&paths);
}

static void
offer_changed(struct session *s)
{
	const struct changes *changed = &s->history.effect.paths;
	struct strlist paths = { 0 };

	for (size_t i = 0; i < changed->count; i++) {
		const struct change *change = &changed->items[i];
		autofree char *path = xasprintf("%s%s", change->path,
		    change->after.type == FT_DIRECTORY ? "/" : "");

		strlist_add(&paths, path);
	}
	console_complete(s->console, &paths);
	strlist_free(&paths);
}

void
completion_begin(struct session *s, const struct command *command)
{
	switch (command->completes) {
	case CMD_REVOKE:
		console_complete(s->console, &s->grants);
		break;
	case CMD_FORGET:
		console_complete(s->console, &s->prescan.scan.allowed.paths);
		break;
	case CMD_UNDO:
	case CMD_DIFF:
	case CMD_DIFF_STAT:
		offer_changed(s);
		break;
	default:
		list_directory(s, command->text);
	}
}
