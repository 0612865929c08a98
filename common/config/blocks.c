#include "common/config/blocks.h"

#include <stdlib.h>

#include "common/config/places.h"
#include "common/policy/path.h"
#include "common/policy/wild.h"
#include "common/state/state.h"

/* With its links resolved, or "". The caller frees it. */
static char *
real_home(void)
{
	const char *home = home_directory();

	return home != NULL ? resolve_existing(home) : xstrdup("");
}

char *
expand_home(const char *path)
{
	autofree char *home = NULL;

	if (path[0] == '/')
		return xstrdup(path);
	if (path[0] != '~' || (path[1] != '/' && path[1] != '\0') ||
	    home_directory() == NULL)
		return NULL;
	home = real_home();
	return xasprintf("%s%s", home, path + 1);
}

char *
abbreviate_home(const char *path)
{
	autofree char *home = real_home();

	return home[0] != '\0' && path_within(path, home) ?
	    xasprintf("~%s", path + strlen(home)) :
	    xstrdup(path);
}

/*
 * No project holds the home directory, so no agent can have made a link that is
 * directly in it, or in a directory above it.
 */
static bool
is_safe_link(const char *link)
{
	autofree char *home = real_home();
	autofree char *parent =
	    xstrndup(link, (size_t)(strrchr(link, '/') - link));

	return parent[0] == '\0' || path_within(home, parent);
}

/* Put in `head` the names before the first wildcard, and return the others. */
static const char *
split_pattern(struct buf *head, const char *pattern)
{
	const char *tail = pattern;
	size_t whole_names = 0;

	for (const char *p = pattern; *p != '\0'; p++) {
		if (strchr("*?[", *p) != NULL) {
			head->len = whole_names;
			return tail;
		}
		if (*p == '\\' && p[1] != '\0')
			p++;
		buf_add(head, p, 1);
		if (*p == '/') {
			whole_names = head->len;
			tail = p + 1;
		}
	}
	return "";
}

static bool
matches(const char *top, struct span tail, const char *project)
{
	const size_t len = strcmp(top, "/") == 0 ? 0 : strlen(top);

	if (tail.len == 0)
		return strcmp(top, project) == 0;
	return strncmp(project, top, len) == 0 && project[len] == '/' &&
	    wild_match(tail, span_of(project + len + 1), NULL);
}

static bool
add_pattern(struct block *block, const char *pattern, const char *project,
    struct error *error)
{
	autobuf struct buf head = { 0 };
	struct span tail = span_of(split_pattern(&head, pattern));
	autofree char *top = expand_home(buf_cstr(&head));
	enum project_match match = tail.len > 0 ? MATCH_PATTERN : MATCH_EXACT;
	struct strlist trail = { 0 };
	bool good = true;

	while (tail.len > 0 && tail.data[tail.len - 1] == '/')
		tail.len--;
	if (strcmp(pattern, "*") == 0)
		match = MATCH_ANY;
	else if (top == NULL)
		return fail(error,
		    "\"%.80s\" must begin with / or ~/; put a path with spaces in quotes",
		    pattern);
	else if (tail.len > 0 && wild_fault(tail) != NULL)
		return fail(error, "\"%.80s\": %s", pattern, wild_fault(tail));
	else if (!matches(path_trail(&trail, top), tail, project))
		match = MATCH_NONE;

	for (size_t i = 0; match != MATCH_NONE && i + 1 < trail.count; i++)
		if (!is_safe_link(trail.items[i]))
			good = fail(error,
			    "an agent could point the link %s at any project; write the real path, %s",
			    trail.items[i], trail.items[trail.count - 1]);
	strlist_free(&trail);
	if (block->patterns++ == 0 || match > block->match)
		block->match = match;
	return good;
}

static bool
is_block_keyword(const char *word)
{
	return keyword_is(word, "Project") || keyword_is(word, "Agent");
}

bool
begins_block(const struct keyword_line *line)
{
	return is_block_keyword(line->keyword);
}

bool
block_read(struct block *block, const struct keyword_line *line,
    const char *project, struct error *error)
{
	const char *keyword = line->keyword;
	bool has_value = false;

	*block = (struct block){ MATCH_ANY };
	for (size_t i = 0; i < line->values.count; i++) {
		const char *word = line->values.items[i];

		if (has_value && is_block_keyword(word)) {
			keyword = word;
			has_value = false;
			continue;
		}
		has_value = true;
		if (keyword_is(keyword, "Project")) {
			if (!add_pattern(block, word, project, error))
				return false;
		} else if (word[0] == '\0' || strpbrk(word, ",/?[") != NULL ||
		    (strchr(word, '*') != NULL && strcmp(word, "*") != 0)) {
			return fail(error,
			    "\"%.80s\" is no agent's name; write names with spaces between, or *",
			    word);
		} else {
			strlist_add(&block->agents, word);
		}
	}
	return has_value ||
	    fail(error, "%s needs %s", keyword,
		keyword_is(keyword, "Project") ? "a directory" : "a name");
}
