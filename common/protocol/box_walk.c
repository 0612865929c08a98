#include "common/protocol/box_walk.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/policy/path.h"

void
walk_request_put(struct buf *out, const struct walk_request *request)
{
	buf_put_u8(out, (uint8_t)request->purpose);
	buf_put_u32(out, request->prefix_len);
	for (size_t i = 0; i < request->skipped.count; i++)
		buf_put_string(out, request->skipped.items[i]);
}

bool
walk_request_get(struct cursor *in, struct walk_request *request)
{
	*request = (struct walk_request){ cursor_enum(in, WALK_PURPOSE_COUNT) };
	request->prefix_len = cursor_u32(in);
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
		[FOR_WRITABLE] = ~(1U << PATH_CHANGED),
		[FOR_CHANGES] = 1 << PATH_CHANGED,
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
