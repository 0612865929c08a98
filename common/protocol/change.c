#include "common/protocol/change.h"

#include <sys/stat.h>

#include <stdlib.h>

const char *
file_type_name(enum file_type type)
{
	static const char *const names[FT_COUNT] = {
		[FT_ABSENT] = "absent",
		[FT_FILE] = "file",
		[FT_DIRECTORY] = "directory",
		[FT_SYMLINK] = "symlink",
		[FT_OTHER] = "other",
	};

	return names[type];
}

bool
state_equal(const struct file_state *a, const struct file_state *b)
{
	const uint32_t inherited = a->type == FT_DIRECTORY ? S_ISGID : 0;

	return a->type == b->type && ((a->mode ^ b->mode) & ~inherited) == 0 &&
	    (!state_has_content(a) || digest_equal(&a->hash, &b->hash));
}

bool
state_has_content(const struct file_state *state)
{
	return state->type == FT_FILE || state->type == FT_SYMLINK;
}

bool
change_writes_content(const struct change *change)
{
	return change->from == NULL && state_has_content(&change->after) &&
	    (change->before.type != change->after.type ||
		!digest_equal(&change->before.hash, &change->after.hash));
}

bool
change_settle(struct change *change, const struct file_state *found)
{
	struct file_state made = change->after;

	if (change->from == NULL &&
	    (change->before.type == FT_ABSENT || change_writes_content(change)))
		made.mode = found->mode;
	if (!state_equal(found, &made))
		return false;
	change->after = made;
	return true;
}

struct change
change_copy(const struct change *change)
{
	struct change copy = *change;

	copy.path = xstrdup(change->path);
	copy.from = change->from != NULL ? xstrdup(change->from) : NULL;
	return copy;
}

void
change_free(const struct change *change)
{
	free(change->path);
	free(change->from);
}

struct change
change_inverse(const struct change *change)
{
	struct change inverse = *change;

	if (change->from != NULL) {
		inverse.path = change->from;
		inverse.from = change->path;
	} else {
		inverse.before = change->after;
		inverse.after = change->before;
	}
	return inverse;
}

void
changes_add(struct changes *list, const struct change *change)
{
	const struct change copy = change_copy(change);

	list->items = xgrow(
	    list->items, list->count, &list->capacity, sizeof(*list->items));
	list->items[list->count++] = copy;
}

void
changes_drop_last(struct changes *list)
{
	change_free(&list->items[--list->count]);
}

void
changes_free(struct changes *list)
{
	while (list->count > 0)
		changes_drop_last(list);
	free(list->items);
	*list = (struct changes){ 0 };
}
