#include "common/protocol/box_walk.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/policy/path.h"

void
index_entry_put(struct buf *out, const struct index_entry *entry)
{
	buf_put_string(out, entry->path);
	buf_put_u32(out, entry->mode);
	buf_put_u32(out, entry->size);
	buf_put_u32(out, entry->seconds);
	buf_put_u32(out, entry->nanoseconds);
	buf_put_u64(out, entry->object);
	buf_put_u8(out, entry->stale);
}

bool
index_entry_get(struct cursor *in, struct index_entry *entry)
{
	autofree char *framed = NULL;

	entry->path = cursor_string(in, LIMIT_PATH);
	entry->mode = cursor_u32(in);
	entry->size = cursor_u32(in);
	entry->seconds = cursor_u32(in);
	entry->nanoseconds = cursor_u32(in);
	entry->object = cursor_u64(in);
	entry->stale = cursor_bool(in);
	if (in->bad || !path_is_clean(entry->path))
		return false;
	if (entry->path[0] != '.' && strstr(entry->path, "/.") == NULL)
		return true;
	framed = xasprintf("/%s/", entry->path);
	return strcmp(framed, "/./") != 0 && strstr(framed, "/.git/") == NULL;
}

void
walk_request_put(struct buf *out, const struct walk_request *request)
{
	buf_put_u8(out, (uint8_t)request->purpose);
	buf_put_u32(out, request->prefix_len);
	buf_put_u8(out, request->git_directory);
	buf_put_u8(out, request->movable);
	for (size_t i = 0; i < request->skipped.count; i++)
		buf_put_string(out, request->skipped.items[i]);
}

bool
walk_request_get(struct cursor *in, struct walk_request *request)
{
	*request = (struct walk_request){ cursor_enum(in, WALK_PURPOSE_COUNT) };
	request->prefix_len = cursor_u32(in);
	request->git_directory = cursor_bool(in);
	request->movable = cursor_bool(in);
	while (cursor_more(in))
		strlist_add(&request->skipped, cursor_string(in, LIMIT_PATH));
	return cursor_end(in);
}

const char *
walk_path_get(
    struct cursor *in, enum walk_purpose purpose, enum path_class *class)
{
	static const unsigned int reported[WALK_PURPOSE_COUNT] = {
		[FOR_READ_ONLY] = 1 << PATH_MASKED | 1 << PATH_REDACTED,
		[FOR_WRITABLE] = 1 << PATH_MASKED | 1 << PATH_REDACTED |
		    1 << PATH_READ_ONLY | 1 << PATH_HARD_LINKED,
		[FOR_DRAFT] = 1 << PATH_MASKED | 1 << PATH_REDACTED |
		    1 << PATH_ADOPTED | 1 << PATH_FOREIGN,
		[FOR_CHANGES] = 1 << PATH_CHANGED | 1 << PATH_DISPLACED,
		[FOR_TOOLCHAIN] = 1 << PATH_MASKED,
	};
	const char *path;

	*class = cursor_enum(in, PATH_CLASS_COUNT);
	path = cursor_string(in, LIMIT_PATH);
	if (!cursor_end(in) || (reported[purpose] & 1U << *class) == 0 ||
	    !path_is_clean(path) || strcmp(path, ".") == 0)
		return NULL;
	return path;
}
