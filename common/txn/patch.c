#include "common/txn/patch.h"

#include <sys/param.h>
#include <sys/stat.h>

#include <stdio.h>
#include <string.h>

#include "common/base/sha1.h"
#include "common/text/diff.h"

#define STORED_BLOCK_MAX 65535
#define BASE85_LINE_MAX 52

static bool
needs_quoting(uint8_t byte)
{
	return byte <= ' ' || byte > '~' || byte == '"' || byte == '\\';
}

/* Unlike git, quote for a space too: patch(1) would end the name there. */
static void
add_name(struct buf *out, const char *prefix, const char *path)
{
	const struct span name = span_of(path);
	bool quoted = false;

	for (size_t i = 0; i < name.len; i++)
		quoted = quoted || needs_quoting(name.data[i]);
	buf_printf(out, "%s%s", quoted ? "\"" : "", prefix);
	for (size_t i = 0; i < name.len; i++) {
		if (needs_quoting(name.data[i]) && name.data[i] != ' ')
			buf_printf(out, "\\%03o", name.data[i]);
		else
			buf_put_u8(out, name.data[i]);
	}
	buf_add_str(out, quoted ? "\"" : "");
}

/* Of permissions, git knows only whether a file is executable. */
static const char *
git_mode(const struct file_state *state)
{
	if (state->type == FT_SYMLINK)
		return "120000";
	return state->mode & S_IXUSR ? "100755" : "100644";
}

/* git needs blob ids for binary files, and patch(1) for empty ones. */
static void
add_blob_id(struct buf *out, const struct file_state *state)
{
	struct sha1 id = { 0 };
	char header[32];

	if (state_has_content(state)) {
		snprintf(
		    header, sizeof(header), "blob %zu", state->content.len);
		id = sha1_of(SPAN(header, strlen(header) + 1), state->content);
	}
	for (size_t i = 0; i < sizeof(id.bytes); i++)
		buf_printf(out, "%02x", id.bytes[i]);
}

/* A zlib stream (RFC 1950) of uncompressed blocks (RFC 1951). */
static void
add_zlib(struct buf *out, struct span data)
{
	struct cursor in = cursor_over(data);
	uint32_t low = 1, high = 0;

	buf_add_str(out, "\x78\x01");
	do {
		const struct span block =
		    cursor_raw(&in, MIN(in.rest.len, STORED_BLOCK_MAX));
		const uint8_t header[] = { !cursor_more(&in),
			(uint8_t)block.len, (uint8_t)(block.len >> 8),
			(uint8_t)~block.len, (uint8_t)(~block.len >> 8) };

		buf_add(out, header, sizeof(header));
		buf_add_span(out, block);
	} while (cursor_more(&in));
	for (size_t i = 0; i < data.len; i++) {
		low = (low + data.data[i]) % 65521;
		high = (high + low) % 65521;
	}
	buf_put_u32(out, high << 16 | low);
}

static void
add_base85_line(struct buf *out, struct span data)
{
	static const char digits[] =
	    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	    "abcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

	/* The length, from A for 1 to z for 52. */
	buf_put_u8(out, (uint8_t)digits[9 + data.len]);
	for (size_t i = 0; i < data.len; i += 4) {
		uint32_t word = 0;
		char group[5];

		for (size_t j = i; j < i + 4; j++)
			word = word << 8 | (j < data.len ? data.data[j] : 0U);
		for (size_t j = sizeof(group); j > 0; j--, word /= 85)
			group[j - 1] = digits[word % 85];
		buf_add(out, group, sizeof(group));
	}
	buf_add_str(out, "\n");
}

static void
add_literal(struct buf *out, struct span content)
{
	autobuf struct buf stream = { 0 };
	struct cursor in;

	add_zlib(&stream, content);
	buf_printf(out, "literal %zu\n", content.len);
	for (in = cursor_over(buf_span(&stream)); cursor_more(&in);)
		add_base85_line(
		    out, cursor_raw(&in, MIN(in.rest.len, BASE85_LINE_MAX)));
	buf_add_str(out, "\n");
}

static void
add_label(struct buf *out, const char *mark, const char *prefix,
    const char *path, const struct file_state *state)
{
	buf_add_str(out, mark);
	if (state_has_content(state))
		add_name(out, prefix, path);
	else
		buf_add_str(out, "/dev/null");
	buf_add_str(out, "\n");
}

static const char *
old_path(const struct change *change)
{
	return change->from != NULL ? change->from : change->path;
}

static void
add_hunks(struct buf *out, const struct change *change)
{
	struct diff diff;

	add_label(out, "--- ", "a/", old_path(change), &change->before);
	add_label(out, "+++ ", "b/", change->path, &change->after);
	diff_compute(&diff, change->before.content, change->after.content);
	diff_unified(out, &diff, SIZE_MAX);
	diff_free(&diff);
}

static bool
is_binary(struct span content)
{
	return content.len > 0 &&
	    memchr(content.data, '\0', content.len) != NULL;
}

static void
add_header(struct buf *out, const struct change *change)
{
	const char *old_mode = git_mode(&change->before);
	const char *new_mode = git_mode(&change->after);

	buf_add_str(out, "diff --git ");
	add_name(out, "a/", old_path(change));
	buf_add_str(out, " ");
	add_name(out, "b/", change->path);
	if (change->before.type == FT_ABSENT && change->from != NULL) {
		buf_add_str(out, "\nsimilarity index 100%");
	} else if (change->before.type == FT_ABSENT) {
		buf_printf(out, "\nnew file mode %s", new_mode);
	} else if (change->after.type == FT_ABSENT) {
		buf_printf(out, "\ndeleted file mode %s", old_mode);
	} else if (strcmp(old_mode, new_mode) != 0) {
		buf_printf(
		    out, "\nold mode %s\nnew mode %s", old_mode, new_mode);
	}
	if (change->from != NULL) {
		buf_add_str(out, "\nrename from ");
		add_name(out, "", change->from);
		buf_add_str(out, "\nrename to ");
		add_name(out, "", change->path);
	}
	buf_add_str(out, "\n");
}

void
patch_add(struct buf *out, const struct change *change, bool as_text)
{
	const struct file_state *before = &change->before,
				*after = &change->after;
	const bool same = before->type == after->type &&
	    span_equal(before->content, after->content);

	/* A change of type is a removal and a creation. */
	if (state_has_content(before) && state_has_content(after) &&
	    before->type != after->type) {
		patch_add(out,
		    &(struct change){ change->path, .before = *before },
		    as_text);
		patch_add(out,
		    &(struct change){ change->path, .after = *after }, as_text);
		return;
	}
	if (same && change->from == NULL &&
	    strcmp(git_mode(before), git_mode(after)) == 0)
		return;
	add_header(out, change);
	if (same || (change->from != NULL && before->type == FT_ABSENT))
		return;
	buf_add_str(out, "index ");
	add_blob_id(out, before);
	buf_add_str(out, "..");
	add_blob_id(out, after);
	if (before->type == FT_SYMLINK && after->type == FT_SYMLINK)
		buf_printf(out, " %s", git_mode(after));
	buf_add_str(out, "\n");
	if (!as_text &&
	    (is_binary(before->content) || is_binary(after->content))) {
		buf_add_str(out, "GIT binary patch\n");
		add_literal(out, after->content);
		add_literal(out, before->content);
	} else if (before->content.len > 0 || after->content.len > 0) {
		add_hunks(out, change);
	}
}
