#include "jbx-monitor/undo/target.h"

#include <sys/stat.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/audit/catalog.h"
#include "common/audit/logfile.h"
#include "common/policy/path.h"

struct request {
	const struct state *state;
	const char *cwd; /* "" if it is gone */
	char *const *paths;
	size_t count;
	const char *session; /* NULL if it was not named */
	const char *project; /* NULL if it is where the log says */
};

static bool
any_within(const struct changes *changes, const char *dir)
{
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];

		if (path_within(change->path, dir) ||
		    (change->from != NULL && path_within(change->from, dir)))
			return true;
	}
	return false;
}

static bool
touched(const struct log_changes *logged, const char *path)
{
	return strmap_get(&logged->effect.index, span_of(path), NULL) ||
	    any_within(&logged->effect.paths, path) ||
	    any_within(&logged->pending, path);
}

char *
within_project(const char *path, const char *project)
{
	char *clean = NULL;

	if (path_clean(path, project, &clean) == ST_OK || path[0] != '/')
		return clean;
	for (const char *rest = path; *rest != '\0' && clean == NULL;) {
		autofree char *head = NULL;
		autofree char *real = NULL;
		autofree char *whole = NULL;

		rest = strchrnul(rest + 1, '/');
		head = xstrndup(path, (size_t)(rest - path));
		if ((real = realpath(head, NULL)) == NULL)
			break;
		whole = xasprintf("%s%s", real, rest);
		if (path_clean(whole, project, &clean) != ST_OK)
			clean = NULL;
	}
	return clean;
}

/*
 * The path in the project that the buyer means, or NULL. A name that exists
 * here is not taken for its namesake in a project that they did not point to.
 */
static char *
interpret(const struct log_changes *logged, const struct request *request,
    const char *operand)
{
	autofree char *joined = xasprintf("%s/%s", request->cwd, operand);
	char *clean = within_project(
	    operand[0] == '/' ? operand : joined, logged->project);
	struct stat st;

	if (operand[0] == '/' || (clean != NULL && touched(logged, clean)) ||
	    ((clean != NULL || request->session == NULL) &&
		lstat(joined, &st) == 0))
		return clean;
	free(clean);
	return path_clean(operand, NULL, &clean) == ST_OK ? clean : NULL;
}

/* Fill in the target's paths. Returns an operand that it did not change. */
static const char *
take_paths(struct target *target, const struct request *request)
{
	for (size_t i = 0; i < request->count; i++) {
		autofree char *path =
		    interpret(&target->logged, request, request->paths[i]);

		if (path == NULL || !touched(&target->logged, path))
			return request->paths[i];
		strlist_add(&target->paths, path);
	}
	return NULL;
}

/* Only what is read under the lock is sure to be all of the log. */
static bool
load(struct target *target, const struct state *state, const char *id,
    struct error *error)
{
	if (!session_dir_open(&target->dir, state, id, error))
		return false;
	target->live = !session_dir_lock(&target->dir);
	target->logged.effect.keep_others = true;
	if (!logfile_replay(
		state, &target->dir, log_changes_visit, &target->logged, error))
		return false;
	return !target->logged.malformed ||
	    fail(error, "the log in %s has a malformed project or changes",
		target->dir.path);
}

static bool
unrecorded(const char *box, const char *project, const char *earlier,
    struct error *error)
{
	return fail(error,
	    "box %s could write to %s, and its writes were not recorded, so they cannot be undone%s%s",
	    box, project,
	    earlier != NULL ? "; to undo the session before it: jailbox undo " :
			      "",
	    earlier != NULL ? earlier : "");
}

/* The latest session that changed all that is asked for. */
static bool
open_latest(
    struct target *target, const struct request *request, struct error *error)
{
	const bool absolute = request->count > 0 && request->paths[0][0] == '/';
	autocatalog struct catalog catalog = { 0 };
	const struct catalog_entry *entry, *box = NULL;
	struct error why;

	if (!catalog_open(&catalog, request->state,
		absolute ? request->paths[0] : request->cwd, error))
		return false;
	while ((entry = catalog_next(&catalog)) != NULL) {
		if (box == NULL &&
		    writes_are_unrecorded(entry->transport, entry->mode))
			box = entry;
		if (!catalog_has_file(&catalog, entry, CONTENTS_NAME) ||
		    !catalog_has_file(&catalog, entry, LOG_NAME))
			continue;
		if (!load(target, request->state, entry->id, &why))
			return fail(error,
			    "%s; to undo another session, name it", why.text);
		if (touched(&target->logged, ".") &&
		    take_paths(target, request) == NULL)
			return box == NULL || request->count > 0 ||
			    unrecorded(box->id, box->project, entry->id, error);
		target_close(target);
	}
	if (box != NULL)
		return unrecorded(box->id, box->project, NULL, error);
	if (request->count == 0)
		return fail(error,
		    "no session has changed anything%s, so there is nothing to undo",
		    catalog.within != NULL ? " in this project" : "");
	return fail(error,
	    "no session changed %s%s; `jbx-audit list` shows the sessions, and `jbx-audit diff` their changes",
	    request->paths[0],
	    request->count > 1 ? " and all the other paths" : "");
}

