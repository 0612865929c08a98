#include "common/audit/record.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/jsonw.h"
#include "common/base/limits.h"
#include "common/confine/confine.h"
#include "common/text/encoding.h"
#include "common/text/json.h"

#define NUMBER_MAX ((UINT64_C(1) << 53) - 1)
#define MARKS_MAX 500000
#define NESTS_FREE 64
#define BYTES_PER_NEST 16 /* our shortest is {"base64":"/w=="} */
#define BASE64 sodium_base64_VARIANT_ORIGINAL

static void
put_name(struct buf *record, const char *name)
{
	buf_add_str(record, ",\"");
	buf_add_str(record, name);
	buf_add_str(record, "\":");
}

static void
put_base64(struct buf *out, struct span value)
{
	const size_t size = sodium_base64_encoded_len(value.len, BASE64);

	buf_add_str(out, "\"");
	sodium_bin2base64((char *)buf_reserve(out, size), size, value.data,
	    value.len, BASE64);
	out->len += size - 1;
	buf_add_str(out, "\"");
}

/* JSON cannot hold every file name, and many parsers cannot hold a NUL. */
static void
put_bytes(struct buf *out, struct span value)
{
	if (value.len == 0 ||
	    (memchr(value.data, '\0', value.len) == NULL &&
		utf8_valid(value))) {
		jsonw_string(out, value);
		return;
	}
	buf_add_str(out, "{\"base64\":");
	put_base64(out, value);
	buf_add_str(out, "}");
}

static void
put_object(struct buf *out, const struct buf *members)
{
	buf_add_str(out, "{");
	if (members->len > 0)
		buf_add(out, members->data + 1, members->len - 1);
	buf_add_str(out, "}");
}

void
record_bool(struct buf *record, const char *name, bool value)
{
	put_name(record, name);
	buf_add_str(record, value ? "true" : "false");
}

void
record_number(struct buf *record, const char *name, uint64_t value)
{
	put_name(record, name);
	buf_add_decimal(record, value < NUMBER_MAX ? value : NUMBER_MAX);
}

void
record_null(struct buf *record, const char *name)
{
	put_name(record, name);
	buf_add_str(record, "null");
}

void
record_score(struct buf *record, const char *name, uint8_t score)
{
	put_name(record, name);
	if (score % SCORE_MAX == 0)
		buf_printf(record, "%d", score / SCORE_MAX);
	else
		buf_printf(
		    record, "%d.%02d", score / SCORE_MAX, score % SCORE_MAX);
}

void
record_digest(struct buf *record, const char *name, const struct digest *digest)
{
	record_string(record, name, digest_format(digest).text);
}

void
record_string(struct buf *record, const char *name, const char *value)
{
	record_span(record, name, span_of(value));
}

void
record_span(struct buf *record, const char *name, struct span value)
{
	put_name(record, name);
	put_bytes(record, value);
}

void
record_strings(
    struct buf *record, const char *name, const struct strlist *values)
{
	put_name(record, name);
	buf_add_str(record, "[");
	for (size_t i = 0; i < values->count; i++) {
		buf_add_str(record, i > 0 ? "," : "");
		put_bytes(record, span_of(values->items[i]));
	}
	buf_add_str(record, "]");
}

void
record_base64(struct buf *record, const char *name, struct span value)
{
	put_name(record, name);
	put_base64(record, value);
}

void
record_object(struct buf *record, const char *name, const struct buf *members)
{
	put_name(record, name);
	put_object(record, members);
}

void
record_walls(struct buf *record, uint32_t walls)
{
	struct strlist names = { 0 };

	for (uint32_t wall = 1; wall <= WALL_ALL; wall <<= 1)
		if (walls & wall)
			strlist_add(&names, wall_name(wall));
	record_strings(record, "walls", &names);
	strlist_free(&names);
}

static void
record_state(
    struct buf *record, const char *name, const struct file_state *state)
{
	autobuf struct buf members = { 0 };

	record_string(&members, "type", file_type_name(state->type));
	if (state->type != FT_ABSENT) {
		put_name(&members, "mode");
		buf_printf(&members, "\"%04" PRIo32 "\"", state->mode & 07777);
	}
	if (state_has_content(state))
		record_digest(&members, "hash", &state->hash);
	if (state->other_owner)
		record_bool(&members, "otherOwner", true);
	record_object(record, name, &members);
}

