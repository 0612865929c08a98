#include "common/wire/toolcall.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/wire/base64.h"

/* Larger than any count of lines, and safe to add to another. */
#define LARGEST_COUNT ((double)(UINT64_C(1) << 53))

/* One JSON object on its way into a struct call or a struct edit. */
struct decoder {
	struct toolcall *toolcall;
	const struct param *params;
	void *target;
	size_t edit; /* which one, from 1; otherwise 0 */
	struct error *error;
};

static bool decode_object(const struct decoder *decoder, const json_t *object);

/* Fail with a sentence about the parameter `name`. */
static printf_like(3, 4) bool refuse(
    const struct decoder *decoder, const char *name, const char *fmt, ...)
{
	autobuf struct buf text = { 0 };
	va_list ap;

	buf_printf(&text, "\"%.64s\" ", name);
	if (decoder->edit > 0)
		buf_printf(&text, "in edit %zu ", decoder->edit);
	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	return fail(decoder->error, "%s: %s.", status_text(ST_INVALID),
	    buf_cstr(&text));
}

static bool
refuse_with_list(
    const struct decoder *decoder, const char *name, const char *problem)
{
	autobuf struct buf names = { 0 };

	params_put_names(&names, decoder->params);
	return refuse(decoder, name, "%s. %s takes: %s", problem,
	    decoder->edit > 0 ? "An edit" :
				tools[decoder->toolcall->call.tool].name,
	    buf_cstr(&names));
}

static void *
field_of(const struct decoder *decoder, const struct param *param)
{
	return (char *)decoder->target + param->field;
}

static bool
is_word(const json_t *value, const char *word)
{
	const char *s = json_cstring(value);

	return s != NULL && strcasecmp(s, word) == 0;
}

static bool
check_string(
    const struct decoder *decoder, const char *name, const json_t *value)
{
	if (!json_is_string(value))
		return refuse(decoder, name, "must be a string");
	if (!utf8_valid(json_span(value)))
		return refuse(decoder, name,
		    "has half of a surrogate pair. Send the whole character");
	return true;
}

static bool
decode_path(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	const char *path = json_cstring(value);

	if (!check_string(decoder, param->name, value))
		return false;
	if (path == NULL || strlen(path) > LIMIT_PATH)
		return fail(decoder->error, "%s: \"%s\" %s. %s",
		    status_text(ST_BAD_PATH), param->name,
		    path == NULL ? "has a NUL in it" : "is too long",
		    status_advice(ST_BAD_PATH));
	*(const char **)field_of(decoder, param) = path;
	return true;
}

static bool
decode_pattern(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	const char *pattern = json_cstring(value);

	if (!check_string(decoder, param->name, value))
		return false;
	if (pattern == NULL)
		return refuse(
		    decoder, param->name, "must not have a NUL in it");
	if (pattern[0] == '\0')
		return refuse(decoder, param->name, "must not be empty");
	if (strlen(pattern) > LIMIT_PATTERN)
		return refuse(decoder, param->name,
		    "is longer than %d bytes. Use a shorter one",
		    LIMIT_PATTERN);
	*(const char **)field_of(decoder, param) = pattern;
	return true;
}

static bool
decode_text(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	*(struct span *)field_of(decoder, param) = json_span(value);
	return check_string(decoder, param->name, value);
}

static bool
decode_count(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	const char *s = json_cstring(value);
	double number = json_is_number(value) ? json_number_value(value) : -1;

	if (s != NULL && s[strspn(s, "0123456789.")] == '\0') {
		char *end;

		number = strtod(s, &end);
		if (*end != '\0')
			number = -1;
	}
	if (number > LARGEST_COUNT)
		number = LARGEST_COUNT;
	if (number < param->minimum || number != (double)(uint64_t)number)
		return refuse(decoder, param->name,
		    "must be a whole number from 1, or be left out");
	*(uint64_t *)field_of(decoder, param) = (uint64_t)number;
	return true;
}

static bool
decode_boolean(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	if (json_is_false(value) || is_word(value, "false"))
		return true;
	if (!json_is_true(value) && !is_word(value, "true"))
		return refuse(decoder, param->name, "must be true or false");
	if (param->type == PARAM_FLAG)
		decoder->toolcall->call.flags |= param->flag;
	else
		*(bool *)field_of(decoder, param) = true;
	return true;
}

