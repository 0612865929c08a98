/*
 * JSON text, read by jsonr.h into jansson's values in bounded time and memory.
 * The caller bounds the length of the text and owns what is returned.
 *
 * A string may hold NULs. Half a surrogate pair, which JSON allows, is kept as
 * three bytes that are not UTF-8. An integer too long for json_int_t is a real.
 * Of two members with one name, the last holds.
 */
#ifndef COMMON_TEXT_JSON_H
#define COMMON_TEXT_JSON_H

#include <jansson.h>

#include "common/text/jsonr.h"

#define JSON_LIMIT_VALUES 50000 /* in one text, member names included */

/* NULL if the text is malformed or beyond a limit. */
json_t *json_parse(struct span text, struct error *error);

/*
 * The outer two levels alone, with null for each array or object below them.
 * When json_parse() refuses a request, this may still tell whom to answer.
 */
json_t *json_outline(struct span text);

/*
 * For signed text, which every JSON parser must read alike: NULL if it has a
 * BOM, a NUL, half a surrogate pair, a long integer or a repeated name. The
 * caller bounds the number of values.
 */
json_t *json_parse_strict(struct span text);

/* The bytes of a string; empty for any other value, and for NULL. */
struct span json_span(const json_t *value);

/* A string that has no NUL in it; otherwise NULL. */
const char *json_cstring(const json_t *value);

#endif
