#include "common/protocol/commits.h"

#include "common/base/limits.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-_"
#define NAME_PART_MAX 80

bool
object_id_valid(const char *id)
{
	const size_t len = strspn(id, DIGITS "abcdef");

	return id[len] == '\0' && (len == 40 || len == OBJECT_ID_MAX);
}

/* A dot before a digit can be neither ".." nor ".lock", and keeps "v1.2". */
static bool
is_name_character(const char *at)
{
	return strspn(at, NAME_CHARACTERS) > 0 ||
	    (at[0] == '.' && strspn(at + 1, DIGITS) > 0);
}

void
branch_name_add(struct buf *name, const char *text)
{
	autofree char *part = xstrndup(text, NAME_PART_MAX);

	for (const char *at = part; *at != '\0'; at++)
		buf_add(name, is_name_character(at) ? at : "-", 1);
}

static bool
is_branch_of(const char *name, const char *id)
{
	autofree char *start = xasprintf(BRANCH_PREFIX "%s", id);

	if (strncmp(name, start, strlen(start)) != 0)
		return false;
	for (name += strlen(start); *name != '\0'; name++)
		if (!is_name_character(name))
			return false;
	return true;
}

void
committed_put(struct buf *out, const struct committed *path)
{
	buf_put_u8(out, (uint8_t)path->kind);
	buf_put_string(out, path->path);
	buf_add_span(out, digest_span(&path->hash));
}

bool
committed_get(struct cursor *in, struct committed *path)
{
	path->kind = cursor_enum(in, COMMITTED_KIND_COUNT);
	path->path = cursor_string(in, LIMIT_PATH);
	path->hash = cursor_digest(in);
	return !in->bad;
}

void
commits_report_put(struct buf *out, const struct commits_report *report)
{
	buf_put_u8(out, (uint8_t)report->count);
	for (size_t i = 0; i < report->count; i++) {
		const struct branch *branch = &report->branches[i];

		buf_put_u8(out, (uint8_t)branch->kind);
		buf_put_string(out, branch->name);
		buf_put_string(out, branch->commit);
		buf_put_string(out, branch->previous);
		buf_put_u32(out, branch->count);
		buf_put_u8(out, branch->renamed);
		buf_put_u8(out, branch->follows);
	}
	buf_put_u8(out, (uint8_t)report->nested.count);
	for (size_t i = 0; i < report->nested.count; i++)
		buf_put_string(out, report->nested.items[i]);
	buf_add_span(out, buf_span(&report->paths));
}

static void
get_text(struct cursor *in, char *text, size_t size)
{
	const char *value = cursor_string(in, size - 1);

	memcpy(text, value, strlen(value) + 1);
}

static bool
branch_get(struct cursor *in, const char *id, struct branch *branch)
{
	branch->kind = cursor_enum(in, BRANCH_KIND_COUNT);
	get_text(in, branch->name, sizeof(branch->name));
	get_text(in, branch->commit, sizeof(branch->commit));
	get_text(in, branch->previous, sizeof(branch->previous));
	branch->count = cursor_u32(in);
	branch->renamed = cursor_bool(in);
	branch->follows = cursor_bool(in);
	return is_branch_of(branch->name, id) &&
	    object_id_valid(branch->commit) &&
	    (branch->previous[0] == '\0' || object_id_valid(branch->previous));
}

bool
commits_report_get(
    struct span body, const char *id, struct commits_report *report)
{
	struct cursor in = cursor_over(body);
	struct committed path;

	report->count = cursor_enum(&in, COMMITS_BRANCHES_MAX + 1);
	for (size_t i = 0; i < report->count; i++)
		in.bad |= !branch_get(&in, id, &report->branches[i]);
	for (size_t left = cursor_enum(&in, COMMITS_NESTED_MAX + 1); left > 0;
	     left--)
		strlist_add(&report->nested, cursor_string(&in, LIMIT_PATH));
	buf_add_span(&report->paths, in.rest);
	while (cursor_more(&in) && committed_get(&in, &path))
		continue;
	if (cursor_end(&in))
		return true;
	commits_report_free(report);
	return false;
}

void
commits_report_free(struct commits_report *report)
{
	strlist_free(&report->nested);
	buf_free(&report->paths);
	report->count = 0;
}
