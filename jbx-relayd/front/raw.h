/*
 * Finding the parts of a JSON text where they lie, to forward them as they are.
 * What is passed over is checked, in one pass and with no memory, except that
 * the caller sees to it that the text is UTF-8.
 *
 * A text that is malformed, or nested beyond JSON_LIMIT_DEPTH, marks the cursor
 * bad. An absent value is an empty span.
 */
#ifndef JBX_RELAYD_FRONT_RAW_H
#define JBX_RELAYD_FRONT_RAW_H

#include "common/base/buf.h"

/* Take any one value. */
struct span raw_value(struct cursor *in);

/*
 * The same, and if it is an object, set values[i] to its last member called
 * names[i]. `names` ends with NULL. A name with an escape in it matches none.
 */
struct span raw_object(
    struct cursor *in, const char *const *names, struct span *values);

/* The same for a value that has been taken. */
void raw_members(
    struct span value, const char *const *names, struct span *values);

/*
 * Step to the next item of an array, which the caller then takes. The first
 * step, with `first`, takes the opening bracket; the last the closing one.
 */
bool raw_item(struct cursor *in, bool first);

/* Is there nothing left but white space, and nothing wrong? */
bool raw_end(struct cursor *in);

/* Does a value begin with that character: a bracket, a brace or a quote? */
bool raw_is(struct span value, char opening);
bool raw_is_true(struct span value);

/* Is it a whole number of up to 15 digits, with no sign? */
bool raw_number(struct span value, uint64_t *number);

/* Append a string's text, if that is UTF-8 with no NUL and within `max`. */
bool raw_text(struct span value, size_t max, struct buf *out);

#endif