static bool
decode_encoding(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	if (is_word(value, "base64"))
		decoder->toolcall->call.flags |= CALL_BASE64;
	else if (!is_word(value, "text") && !is_word(value, "utf-8") &&
	    !is_word(value, "utf8"))
		return refuse(decoder, param->name,
		    "must be \"base64\" for raw bytes, or be left out: a text "
		    "file's own encoding is detected and kept");
	return true;
}

static bool
decode_edit(const struct decoder *outer, const json_t *object, size_t number)
{
	struct buf *content = &outer->toolcall->content;
	struct edit edit = { 0 };
	const struct decoder decoder = { outer->toolcall, edit_params, &edit,
		number, outer->error };

	if (!json_is_object(object))
		return refuse(outer, "edits",
		    "must hold objects: {\"oldText\":...,\"newText\":...}");
	if (!decode_object(&decoder, object))
		return false;
	if (edit.old_text.len == 0)
		return refuse(&decoder, "oldText",
		    "is empty. To insert, give the text beside the place and "
		    "repeat it in newText");
	edit_put(content, &edit);
	if (content->len > LIMIT_EDIT_BYTES)
		return refuse(outer, "edits",
		    "is too large: the limit is %zu MiB. Make several calls",
		    LIMIT_EDIT_BYTES / MIB(1));
	return true;
}

static bool
decode_edits(const struct decoder *decoder, const struct param *param,
    const json_t *value)
{
	json_auto_t *parsed = NULL;
	struct error why;

	if (json_is_string(value)) {
		if ((parsed = json_parse(json_span(value), &why)) == NULL)
			return refuse(decoder, param->name,
			    "is a string that is not JSON (%s). Send an array",
			    why.text);
		value = parsed;
	}
	if (json_array_size(value) == 0)
		return refuse(decoder, param->name,
		    "must be an array of one or more "
		    "{\"oldText\":...,\"newText\":...}");
	if (json_array_size(value) > LIMIT_EDITS)
		return refuse(decoder, param->name,
		    "has more than %d edits. Make several calls", LIMIT_EDITS);
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!decode_edit(decoder, json_array_get(value, i), i + 1))
			return false;
	decoder->toolcall->call.content = buf_span(&decoder->toolcall->content);
	return true;
}

static bool (*const decoders[])(
    const struct decoder *, const struct param *, const json_t *) = {
	[PARAM_PATH] = decode_path,
	[PARAM_PATTERN] = decode_pattern,
	[PARAM_TEXT] = decode_text,
	[PARAM_COUNT] = decode_count,
	[PARAM_BOOLEAN] = decode_boolean,
	[PARAM_FLAG] = decode_boolean,
	[PARAM_ENCODING] = decode_encoding,
	[PARAM_EDITS] = decode_edits,
};

/* Do the two differ by no more than `slips` letters added, lost or changed? */
static bool
is_near(const char *a, const char *b, int slips)
{
	while (*a != '\0' && tolower((uint8_t)*a) == tolower((uint8_t)*b)) {
		a++;
		b++;
	}
	if (*a == '\0' || *b == '\0')
		return strlen(a) + strlen(b) <= (size_t)slips;
	return slips > 0 &&
	    (is_near(a + 1, b, slips - 1) || is_near(a, b + 1, slips - 1) ||
		is_near(a + 1, b + 1, slips - 1));
}

/*
 * Could an unknown parameter have been meant to change the outcome? A write
 * takes no such risk. A read lets through what clients add of their own, such
 * as "traceId", but no misspelling and no option of another file tool.
 */