void
record_changes(struct buf *record, const struct changes *changes)
{
	put_name(record, "changes");
	buf_add_str(record, "[");
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];
		autobuf struct buf members = { 0 };

		record_string(&members, "path", change->path);
		if (change->from != NULL)
			record_string(&members, "from", change->from);
		record_state(&members, "before", &change->before);
		record_state(&members, "after", &change->after);
		buf_add_str(record, i > 0 ? "," : "");
		put_object(record, &members);
	}
	buf_add_str(record, "]");
}

bool
record_is_bounded(struct span line)
{
	size_t nests = 0, separators = 0;
	bool quoted = false;

	for (size_t i = 0; i < line.len; i++) {
		const uint8_t c = line.data[i];

		if (c == '"')
			quoted = !quoted;
		else if (quoted)
			i += c == '\\';
		else if (c == '{' || c == '[')
			nests++;
		else if (c == ',' || c == ':')
			separators++;
	}
	return nests <= NESTS_FREE + line.len / BYTES_PER_NEST &&
	    nests + separators <= MARKS_MAX;
}

json_t *
record_parse(struct span line)
{
	json_t *entry;

	if (!record_is_bounded(line))
		return NULL;
	entry = json_parse_strict(line);
	if (json_is_object(entry))
		return entry;
	json_decref(entry);
	return NULL;
}

void
record_release(json_t **entry)
{
	json_decref(*entry);
	*entry = NULL;
}

bool
record_decode(const json_t *value, struct buf *out)
{
	const char *text = json_string_value(json_object_get(value, "base64"));
	size_t len;

	if (json_is_string(value)) {
		buf_add_str(out, json_string_value(value));
		return true;
	}
	if (text == NULL ||
	    sodium_base642bin(buf_reserve(out, strlen(text)), strlen(text),
		text, strlen(text), NULL, &len, NULL, BASE64) != 0)
		return false;
	out->len += len;
	return true;
}

static char *
decode_string(const json_t *value)
{
	autobuf struct buf bytes = { 0 };

	if (!record_decode(value, &bytes) ||
	    strlen(buf_cstr(&bytes)) != bytes.len)
		return NULL;
	return xstrdup(buf_cstr(&bytes));
}

char *
record_get_string(const json_t *entry, const char *name)
{
	return decode_string(json_object_get(entry, name));
}

const char *
record_get_word(const json_t *entry, const char *name)
{
	const char *word = json_string_value(json_object_get(entry, name));

	return word != NULL ? word : "";
}

bool
record_is(const json_t *entry, const char *operation)
{
	return strcmp(record_get_word(entry, "operation"), operation) == 0;
}

uint64_t
record_get_number(const json_t *entry, const char *name)
{
	const json_int_t number =
	    json_integer_value(json_object_get(entry, name));

	return number > 0 ? (uint64_t)number : 0;
}

bool
record_get_strings(
    const json_t *entry, const char *name, struct strlist *values)
{
	const json_t *array = json_object_get(entry, name);

	for (size_t i = 0; i < json_array_size(array); i++) {
		autofree char *value = decode_string(json_array_get(array, i));

		if (value == NULL)
			return false;
		strlist_add(values, value);
	}
	return array == NULL || json_is_array(array);
}

static bool
get_state(const json_t *object, struct file_state *state)
{
	const char *type = record_get_word(object, "type");
	const char *mode = record_get_word(object, "mode");

	while (strcmp(file_type_name(state->type), type) != 0)
		if (++state->type == FT_COUNT)
			return false;
	if (state->type == FT_ABSENT)
		return true;
	if (strspn(mode, "01234567") != 4 || mode[4] != '\0')
		return false;
	state->mode = (uint32_t)strtoul(mode, NULL, 8);
	state->other_owner =
	    json_is_true(json_object_get(object, "otherOwner"));
	return !state_has_content(state) ||
	    digest_parse(&state->hash, record_get_word(object, "hash"));
}

static bool
get_change(const json_t *object, struct changes *changes)
{
	autofree char *path = record_get_string(object, "path");
	autofree char *from = record_get_string(object, "from");
	struct change change = { .path = path, .from = from };

	if (path == NULL ||
	    (from == NULL && json_object_get(object, "from") != NULL) ||
	    !get_state(json_object_get(object, "before"), &change.before) ||
	    !get_state(json_object_get(object, "after"), &change.after))
		return false;
	changes_add(changes, &change);
	return true;
}

bool
record_get_changes(const json_t *entry, struct changes *changes)
{
	const json_t *array = json_object_get(entry, "changes");

	for (size_t i = 0; i < json_array_size(array); i++)
		if (!get_change(json_array_get(array, i), changes))
			return false;
	return array == NULL || json_is_array(array);
}
