#include "common/text/json.h"

#include <sys/random.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text/encoding.h"

#define OUTLINE_DEPTH 2
#define STRICT_DEPTH 2048
#define LIMIT_TOKEN 1024    /* bytes of a member's name or a number */
#define LIMIT_TOKENS MIB(2) /* of all those together */

struct parser {
	enum parse_mode {
		PARSE_WHOLE,
		PARSE_OUTLINE,
		PARSE_STRICT
	} mode;
	struct cursor in;
	struct buf scratch; /* the latest string or number */
	size_t values;
	size_t token_bytes;
	struct error *error; /* empty unless the cause of a failure is known */
};

static json_t *parse_value(struct parser *p, size_t depth);

/* Count a value or a name; `token` is its length if it is a name or number. */
static bool
within_limits(struct parser *p, size_t token)
{
	if (p->mode == PARSE_STRICT)
		return true;
	if (token > LIMIT_TOKEN)
		return fail(p->error,
		    "a name or number is longer than %d bytes", LIMIT_TOKEN);
	if ((p->token_bytes += token) > LIMIT_TOKENS)
		return fail(p->error,
		    "it has more than %zu MiB besides its strings",
		    LIMIT_TOKENS / MIB(1));
	return ++p->values <= JSON_LIMIT_VALUES ||
	    fail(p->error, "it has more than %d values", JSON_LIMIT_VALUES);
}

/* Decode a string into `out`. With `strict`, it must make a UTF-8 C string. */
static bool
decode_string(
    struct cursor *in, struct buf *out, bool strict, struct error *error)
{
	struct span text;

	out->len = 0;
	text = jsonr_string(in, out);
	if (in->bad)
		return fail(error, "a string has %s",
		    in->rest.len < 2 ?
			"no closing quote" :
			in->rest.data[0] == '\\' ?
			"an invalid escape" :
			"a control character that is not escaped");
	if (!utf8_valid(text) || (strict && !utf8_valid(buf_span(out))))
		return fail(error, "a string is not UTF-8");
	return !strict || strlen(buf_cstr(out)) == out->len ||
	    fail(error, "a name has a NUL in it");
}

static json_t *
parse_number(struct parser *p, struct span token)
{
	const char *text;
	double real;

	p->scratch.len = 0;
	buf_add_span(&p->scratch, token);
	text = buf_cstr(&p->scratch);
	if (strpbrk(text, ".eE") == NULL) {
		json_int_t integer;

		errno = 0;
		integer = strtoll(text, NULL, 10);
		if (errno == 0)
			return xcheck(json_integer(integer));
		if (p->mode == PARSE_STRICT)
			return NULL;
	}
	if (isfinite(real = strtod(text, NULL)))
		return xcheck(json_real(real));
	fail(p->error, "a number overflows");
	return NULL;
}

/* A number, true, false or null. */
static json_t *
parse_word(struct parser *p)
{
	const struct span token = jsonr_value(&p->in);

	if (p->in.bad || !within_limits(p, token.len))
		return NULL;
	if (jsonr_is(token, 't') || jsonr_is(token, 'f'))
		return json_boolean(jsonr_is_true(token));
	return jsonr_is(token, 'n') ? json_null() : parse_number(p, token);
}

static json_t *
parse_array(struct parser *p, size_t depth)
{
	json_auto_t *array = xcheck(json_array());

	for (bool first = true; jsonr_item(&p->in, first); first = false)
		if (json_array_append_new(array, parse_value(p, depth)) == -1)
			return NULL;
	return p->in.bad ? NULL : json_incref(array);
}

static json_t *
parse_object(struct parser *p, size_t depth)
{
	json_auto_t *object = xcheck(json_object());
	autobuf struct buf name = { 0 };
	struct span token;

	for (bool first = true; jsonr_member(&p->in, first, &token);
	     first = false) {
		struct cursor in = cursor_over(token);

		if (!within_limits(p, token.len) ||
		    !decode_string(&in, &name, true, p->error) ||
		    (p->mode == PARSE_STRICT &&
			json_object_get(object, buf_cstr(&name)) != NULL) ||
		    json_object_set_new_nocheck(
			object, buf_cstr(&name), parse_value(p, depth)) == -1)
			return NULL;
	}
	return p->in.bad ? NULL : json_incref(object);
}

static json_t *
parse_value(struct parser *p, size_t depth)
{
	const bool strict = p->mode == PARSE_STRICT;
	const char opening = jsonr_peek(&p->in);

	if (opening != '"' && opening != '[' && opening != '{')
		return parse_word(p);
	if (!within_limits(p, 0))
		return NULL;
	if (opening == '"') {
		if (!decode_string(&p->in, &p->scratch, strict, p->error))
			return NULL;
		return xcheck(json_stringn_nocheck(
		    buf_cstr(&p->scratch), p->scratch.len));
	}
	if (p->mode == PARSE_OUTLINE && depth == OUTLINE_DEPTH) {
		jsonr_skip_nested(&p->in);
		return json_null();
	}
	if (depth == (strict ? STRICT_DEPTH : JSON_LIMIT_DEPTH)) {
		fail(p->error, "it is nested more than %zu deep", depth);
		return NULL;
	}
	return (opening == '[' ? parse_array : parse_object)(p, depth + 1);
}

/* Left to itself, jansson would open /dev/urandom. */
static void
seed_hashes(void)
{
	static uint32_t seed;

	if (seed != 0)
		return;
	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) == -1)
		seed = (uint32_t)now_ms();
	seed |= 1;
	json_object_seed(seed);
}

static json_t *
parse(struct span text, enum parse_mode mode, struct error *error)
{
	struct parser p = { .mode = mode,
		.error = error,
		.in = cursor_over(
		    mode == PARSE_STRICT ? text : without_bom(text)) };
	json_t *root;

	error->text[0] = '\0';
	seed_hashes();
	root = parse_value(&p, 0);
	buf_free(&p.scratch);
	if (root != NULL && jsonr_end(&p.in))
		return root;
	json_decref(root);
	if (error->text[0] == '\0')
		fail(error, "unexpected %s after %zu bytes",
		    p.in.rest.len > 0 ? "character" : "end",
		    text.len - p.in.rest.len);
	return NULL;
}

json_t *
json_parse(struct span text, struct error *error)
{
	return parse(text, PARSE_WHOLE, error);
}

json_t *
json_outline(struct span text)
{
	struct error ignored;

	return parse(text, PARSE_OUTLINE, &ignored);
}

json_t *
json_parse_strict(struct span text)
{
	struct error ignored;

	return parse(text, PARSE_STRICT, &ignored);
}

struct span
json_span(const json_t *value)
{
	if (!json_is_string(value))
		return SPAN("", 0);
	return SPAN(json_string_value(value), json_string_length(value));
}

const char *
json_cstring(const json_t *value)
{
	const char *s = json_string_value(value);

	return s != NULL && strlen(s) == json_string_length(value) ? s : NULL;
}
