/*
 * The tools that write. The reader changes nothing: it reports what is there
 * now and judges what would be, and the monitor decides.
 */

#include <errno.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-sandbox/differ/edit.h"
#include "jbx-sandbox/guard/danger.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/source.h"
#include "jbx-sandbox/reader/tools.h"
#include "jbx-sandbox/reader/walk.h"

static enum status
may_change(struct job *job, const struct place *place, bool directory)
{
	autofree char *path = xstrdup(place_path(place));
	enum status status = view_may_write(job->view, path, directory, false);
	char *slash;

	for (uint32_t i = 1; i < place->missing && status == ST_OK &&
	     (slash = strrchr(path, '/')) != NULL;
	     i++) {
		*slash = '\0';
		status = view_may_write(job->view, path, true, true);
	}
	return status;
}

/* Resolve a path that is to change, and put the real one in `real`. */
static enum status
locate_target(struct job *job, const char *path, enum goal goal,
    struct place *place, struct buf *real)
{
	const enum status status = job_resolve(job, path, goal, place);

	if (status != ST_OK)
		return status;
	if (place->linked) {
		job->path.len = 0;
		buf_add_str(&job->path, place_path(place));
		return ST_LINK;
	}
	buf_add_str(real, place_path(place));
	if (place->type == FT_OTHER)
		return ST_SPECIAL;
	if (place->missing > 0)
		job->answer.new_parents = place->missing - 1;
	if (tool_operation(job->call.tool, job->call.flags) == OP_READ)
		return ST_OK;
	return may_change(job, place,
	    place->type == FT_ABSENT ? goal == GOAL_DIRECTORY :
				       place->type == FT_DIRECTORY);
}

static void
add_directory(struct job *job, const char *path, const struct stat *st)
{
	entry_put(&job->entries,
	    &(struct entry){ FT_DIRECTORY, st->st_mode & 07777, .path = path });
}

/* Add a file to the survey, leaving its bytes in `content`. */
static enum status
add_file(struct job *job, int dir, const char *name, const char *path,
    struct buf *content)
{
	struct stat st;
	const enum status status =
	    source_load(job, dir, name, path, content, &st);

	if (status == ST_TOO_LARGE)
		return job_fail(job, status,
		    "a change to a file of over %zu bytes could not be undone",
		    LIMIT_FILE);
	if (status != ST_OK)
		return status;
	entry_put(&job->entries,
	    &(struct entry){ FT_FILE, st.st_mode & 07777, content->len,
		.path = path, .data = buf_span(content) });
	return ST_OK;
}

/* The same, for the file at `place`, whose content is to be replaced. */
static enum status
add_rewritten(struct job *job, const struct place *place, struct buf *content)
{
	enum status status;

	if (place->type == FT_DIRECTORY)
		return ST_NOT_FILE;
	status =
	    add_file(job, place->dir, place->name, place_path(place), content);
	/* No mode would stop the writer, which renames a file into place. */
	if (status == ST_OK && !(place->st.st_mode & 0222) &&
	    tool_operation(job->call.tool, job->call.flags) == OP_WRITE)
		return job_fail(job, ST_PERMISSION, "the file is read-only");
	return status;
}

/* Judge the bytes `new` at `path`. The answer keeps the worst it has seen. */
static void
judge(struct job *job, const char *old_path, struct span old, const char *path,
    struct span new)
{
	autobuf struct buf why = { 0 };
	struct secret secret;
	const uint8_t score = danger_score(old_path, old, path, new, &why);

	if (secrets_find(path, new, true, true, &secret))
		job->answer.secret = true;
	if (score <= job->answer.score)
		return;
	job->answer.score = score;
	job->note.len = 0;
	if (job->call.tool == TOOL_MOVE_FILE &&
	    strcmp(path, buf_cstr(&job->destination)) != 0)
		job_note(job, "%s:", path);
	job_note(job, "%s", buf_cstr(&why));
}

enum status
survey_write_file(struct job *job)
{
	autoplace struct place place = { 0 };
	autobuf struct buf old = { 0 };
	autobuf struct buf encoded = { 0 };
	struct span new = job->call.content;
	enum encoding encoding;
	struct error error;
	enum status status =
	    locate_target(job, job->call.path, GOAL_FILE, &place, &job->path);

	if (status == ST_OK && place.type != FT_ABSENT)
		status = add_rewritten(job, &place, &old);
	if (status != ST_OK)
		return status;
	encoding = encoding_detect(buf_span(&old));
	if (!(job->call.flags & CALL_BASE64) && encoding != ENC_UTF8) {
		if ((status = text_to_file(
			 &encoded, new, buf_span(&old), &error)) != ST_OK)
			return job_fail(job, status, "%s", error.text);
		new = buf_span(&encoded);
		job->answer.hash = digest_of(new);
	}
	judge(job, place_path(&place), buf_span(&old), place_path(&place), new);
	return ST_OK;
}

enum status
survey_edit_file(struct job *job)
{
	autoplace struct place place = { 0 };
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };
	struct error error;
	enum status status;

	if ((status = locate_target(job, job->call.path, GOAL_EXISTING, &place,
		 &job->path)) != ST_OK ||
	    (status = add_rewritten(job, &place, &old)) != ST_OK)
		return status;
	status = edits_apply(&new, buf_span(&old), job->call.content, &error);
	if (status != ST_OK)
		return job_fail(job, status, "%s", error.text);
	job->answer.hash = digest_of(buf_span(&new));
	judge(job, place_path(&place), buf_span(&old), place_path(&place),
	    buf_span(&new));
	return ST_OK;
}

