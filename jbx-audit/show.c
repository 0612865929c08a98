/* jbx-audit show. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/policy/path.h"
#include "jbx-audit/commands.h"
#include "jbx-audit/describe.h"
#include "jbx-audit/input.h"

enum {
	FLAG_BLOCKED,
	FLAG_BOX,
	FLAG_JSON,
	FLAG_KEY,
	FLAG_PATH
};

static const struct flag flags[] = {
	[FLAG_BLOCKED] = { "blocked", NULL,
	    "only the operations that were refused" },
	[FLAG_BOX] = { "box", "ID",
	    "the log of this box, from the export of an applied draft" },
	[FLAG_JSON] = { "json", NULL,
	    "every member, as one JSON object a line" },
	[FLAG_KEY] = KEY_FLAG,
	[FLAG_PATH] = { "path", "PATH",
	    "only entries about PATH or what is under it" },
	{ NULL },
};

struct view {
	bool blocked;
	bool json;
	struct strlist paths;
	char date[sizeof("1970-01-01")]; /* of the last entry shown */
};

static void
add_path(struct view *view, const char *path)
{
	autofree char *clean = NULL;

	/* A path outside the project is logged as the agent wrote it. */
	strlist_add(&view->paths,
	    path_clean(path, NULL, &clean) == ST_OK ? clean : path);
}

/* Is an entry, or one of its changes, about a wanted path? */
static bool
concerns(const struct view *view, const json_t *object)
{
	static const char *const members[] = { "path", "requestedPath",
		"destination", "from" };

	for (size_t i = 0; i < nitems(members); i++) {
		autofree char *path = record_get_string(object, members[i]);

		for (size_t j = 0; path != NULL && j < view->paths.count; j++)
			if (path_within(path, view->paths.items[j]))
				return true;
	}
	return false;
}

static bool
is_wanted(const struct view *view, const json_t *entry)
{
	const json_t *changes = json_object_get(entry, "changes");

	if (view->blocked && !json_is_true(json_object_get(entry, "blocked")))
		return false;
	if (view->paths.count == 0 || concerns(view, entry))
		return true;
	for (size_t i = 0; i < json_array_size(changes); i++)
		if (concerns(view, json_array_get(changes, i)))
			return true;
	return false;
}

static bool
show_entry(void *arg, const json_t *entry)
{
	const char *time = record_get_word(entry, "timestamp");
	autobuf struct buf text = { 0 };
	struct view *view = arg;

	if (!is_wanted(view, entry))
		return true;
	if (view->json) {
		describe_json(&text, entry);
	} else {
		if (strncmp(view->date, time, sizeof(view->date) - 1) != 0) {
			memcpy(view->date, time, sizeof(view->date) - 1);
			buf_printf(&text, "%s (UTC)\n", view->date);
		}
		describe_entry(&text, entry);
	}
	return fwrite(text.data, 1, text.len, stdout) == text.len;
}

int
audit_show(int argc, char **argv)
{
	struct cli cli = { "usage: jbx-audit show [flags] [SESSION|FILE]\n\n"
			   "Show a log's entries, each once it is verified.",
		flags, argc, argv };
	struct view view = { 0 };
	autoverifier struct verifier verifier = { .visit = show_entry,
		.arg = &view };
	struct input input = { 0 };
	const char *box = NULL;
	enum verdict verdict;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == FLAG_BLOCKED)
			view.blocked = true;
		else if (flag == FLAG_BOX)
			box = cli.value;
		else if (flag == FLAG_JSON)
			view.json = true;
		else if (flag == FLAG_KEY)
			input_set_key(&input, cli.value);
		else if (flag == FLAG_PATH)
			add_path(&view, cli.value);
		else
			input_add(&input, cli.value);
	}
	input_confine(&input, NEED_LOG);
	if (box != NULL) {
		free(input.log.name);
		if ((input.log = input_box_log(&input, box)).name == NULL)
			fatal_usage(
			    "that is no export with a log of box %s; verify lists its boxes",
			    box);
		snprintf(input.session, sizeof(input.session), "%s", box);
	}
	verdict = input_read(&input, &verifier);
	strlist_free(&view.paths);
	return verifier.failed ? (int)verdict : EXIT_SUCCESS;
}
