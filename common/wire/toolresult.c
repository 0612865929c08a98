#include "common/wire/toolresult.h"

#include <sys/param.h>

#include <inttypes.h>
#include <string.h>

#include "common/base/jsonw.h"
#include "common/base/timestamp.h"
#include "common/wire/base64.h"

/* The last second of the year 9999. */
#define LATEST_TIME UINT64_C(253402300799)

/* Step to the next entry. One that is malformed ends the list. */
static bool
next_entry(struct cursor *in, struct entry *entry)
{
	if (!cursor_more(in))
		return false;
	*entry = entry_get(in);
	return !in->bad;
}

/* Start an item of the array that `out` ends in. */
static void
put_comma(struct buf *out)
{
	if (out->data[out->len - 1] != '[')
		buf_add_str(out, ",");
}

static void
put_name_and_type(struct buf *out, const struct entry *entry)
{
	const char *slash = strrchr(entry->path, '/');

	buf_add_str(out, "{\"name\":");
	jsonw_string(out, span_of(slash != NULL ? slash + 1 : entry->path));
	buf_add_str(out, ",\"type\":\"");
	buf_add_str(out, file_type_name(entry->type));
	buf_add_str(out, "\"");
}

static void
put_listed(struct buf *out, const struct entry *entry)
{
	put_name_and_type(out, entry);
	if (entry->type == FT_FILE) {
		buf_add_str(out, ",\"size\":");
		buf_add_decimal(out, entry->size);
	}
	buf_add_str(out, "}");
}

static void
put_hit(struct buf *out, const struct entry *entry)
{
	buf_add_str(out, "{\"file\":");
	jsonw_string(out, span_of(entry->path));
	buf_printf(out, ",\"line\":%" PRIu64 ",\"content\":", entry->line);
	jsonw_string(out, entry->data);
	buf_add_str(out, "}");
}

static void
put_found(struct buf *out, const struct entry *entry)
{
	jsonw_string(out, span_of(entry->path));
}

static void
put_array(struct buf *out, struct span entries,
    void (*put)(struct buf *, const struct entry *))
{
	struct cursor in = cursor_over(entries);
	struct entry entry;

	buf_add_str(out, "[");
	while (next_entry(&in, &entry)) {
		put_comma(out);
		put(out, &entry);
	}
	buf_add_str(out, "]");
}

/* The length of the directory part of `path`, which is 0 at the root. */
static size_t
parent_length(const char *path, size_t len)
{
	const char *slash = memrchr(path, '/', len);

	return slash != NULL ? (size_t)(slash - path) : 0;
}

/*
 * The directories still open are `open` and its nearest parents, `depth` in
 * all. An entry that is in none of them has lost its own and is left out, as it
 * would show in the wrong place.
 */
static void
put_tree(struct buf *out, struct span entries)
{
	struct cursor in = cursor_over(entries);
	struct span open = { 0 };
	struct entry entry;
	size_t depth = 0;

	buf_add_str(out, "[");
	while (next_entry(&in, &entry)) {
		const struct span parent = SPAN(
		    entry.path, parent_length(entry.path, strlen(entry.path)));
		struct span holder = open.data != NULL ? open : parent;
		size_t up = 0;

		for (; up < depth && holder.len > parent.len; up++)
			holder.len = parent_length(
			    (const char *)holder.data, holder.len);
		if (!span_equal(holder, parent))
			continue;
		for (open = holder, depth -= up; up > 0; up--)
			buf_add_str(out, "]}");

		put_comma(out);
		put_name_and_type(out, &entry);
		if (entry.type == FT_DIRECTORY && entry.line == 1) {
			buf_add_str(out, ",\"children\":[");
			open = span_of(entry.path);
			depth++;
		} else {
			buf_add_str(out, "}");
		}
	}
	for (; depth > 0; depth--)
		buf_add_str(out, "]}");
	buf_add_str(out, "]");
}

