#include "jbx-audit/export_format.h"

#include <stdlib.h>
#include <unistd.h>

#define HEADING_MAX 100
#define MEMBERS_MAX 10000
#define DIGITS_MAX 15

struct heading {
	char text[HEADING_MAX + 1];
};

/* The line at `offset` with its newline, or "" if there is none so short. */
static struct heading
heading_at(int fd, uint64_t offset)
{
	struct heading line = { "" };
	char *end = pread(fd, line.text, HEADING_MAX, (off_t)offset) > 0 ?
	    strchr(line.text, '\n') :
	    NULL;

	*(end != NULL ? end + 1 : line.text) = '\0';
	return line;
}

/* Add the member whose heading is `line`, and which begins at `offset`. */
static bool
add_member(
    struct export_index *index, int fd, const char *line, uint64_t offset)
{
	const size_t len =
	    strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789.-");
	const char *size = line + len + (line[len] == ' ');
	const size_t digits = strspn(size, "0123456789");
	autofree char *name = xstrndup(line, len);

	if (len == 0 || digits == 0 || digits > DIGITS_MAX ||
	    size[digits] != '\n' || index->count == MEMBERS_MAX ||
	    export_find(index, name) != NULL)
		return false;
	index->members = xgrow(index->members, index->count, &index->capacity,
	    sizeof(*index->members));
	index->members[index->count++] = (struct member){ xstrdup(name), fd,
		true, offset, strtoull(size, NULL, 10) };
	return true;
}

bool
export_index_read(struct export_index *index, int fd, struct error *error)
{
	struct heading line = heading_at(fd, 0);
	uint64_t offset = strlen(line.text);

	if (strchr(line.text, '\r') != NULL)
		return fail(error,
		    "its line endings were converted; have it sent again, as a binary file");
	if (strcmp(line.text, EXPORT_START) != 0)
		return fail(error,
		    "it is not of version 1; a later Jailbox may read it");
	for (;;) {
		line = heading_at(fd, offset);
		offset += strlen(line.text);
		if (strcmp(line.text, EXPORT_END) == 0)
			break;
		if (!add_member(index, fd, line.text, offset))
			return fail(error,
			    "it is cut short or damaged; have it sent again");
		offset += index->members[index->count - 1].size;
	}
	return pread(fd, line.text, 1, (off_t)offset) == 0 ||
	    fail(
		error, "something follows its end, and nobody has signed that");
}

void
export_index_free(struct export_index *index)
{
	while (index->count > 0)
		free(index->members[--index->count].name);
	free(index->members);
	*index = (struct export_index){ 0 };
}

const struct member *
export_find(const struct export_index *index, const char *name)
{
	for (size_t i = 0; i < index->count; i++)
		if (strcmp(index->members[i].name, name) == 0)
			return &index->members[i];
	return NULL;
}
