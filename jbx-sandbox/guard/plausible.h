/*
 * Telling a secret from the placeholders, examples and code that have the same
 * shape. Each function judges a match of one kind of rule, in bounded time.
 */
#ifndef JBX_SANDBOX_GUARD_PLAUSIBLE_H
#define JBX_SANDBOX_GUARD_PLAUSIBLE_H

#include "jbx-sandbox/guard/matcher.h"

/* The value is no placeholder. */
bool plausible_token(const struct match *match);

/* The value is no placeholder and mixes cases, unlike most identifiers. */
bool plausible_mixed(const struct match *match);

/* The value is no placeholder and is not made of words. */
bool plausible_random(const struct match *match);

/* The secret comes before the literal, and is no placeholder. */
bool plausible_prefix(const struct match *match);

/* A whole key in base64 follows the match. */
bool plausible_key(const struct match *match);

/* The JSON object around the match has a private member. */
bool plausible_json_key(const struct match *match);

bool plausible_jwt(const struct match *match);

/* The value is a real password: in a URL, or in a list of name=value. */
bool plausible_url(const struct match *match);
bool plausible_connection(const struct match *match);

/* The same in Go's "user:password@tcp(host)", and in libpq's keywords. */
bool plausible_go_dsn(const struct match *match);
bool plausible_libpq(const struct match *match);

/* The value stands in a URL in place of a user's name, and is random. */
bool plausible_url_token(const struct match *match);

#endif
