#include "jbx-monitor/undo/target.h"

#include <sys/stat.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/audit/logfile.h"
#include "common/policy/path.h"
#include "jbx-monitor/undo/worker.h"

struct request {
	const struct state *state;
	const char *cwd; /* "" if it is gone */
	char *const *paths;
	size_t count;
	const char *session; /* NULL if it was not named */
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

/*
 * An absolute path as one within the project, or NULL. The way to the project
 * may lead through links, and the path itself may be gone.
 */
static char *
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

/* Only a session with saved contents and a log can have changed anything. */
static bool
may_have_changed(const struct session_dir *dir)
{
	struct stat st;

	return faccessat(dir->fd, CONTENTS_NAME, F_OK, 0) == 0 &&
	    fstatat(dir->fd, LOG_NAME, &st, 0) == 0 && st.st_size > 0;
}

/* A member of the start entry, or NULL. The caller frees it. */
static char *
peek(const struct session_dir *dir, const char *member)
{
	autoclose int fd = openat(dir->fd, LOG_NAME, O_RDONLY | O_CLOEXEC);
	autojson json_t *start = fd != -1 ? verifier_peek(fd) : NULL;

	return record_get_string(start, member);
}

/* One whose log does not say might, and so must not be passed over. */
static bool
may_hold(const struct session_dir *dir, const char *path)
{
	autofree char *project = peek(dir, "project");

	return project == NULL || path_within(path, project);
}

/*
 * The sessions to choose from, oldest first: those on a project that holds the
 * current directory, if there are any, lest a path be taken for another's.
 */
static bool
find_candidates(const struct request *request, struct strlist *candidates,
    struct error *error)
{
	struct strlist ids = { 0 }, here = { 0 }, elsewhere = { 0 };
	struct session_dir dir;

	if (!state_sessions(request->state, &ids, error))
		return false;
	for (size_t i = 0; i < ids.count; i++) {
		if (session_dir_open(
			&dir, request->state, ids.items[i], error) &&
		    may_have_changed(&dir))
			strlist_add(
			    may_hold(&dir, request->cwd) ? &here : &elsewhere,
			    dir.id);
		session_dir_close(&dir);
	}
	*candidates = here.count > 0 ? here : elsewhere;
	strlist_free(here.count > 0 ? &elsewhere : &here);
	strlist_free(&ids);
	return true;
}

static bool
choose_among(struct target *target, const struct request *request,
    const struct strlist *ids, struct error *error)
{
	for (size_t i = ids->count; i > 0; i--) {
		struct error why;

		if (!load(target, request->state, ids->items[i - 1], &why))
			return fail(error,
			    "%s; to undo another session, name it", why.text);
		if (touched(&target->logged, ".") &&
		    take_paths(target, request) == NULL)
			return true;
		target_close(target);
	}
	if (request->count == 0)
		return fail(error,
		    "no session has changed anything, so there is nothing to undo");
	return fail(error,
	    "no session changed %s%s; `jbx-audit list` shows the sessions, and `jbx-audit diff` their changes",
	    request->paths[0],
	    request->count > 1 ? " and all the other paths" : "");
}

/* The latest session that changed all that is asked for. */
static bool
open_latest(
    struct target *target, const struct request *request, struct error *error)
{
	struct strlist ids = { 0 };
	const bool ok = find_candidates(request, &ids, error) &&
	    choose_among(target, request, &ids, error);

	strlist_free(&ids);
	return ok;
}

static bool
open_named(
    struct target *target, const struct request *request, struct error *error)
{
	const char *unchanged;

	if (!load(target, request->state, request->session, error))
		return false;
	unchanged = take_paths(target, request);
	return unchanged == NULL ||
	    fail(error,
		"session %s did not change %s in %s; `jbx-audit diff %s` shows what it did",
		target->dir.id, unchanged, target->logged.project,
		target->dir.id);
}

static void
add_temporaries(struct strlist *paths, const struct target *crashed)
{
	autofree char *name = temporary_name(crashed->dir.id);

	for (size_t i = 0; i < crashed->logged.pending.count; i++) {
		const struct change *change = &crashed->logged.pending.items[i];
		autofree char *path = xasprintf("%.*s%s",
		    (int)(path_name(change->path) - change->path), change->path,
		    name);

		if (change->from == NULL && change->after.type == FT_FILE &&
		    !strlist_has(paths, path))
			strlist_add(paths, path);
	}
}

static bool
is_undo_of(const struct state *state, const char *id, const char *undone)
{
	autofree char *undoes = NULL;
	struct session_dir dir;
	struct error ignored;

	if (session_dir_open(&dir, state, id, &ignored))
		undoes = peek(&dir, "undoes");
	session_dir_close(&dir);
	return undoes != NULL && strcmp(undoes, undone) == 0;
}

static bool
find_temporaries(
    struct target *target, const struct state *state, struct error *error)
{
	struct strlist ids = { 0 };

	add_temporaries(&target->temporaries, target);
	if (!state_sessions(state, &ids, error))
		return false;
	for (size_t i = 0; i < ids.count; i++) {
		struct target undo = { 0 };
		struct error ignored;

		if (strcmp(ids.items[i], target->dir.id) > 0 &&
		    is_undo_of(state, ids.items[i], target->dir.id) &&
		    load(&undo, state, ids.items[i], &ignored))
			add_temporaries(&target->temporaries, &undo);
		target_close(&undo);
	}
	strlist_free(&ids);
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
    const struct strlist *operands, struct error *error)
{
	autofree char *cwd = getcwd(NULL, 0);
	struct request request = { state, cwd != NULL ? cwd : "",
		operands->items, operands->count };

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
	return find_temporaries(target, state, error);
}

void
target_close(struct target *target)
{
	session_dir_close(&target->dir);
	log_changes_free(&target->logged);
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