enum status
survey_create_directory(struct job *job)
{
	autoplace struct place place = { 0 };
	const enum status status = locate_target(
	    job, job->call.path, GOAL_DIRECTORY, &place, &job->path);

	if (status != ST_OK || place.type == FT_ABSENT)
		return status;
	if (place.type != FT_DIRECTORY)
		return job_fail(job, ST_EXISTS, "it is a file");
	add_directory(job, place_path(&place), &place.st);
	return ST_OK;
}

/* Resolve the call's path to something that is to leave its place. */
static enum status
locate_leaving(struct job *job, struct place *place)
{
	if (strcmp(job->call.path, ".") == 0)
		return job_fail(job, ST_PROTECTED, "it is the project's root");
	return locate_target(
	    job, job->call.path, GOAL_EXISTING, place, &job->path);
}

enum status
survey_delete_file(struct job *job)
{
	autoplace struct place place = { 0 };
	autowalk struct walk walk = { 0 };
	autobuf struct buf old = { 0 };
	enum status status = locate_leaving(job, &place);

	if (status != ST_OK)
		return status;
	if (place.type == FT_FILE)
		return add_file(
		    job, place.dir, place.name, place_path(&place), &old);
	if ((status = walk_open(&walk, job, &place, 0)) != ST_OK)
		return status;
	if (walk_dir(&walk)->count > 0)
		return ST_NOT_EMPTY;
	add_directory(job, place_path(&place), &place.st);
	return ST_OK;
}

static enum status
add_moved_file(struct job *job, int dir, const char *name, const char *path,
    const char *destination)
{
	autobuf struct buf content = { 0 };
	const enum status status = add_file(job, dir, name, path, &content);

	if (status == ST_OK)
		judge(job, path, buf_span(&content), destination,
		    buf_span(&content));
	return status;
}

/* Add one thing from inside a directory that is to move. */
static enum status
add_moved(struct job *job, struct walk *walk, const struct walk_entry *entry)
{
	const bool directory = entry->type == FT_DIRECTORY;
	autofree char *destination = xasprintf(
	    "%s%s", buf_cstr(&job->destination), entry->path + job->path.len);
	enum status status;
	struct stat st;

	if (entry->hidden)
		return ST_EXCLUDED;
	if (entry->type == FT_SYMLINK || entry->type == FT_OTHER)
		return job_fail(job, ST_SPECIAL, "it holds %s", entry->path);
	if (strlen(destination) > LIMIT_PATH)
		return ST_BAD_PATH;
	if ((status = view_may_write(
		 job->view, entry->path, directory, false)) != ST_OK ||
	    (status = view_may_write(
		 job->view, destination, directory, false)) != ST_OK)
		return status;
	if (!directory)
		return add_moved_file(
		    job, walk_fd(walk), entry->name, entry->path, destination);
	if (!walk_enter(walk) || fstat(walk_fd(walk), &st) == -1)
		return status_from_errno(errno);
	add_directory(job, entry->path, &st);
	return ST_OK;
}

static enum status
add_moved_tree(struct job *job, const struct place *place)
{
	autowalk struct walk walk = { 0 };
	struct walk_entry entry;
	enum status status = walk_open(&walk, job, place, WALK_EVERYTHING);

	add_directory(job, place_path(place), &place->st);
	for (size_t count = 1; status == ST_OK && walk_next(&walk, &entry);) {
		if (!job_tick(job, 1, 0))
			return ST_CANCELLED;
		status = add_moved(job, &walk, &entry);
		if (status == ST_OK &&
		    (++count > LIMIT_MOVE_ENTRIES ||
			job->entries.len > LIMIT_MOVE_BYTES))
			return job_fail(job, ST_TOO_LARGE,
			    "one move takes at most %d entries and %zu bytes",
			    LIMIT_MOVE_ENTRIES, LIMIT_MOVE_BYTES);
	}
	if (status == ST_OK && walk.omitted.count[OMIT_LONG_PATH] > 0)
		status = ST_BAD_PATH;
	if (status != ST_OK && status != ST_SPECIAL && status != ST_TOO_LARGE)
		return job_fail(job, status,
		    "the directory cannot move as a whole; move its files");
	return status;
}

enum status
survey_move_file(struct job *job)
{
	autoplace struct place from = { 0 };
	autoplace struct place to = { 0 };
	enum status status = locate_leaving(job, &from);

	if (status != ST_OK)
		return status;
	status = locate_target(job, job->call.destination,
	    from.type == FT_FILE ? GOAL_FILE : GOAL_DIRECTORY, &to,
	    &job->destination);
	if (status == ST_OK && to.type != FT_ABSENT)
		status = ST_EXISTS;
	if (status != ST_OK)
		return job_fail(
		    job, status, "the destination, %s", job->call.destination);
	if (path_within(place_path(&to), place_path(&from)))
		return job_fail(
		    job, ST_INVALID, "a directory cannot move into itself");
	if (from.type == FT_DIRECTORY)
		return add_moved_tree(job, &from);
	return add_moved_file(
	    job, from.dir, from.name, place_path(&from), place_path(&to));
}
