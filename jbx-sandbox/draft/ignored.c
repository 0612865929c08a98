#include "jbx-sandbox/draft/ignored.h"

#include <fcntl.h>
#include <stdlib.h>

#include "common/policy/path.h"
#include "common/text/encoding.h"
#include "jbx-sandbox/draft/examine.h"
#include "jbx-sandbox/reader/repository.h"
#include "jbx-sandbox/reader/source.h"

struct level {
	size_t start; /* in a path, of the part below this directory */
	struct ignore *rules;
	struct repository *repository; /* whose work tree holds it first */
	const char *prefix;
};

struct ignored {
	struct job *job;
	struct job *git;
	const char *prefix;
	struct level levels[LIMIT_DRAFT_DEPTH + 1];
	size_t count;

	/* Above the project. Their `start` is in a path from the work tree's
	 * top. */
	struct level *outer;
	size_t outer_count;
	size_t outer_capacity;
	bool outer_ignores_project;
};

struct ignored *
ignored_new(struct job *job, struct job *git, const char *prefix)
{
	struct ignored *ignored = xcalloc(1, sizeof(*ignored));

	ignored->job = job;
	ignored->git = git;
	ignored->prefix = prefix;
	return ignored;
}

void
ignored_free(struct ignored *ignored)
{
	while (ignored->outer_count > 0)
		ignore_free(ignored->outer[--ignored->outer_count].rules);
	free(ignored->outer);
	free(ignored);
}

static enum ignore_match
match_outer(const struct ignored *ignored, const char *whole, bool directory)
{
	enum ignore_match match = IGNORE_SILENT;

	for (size_t i = ignored->outer_count;
	     i-- > 0 && match == IGNORE_SILENT;)
		match = ignore_match(ignored->outer[i].rules,
		    whole + ignored->outer[i].start, directory);
	return match;
}

/*
 * A repository that ignores the project itself, as one of a home directory's
 * dot files may, says nothing about what in it is build output.
 */
void
ignored_add_outer(struct ignored *ignored, size_t start, struct span text)
{
	autofree char *next = xstrndup(
	    ignored->prefix, start + strcspn(ignored->prefix + start, "/"));
	struct error unusable_line;

	ignored->outer = xgrow(ignored->outer, ignored->outer_count,
	    &ignored->outer_capacity, sizeof(*ignored->outer));
	ignored->outer[ignored->outer_count++] = (struct level){ start,
		ignore_parse(
		    content_is_binary(text) ? span_of("") : without_bom(text),
		    false, &unusable_line) };
	ignored->outer_ignores_project |=
	    match_outer(ignored, next, true) == IGNORE_YES;
}

void
ignored_enter(struct ignored *ignored, int dir, const char *path)
{
	struct level *level = &ignored->levels[ignored->count++];
	autobuf struct buf text = { 0 };
	struct error unusable_line;
	struct stat st;

	*level =
	    (struct level){ strlen(path) + (path[0] != '\0'), .prefix = "" };
	if (dir == -1)
		return;
	if (source_load_rules(ignored->job, dir, ".gitignore", &text) == ST_OK)
		level->rules =
		    ignore_parse(buf_span(&text), false, &unusable_line);
	if (path[0] == '\0' && ignored->git != NULL) {
		level->repository =
		    repository_open_outside(ignored->job, ignored->git);
		level->prefix = ignored->prefix;
	} else if (fstatat(dir, ".git", &st, AT_SYMLINK_NOFOLLOW) == 0) {
		level->repository = repository_open(ignored->job, path);
	}
}

void
ignored_leave(struct ignored *ignored)
{
	const struct level *level = &ignored->levels[--ignored->count];

	if (level->rules != NULL)
		ignore_free(level->rules);
	repository_free(level->repository);
}

/* From the top of the level's work tree. The caller frees it. */
static char *
path_for_git(const struct level *level, const char *path)
{
	return xasprintf("%s%s", level->prefix, path + level->start);
}

/* As in git, the nearest rule decides, and none enters a nested repository. */
static bool
matches(const struct ignored *ignored, const char *path, enum file_type type)
{
	const bool directory = type == FT_DIRECTORY;
	enum ignore_match match = IGNORE_SILENT;

	for (size_t i = ignored->count; i-- > 0 && match == IGNORE_SILENT;) {
		const struct level *level = &ignored->levels[i];

		if (level->rules != NULL)
			match = ignore_match(
			    level->rules, path + level->start, directory);
		if (match == IGNORE_SILENT && level->repository != NULL) {
			autofree char *whole = path_for_git(level, path);

			if (level->prefix[0] != '\0' &&
			    !ignored->outer_ignores_project)
				match = match_outer(ignored, whole, directory);
			if (match == IGNORE_SILENT)
				match = repository_excludes(
				    level->repository, whole, directory);
			break;
		}
	}
	return match == IGNORE_YES;
}

bool
ignored_matches(const struct ignored *ignored, const struct draft_entry *entry)
{
	return strcmp(path_name(entry->path), "node_modules") == 0 ||
	    ((entry->before.type == FT_ABSENT ||
		 matches(ignored, entry->path, entry->before.type)) &&
		(entry->after.type == FT_ABSENT ||
		    matches(ignored, entry->path, entry->after.type)));
}

bool
ignored_is_tracked(const struct ignored *ignored, const char *path)
{
	for (size_t i = ignored->count; i-- > 0;) {
		const struct level *level = &ignored->levels[i];

		if (level->repository != NULL) {
			autofree char *whole = path_for_git(level, path);

			return repository_tracks(level->repository, whole);
		}
	}
	return false;
}