static bool
may_matter(const struct decoder *decoder, const char *name)
{
	static const char *const stems[] = { "after", "base64", "before",
		"binary", "byte", "case", "charset", "context", "count",
		"depth", "dir", "encod", "end", "exclude", "extension", "file",
		"filter", "folder", "format", "from", "glob", "head", "hidden",
		"ignore", "include", "length", "level", "limit", "line",
		"literal", "match", "max", "mode", "offset", "page", "path",
		"pattern", "query", "range", "recurs", "regex", "root", "size",
		"skip", "sort", "start", "tail", "type", "word" };

	if (name[0] == '_')
		return false;
	if (tools[decoder->toolcall->call.tool].operation == OP_WRITE)
		return true;
	for (size_t i = 0; i < nitems(stems); i++)
		if (strcasestr(name, stems[i]) != NULL)
			return true;
	for (const struct param *p = decoder->params; p->name != NULL; p++)
		if (is_near(name, p->name, 2))
			return true;
	return false;
}

/* Models send null or "" for a parameter that they mean to leave out. */
static bool
is_absent(const struct param *param, const json_t *value)
{
	return value == NULL || json_is_null(value) ||
	    (!param->required && is_word(value, ""));
}

static bool
is_empty_array(const json_t *value)
{
	return json_is_array(value) && json_array_size(value) == 0;
}

static bool
decode_object(const struct decoder *decoder, const json_t *object)
{
	const char *name;
	json_t *value;

	json_object_foreach ((json_t *)object, name, value) {
		if (!json_is_null(value) && !is_empty_array(value) &&
		    param_by_name(decoder->params, name) == NULL &&
		    may_matter(decoder, name))
			return refuse_with_list(
			    decoder, name, "is not a parameter");
	}
	for (const struct param *p = decoder->params; p->name != NULL; p++) {
		value = json_object_get(object, p->name);
		if (!is_absent(p, value)) {
			if (!decoders[p->type](decoder, p, value))
				return false;
		} else if (p->required) {
			return refuse_with_list(decoder, p->name, "is missing");
		}
	}
	return true;
}

/* Decode the content and check its size, now that the encoding is known. */
static bool
finish_content(const struct decoder *decoder)
{
	struct call *call = &decoder->toolcall->call;
	struct buf *bytes = &decoder->toolcall->content;

	if (call->flags & CALL_BASE64) {
		if (!base64_decode(bytes, call->content))
			return refuse(decoder, "content",
			    "is not base64. Use A-Z, a-z, 0-9, + and /, or "
			    "leave \"encoding\" out to write text");
		call->content = buf_span(bytes);
	}
	if (call->content.len > LIMIT_FILE)
		return refuse(decoder, "content",
		    "is too large: %zu bytes, and the limit is %zu MiB. Split "
		    "it into several files",
		    call->content.len, LIMIT_FILE / MIB(1));
	return true;
}

static bool
refuse_tool(const char *name, struct error *error)
{
	autobuf struct buf names = { 0 };

	tools_put_names(&names);
	return fail(error, "%s: unknown tool \"%.64s\". The tools are: %s.",
	    status_text(ST_INVALID), name != NULL ? name : "",
	    buf_cstr(&names));
}

bool
toolcall_decode(struct toolcall *toolcall, const json_t *name,
    const json_t *params, struct error *error)
{
	const char *word = json_cstring(name);
	const enum tool tool = word != NULL ? tool_by_name(word) : TOOL_UNKNOWN;
	const struct decoder decoder = { toolcall, tools[tool].params,
		&toolcall->call, 0, error };
	struct span path = json_span(json_object_get(
	    params, tool == TOOL_MOVE_FILE ? "source" : "path"));

	if (path.len > LIMIT_PATH)
		path.len = LIMIT_PATH;
	*toolcall = (struct toolcall){
		.call = { .tool = tool,
		    .path = "",
		    .destination = "",
		    .pattern = "",
		    .glob = "" },
		.path = path,
	};
	if (tool == TOOL_UNKNOWN)
		return refuse_tool(word, error);
	if (params != NULL && !json_is_null(params) && !json_is_object(params))
		return fail(error, "%s: the parameters must be a JSON object.",
		    status_text(ST_INVALID));
	return decode_object(&decoder, params) && finish_content(&decoder);
}

void
toolcall_put_bad(struct buf *out, const struct toolcall *toolcall)
{
	buf_put_u8(out, (uint8_t)toolcall->call.tool);
	buf_put_bytes(out, toolcall->path);
}

void
toolcall_free(struct toolcall *toolcall)
{
	buf_free(&toolcall->content);
}
