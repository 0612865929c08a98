/*
 * The one reader of JSON text. It checks the grammar in one pass, allocates
 * nothing, and returns each value as the span of its text, which the relay
 * forwards as it is. json.h builds trees with it.
 *
 * jansson's parser cannot do this job. It refuses half surrogate pairs and long
 * integers, which JavaScript sends; it has no limit on memory; and it takes
 * several times as long over a file's body.
 *
 * A text that is malformed, or nested beyond JSON_LIMIT_DEPTH, marks the cursor
 * bad and leaves it at the fault. An absent value is an empty span. The caller
 * checks that the text is UTF-8.
 */
#ifndef COMMON_TEXT_JSONR_H
#define COMMON_TEXT_JSONR_H

#include "common/base/buf.h"

#define JSON_LIMIT_DEPTH 64

/* The longest message worth reading: a whole file with every byte escaped. */
#define JSON_LIMIT_MESSAGE MIB(64)

/* Skip white space and return the next byte without taking it; or NUL. */
char jsonr_peek(struct cursor *in);

/* Take any one value. */
struct span jsonr_value(struct cursor *in);

/*
 * Take a string, and append its characters to `out` unless that is NULL. Half a
 * surrogate pair becomes three bytes that are not UTF-8.
 */
struct span jsonr_string(struct cursor *in, struct buf *out);

/*
 * Take any one value, and if it is an object, set values[i] to its last member
 * called names[i]. `names` ends with NULL. A name with an escape matches none.
 */
struct span jsonr_object(
    struct cursor *in, const char *const *names, struct span *values);

/* jsonr_object() for a value that has been taken. */
void jsonr_members(
    struct span value, const char *const *names, struct span *values);

/*
 * Step to the next value of an array or an object, which the caller then takes.
 * The step with `first` takes the opening bracket, and the step that returns
 * false the closing one. `name` has its quotes.
 */
bool jsonr_item(struct cursor *in, bool first);
bool jsonr_member(struct cursor *in, bool first, struct span *name);

/* Take an array or object of any depth, checking only that it is closed. */
void jsonr_skip_nested(struct cursor *in);

/* Is there nothing left but white space, and nothing wrong? */
bool jsonr_end(struct cursor *in);

/* Does a value begin with that character: a bracket, a brace or a quote? */
bool jsonr_is(struct span value, char opening);

/* Is a value this string, written with no escape? */
bool jsonr_is_string(struct span value, const char *text);
bool jsonr_is_true(struct span value);

/* Is a value a whole number of up to 15 digits, with no sign? */
bool jsonr_number(struct span value, uint64_t *number);

/* Append a string's text, if that is UTF-8 with no NUL and within `max`. */
bool jsonr_text(struct span value, size_t max, struct buf *out);

#endif