static void
put_info(struct buf *out, const struct answer *answer)
{
	const struct timestamp modified =
	    timestamp_format(MIN(answer->modified, LATEST_TIME) * 1000000);

	/* The time is cut before its milliseconds. */
	buf_printf(out,
	    "{\"type\":\"%s\",\"size\":%" PRIu64
	    ",\"modified\":\"%.19sZ\",\"mode\":\"%04o\"",
	    file_type_name(answer->type), answer->size, modified.text,
	    answer->mode);
	if (answer->type == FT_FILE && answer->encoding != ENC_BINARY)
		buf_printf(out, ",\"lines\":%" PRIu64 ",\"encoding\":\"%s\"",
		    answer->lines, encoding_name(answer->encoding));
	buf_add_str(out, "}");
}

/* The text of the first item, which may be in `scratch`. */
static struct span
first_text(struct buf *scratch, enum tool tool, const struct answer *answer)
{
	switch (tool) {
	case TOOL_READ_FILE:
		return text_decode(scratch, answer->data, answer->encoding);
	case TOOL_LIST_DIRECTORY:
		put_array(scratch, answer->entries, put_listed);
		break;
	case TOOL_SEARCH_FILES:
		put_array(scratch, answer->entries, put_hit);
		break;
	case TOOL_FIND_FILES:
		put_array(scratch, answer->entries, put_found);
		break;
	case TOOL_DIRECTORY_TREE:
		put_tree(scratch, answer->entries);
		break;
	case TOOL_GET_FILE_INFO:
		put_info(scratch, answer);
		break;
	default:
		return answer->data;
	}
	return buf_span(scratch);
}

static void
put_text_item(struct buf *out, struct span text)
{
	buf_add_str(out, "{\"type\":\"text\",\"text\":");
	jsonw_string(out, text);
	buf_add_str(out, "}");
}

static void
put_base64_item(struct buf *out, struct span bytes, const char *mime)
{
	if (mime != NULL) {
		buf_add_str(out, "{\"type\":\"image\",\"mimeType\":");
		jsonw_string(out, span_of(mime));
		buf_add_str(out, ",\"data\":\"");
	} else {
		buf_add_str(out, "{\"type\":\"text\",\"text\":\"");
	}
	base64_encode(out, bytes);
	buf_add_str(out, "\"}");
}

/* Append the items of a success. Returns the encoding to name, if any. */
static const char *
put_items(struct buf *out, enum tool tool, uint32_t flags,
    const struct answer *answer)
{
	const bool read = tool == TOOL_READ_FILE;
	autobuf struct buf scratch = { 0 };
	const char *encoding = NULL;

	if (read && (flags & CALL_BASE64)) {
		put_base64_item(out, answer->data, NULL);
		encoding = "base64";
	} else if (read && is_given(answer->mime) && (flags & CALL_IMAGES)) {
		put_base64_item(out, answer->data, answer->mime);
	} else {
		put_text_item(out, first_text(&scratch, tool, answer));
		if (read && answer->encoding != ENC_UTF8)
			encoding = encoding_name(answer->encoding);
	}
	if (is_given(answer->note)) {
		buf_add_str(out, ",");
		put_text_item(out, span_of(answer->note));
	} else if (answer->truncated) {
		buf_add_str(out, ",");
		put_text_item(out,
		    span_of("The result is cut short. Ask for less at once."));
	}
	return encoding;
}

void
toolresult_put(struct buf *out, enum tool tool, uint32_t flags,
    const struct answer *answer, const char *meta)
{
	autobuf struct buf members = { 0 };
	const char *encoding = NULL;

	buf_add_str(out, "\"content\":[");
	if (answer->status == ST_OK)
		encoding = put_items(out, tool, flags, answer);
	else
		put_text_item(out, answer->data);
	buf_add_str(out, "]");

	if (answer->status == ST_OK && answer->truncated)
		buf_add_str(&members, ",\"truncated\":true");
	if (encoding != NULL)
		buf_printf(&members, ",\"encoding\":\"%s\"", encoding);
	if (meta != NULL)
		buf_printf(&members, ",%s", meta);
	if (members.len > 0)
		buf_printf(out, ",\"_meta\":{%s}", buf_cstr(&members) + 1);
}
