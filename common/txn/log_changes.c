#include "common/txn/log_changes.h"

#include <stdlib.h>
#include <string.h>

#include "common/audit/catalog.h"
#include "common/policy/path.h"

static bool
is_project_path(const char *path)
{
	return path_is_clean(path) && strcmp(path, ".") != 0;
}

/* A signature says who wrote a log, not that its paths are harmless. */
static bool
get_changes(const json_t *entry, struct changes *changes)
{
	changes_free(changes);
	if (!record_get_changes(entry, changes))
		return false;
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];

		if (!is_project_path(change->path) ||
		    (change->from != NULL && !is_project_path(change->from)))
			return false;
	}
	return true;
}

static bool
is_outcome(const json_t *entry)
{
	return json_object_get(entry, "changes") != NULL &&
	    (record_is(entry, "write") || record_is(entry, "undo") ||
		record_is(entry, "settle"));
}

static bool
add_outcome(struct log_changes *logged, const json_t *entry)
{
	struct changes applied = { 0 };
	const bool sound = get_changes(entry, &applied);

	for (size_t i = 0; sound && i < applied.count; i++) {
		net_changes_add(&logged->effect, &applied.items[i]);
		if (applied.items[i].from != NULL)
			changes_add(&logged->moves, &applied.items[i]);
	}
	changes_free(&applied);
	changes_free(&logged->pending);
	return sound;
}

bool
log_changes_visit(void *arg, const json_t *entry)
{
	struct log_changes *logged = arg;

	if (record_is(entry, "start")) {
		logged->project = record_get_string(entry, "project");
		logged->undoes = record_get_string(entry, "undoes");
		if (strcmp(record_get_word(entry, "transport"), "box") == 0)
			logged->box_draft = record_get_string(entry, "draft");
		logged->unrecorded =
		    writes_are_unrecorded(record_get_word(entry, "transport"),
			record_get_word(entry, "mode"));
		logged->malformed = logged->project == NULL;
	} else if (record_is(entry, "intent")) {
		logged->malformed = !get_changes(entry, &logged->pending);
	} else if (record_is(entry, "branch") &&
	    strcmp(record_get_word(entry, "status"), "ok") == 0) {
		strlist_add(&logged->branches, record_get_word(entry, "ref"));
	} else if (is_outcome(entry)) {
		logged->malformed = !add_outcome(logged, entry);
	}
	return !logged->malformed;
}

void
log_changes_free(struct log_changes *logged)
{
	free(logged->project);
	free(logged->undoes);
	strlist_free(&logged->branches);
	free(logged->box_draft);
	net_changes_free(&logged->effect);
	changes_free(&logged->moves);
	changes_free(&logged->pending);
	*logged = (struct log_changes){ 0 };
}
