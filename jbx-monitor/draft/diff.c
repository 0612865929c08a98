/* jailbox draft diff. */
#include <stdlib.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "jbx-monitor/draft/commands.h"

static const struct flag flags[] = {
	{ "stat", NULL, "a line for each change, and no patch" },
	{ NULL },
};

static bool
is_in_patch(const struct changeset *set, const struct item *item)
{
	return item->class == ITEM_READY || item->class == ITEM_RISKY ||
	    (strlist_has(&set->paths, item->change.path) &&
		item_has_contents(item));
}

static void
name_omission(const struct item *item, const char *why)
{
	fflush(stdout);
	log_warn("left out, as %s:", why);
	item_print(stderr, item);
}

/* Returns false if a change that could be applied is missing from the patch. */
static bool
print_patch(struct changeset *set)
{
	static const char *const reasons[ITEM_CLASS_COUNT] = {
		[ITEM_NEVER] = "it is never applied",
		[ITEM_CONFLICT] = "it is a conflict; name it to see it",
		[ITEM_IGNORED] = "it is ignored; name it to see it",
	};
	autobuf struct buf patch = { 0 };
	struct error error;
	bool whole = true;

	if (set->prefix[0] != '\0' && set->count > 0)
		log_warn(
		    "the paths start at the top of the repository, with %s, as `git apply` needs",
		    set->prefix);
	for (size_t i = 0; i < set->count; i++) {
		const struct item *item = set->items[i];

		if (!is_in_patch(set, item)) {
			name_omission(item, reasons[item->class]);
		} else if (!changeset_patch(set, item, &patch, &error)) {
			name_omission(item, error.text);
			whole = false;
		} else if (patch.len == 0) {
			name_omission(item, "a patch cannot express it");
		} else {
			print_data(buf_span(&patch));
		}
	}
	return whole;
}

int
draft_diff(int argc, char **argv)
{
	struct cli cli = {
		"usage: jailbox draft diff [--stat] [ID] [PATH...]\n\n"
		"Print what a draft changes, as a patch for `git apply`. Conflicts, ignored files\n"
		"and what is never applied are left out and named, unless a PATH names them.",
		flags, argc, argv
	};
	struct changeset_request request = { CHANGESET_SHOW };
	struct strlist paths = { 0 };
	struct changeset set;
	struct error error;
	bool ok, whole = true;

	if (draft_operands(&cli, &request, &paths)) {
		request.purpose = CHANGESET_COUNT;
		request.count_lines = true;
	}
	ok = changeset_open(&set, &request, &error) &&
	    changeset_read(&set, true, &error);
	if (ok && set.count == 0)
		log_warn("draft %s changes no file", set.draft.id);
	else if (ok && request.count_lines)
		changeset_print(stdout, &set);
	else if (ok)
		whole = print_patch(&set);
	if (ok && (set.count == 0 || !request.count_lines))
		commits_print(request.count_lines ? stdout : stderr,
		    &set.commits, COMMITS_WAITING);
	changeset_close(&set);
	strlist_free(&paths);
	return draft_exit(ok, whole, &error);
}