static bool
open_named(
    struct target *target, const struct request *request, struct error *error)
{
	const char *unchanged;

	if (!load(target, request->state, request->session, error))
		return false;
	if (target->logged.unrecorded)
		return unrecorded(
		    target->dir.id, target->logged.project, NULL, error);
	if (target->logged.box_draft != NULL)
		return fail(error,
		    "box %s changed only its draft; undo the session that applied it, or: jailbox draft drop %s",
		    target->dir.id, target->logged.box_draft);
	if (request->project != NULL) {
		free(target->logged.project);
		target->logged.project = xstrdup(request->project);
	}
	unchanged = take_paths(target, request);
	return unchanged == NULL ||
	    fail(error,
		"session %s did not change %s in %s; `jbx-audit diff %s` shows what it did",
		target->dir.id, unchanged, target->logged.project,
		target->dir.id);
}

/* A change is staged in the nearest directory on its path that exists. */
static void
add_temporaries(struct strlist *paths, const char *path, const char *name)
{
	for (const char *rest = path; rest != NULL;) {
		autofree char *temporary =
		    xasprintf("%.*s%s", (int)(rest - path), path, name);

		strlist_add(paths, temporary);
		if ((rest = strchr(rest, '/')) != NULL)
			rest++;
	}
}

/* The first release staged every change under the name of the first. */
static void
add_open_intent(struct strlist *paths, const struct target *crashed)
{
	autofree char *first = temporary_name(crashed->dir.id, 0);

	for (size_t i = 0; i < crashed->logged.pending.count; i++) {
		const struct change *change = &crashed->logged.pending.items[i];
		autofree char *name = temporary_name(crashed->dir.id, i);

		if (change_writes_content(change)) {
			add_temporaries(paths, change->path, first);
			add_temporaries(paths, change->path, name);
		}
	}
}

static bool
find_temporaries(
    struct target *target, const struct state *state, struct error *error)
{
	autocatalog struct catalog catalog = { 0 };
	const struct catalog_entry *entry;

	add_open_intent(&target->temporaries, target);
	if (!catalog_open(&catalog, state, NULL, error))
		return false;
	while ((entry = catalog_next(&catalog)) != NULL &&
	    strcmp(entry->id, target->dir.id) > 0) {
		struct target undo = { 0 };
		struct error ignored;

		if (strcmp(entry->undoes, target->dir.id) == 0 &&
		    load(&undo, state, entry->id, &ignored))
			add_open_intent(&target->temporaries, &undo);
		target_close(&undo);
	}
	return true;
}

static bool
points_to(const struct request *request, const char *project)
{
	const char *path = request->count > 0 ? request->paths[0] : ".";
	autofree char *joined = xasprintf("%s/%s", request->cwd, path);
	autofree char *clean =
	    within_project(path[0] == '/' ? path : joined, project);

	return request->session != NULL || clean != NULL ||
	    path_within(request->cwd, project);
}

bool
target_open(struct target *target, const struct state *state,
    const struct strlist *operands, const char *project, struct error *error)
{
	autofree char *cwd = getcwd(NULL, 0);
	struct request request = { state, cwd != NULL ? cwd : "",
		operands->items, operands->count, .project = project };

	*target = (struct target){ 0 };
	if (request.count > 0 && names_session(request.paths[0])) {
		request.session = *request.paths++;
		request.count--;
	}
	if (!(request.session != NULL ? open_named : open_latest)(
		target, &request, error))
		return false;
	if (target->live)
		return fail(error,
		    "session %s is live; end it first, or type `undo` on its console",
		    target->dir.id);
	target->guessed = !points_to(&request, target->logged.project);
	if ((target->logged.effect.paths.count > 0 ||
		target->logged.pending.count > 0) &&
	    (target->store = store_open(&target->dir, false, error)) == NULL)
		return false;
	return find_temporaries(target, state, error);
}

void
target_close(struct target *target)
{
	session_dir_close(&target->dir);
	log_changes_free(&target->logged);
	store_close(target->store);
	target->store = NULL;
	strlist_free(&target->paths);
	strlist_free(&target->temporaries);
}

bool
target_covers(const struct target *target, const char *path)
{
	for (size_t i = 0; i < target->paths.count; i++)
		if (path_within(path, target->paths.items[i]))
			return true;
	return target->paths.count == 0;
}
