#include "jbx-sandbox/guard/setting.h"

#include <sys/param.h>

#include "jbx-sandbox/guard/secret_name.h"
#include "jbx-sandbox/guard/shape.h"
#include "jbx-sandbox/guard/words.h"

/* What makes "key" a secret one, and what makes any name harmless. */
static const char secret_keys[] =
    "api access secret private priv auth app "
    "master encrypt signing license client account service shared session";
static const char harmless_names[] =
    "public publishable dummy gpg_key pgp_key "
    "cache_key idempotency continuation pagetoken page_token nexttoken next_token "
    "synctoken changetoken clienttoken requesttoken";

/* After the word for a secret, these name something about it: "TOKEN_URL". */
static const char attributes[] =
    "id ids uuid guid name names alias label url uri endpoint host domain address addr "
    "file filename path dir arn ref version type format algorithm alg header prefix "
    "pattern regex hash sha sha1 sha256 md5 digest checksum fingerprint thumbprint "
    "pub user username email contract mint program marker expiry expires";

/* The name that the literal is part of. */
static struct span
name_of(const struct match *match)
{
	const uint8_t *start = match->text.data;
	const size_t len = alnum_run(match->text, 0, "_-").len;
	size_t back = 0;

	while (back < MIN(match->behind.len, 48) &&
	    (ascii_alnum(*(start - back - 1)) ||
		in_set(*(start - back - 1), "_-.")))
		back++;
	return SPAN(start - back, back + len);
}

/* Do the words after the literal's own make it the name of something else? */
static bool
is_about_secret(const struct match *match)
{
	const struct span rest = alnum_run(match->text, 0, "_-");
	struct span word = alnum_run(rest, 0, "");

	/* In "bypass_pin", "pass" is no word at all. */
	if (word.len < rest.len && is_one_of(word, "pass") &&
	    match->behind.len > 0 && ascii_lower(*(rest.data - 1)))
		return true;

	/* "AUTH_" starts the name of every setting to do with logging in. */
	if (word.len < rest.len && is_one_of(word, "auth"))
		return !is_one_of(
		    rest, "auth_data auth-data auth_value auth-value");
	for (size_t i = word.len + 1; i < rest.len; i += word.len + 1) {
		word = alnum_run(rest, i, "");
		if (is_one_of(word, attributes))
			return true;
	}
	return false;
}

/* With no sign like "=", it takes a word like ENV or define to assign. */
static bool
is_assigned(const struct match *match, struct span name)
{
	const uint8_t *end = name.data + name.len;
	struct span before =
	    SPAN(match->behind.data, (size_t)(name.data - match->behind.data));

	if (end > match->value.data)
		return false;
	if (has_any(SPAN(end, (size_t)(match->value.data - end)), ":=>") ||
	    is_one_of(name, "requirepass masterauth"))
		return true;
	while (in_set(last_byte(before), " \t(\"'"))
		before.len--;
	return is_one_of(
	    tail_after(before, " #.(@"), "env getenv setenv define");
}

/* Things that are named and shaped like secrets, and made to be published. */
static bool
is_public(const struct match *match, struct span name)
{
	const struct span value = match->value;
	const bool contract =
	    ascii_at(match->text, 0, span_of("token"), true) &&
	    ascii_at(value, 0, span_of("0x"), false) &&
	    alnum_run(value, 0, "").len == 42;
	const bool site_key = mentions_in_any_case(name, "captcha turnstile") &&
	    mentions_in_any_case(name, "site") &&
	    !mentions_in_any_case(name, "secret");

	return contract || site_key ||
	    is_attested_key(name, match->behind, match->ahead) ||
	    mentions_in_any_case(name, harmless_names);
}

/* As a template of a Kubernetes Secret has "changeme". */
static bool
is_encoded_placeholder(struct span value)
{
	autobuf struct buf decoded = { 0 };

	return value.len <= 16 && decode_text(&decoded, value) &&
	    is_placeholder(buf_span(&decoded));
}

bool
locate_setting(
    const struct match *match, const struct file_role *file, struct span *value)
{
	/* References to a secret, and the digests and ciphertexts of one. */
	static const char indirect[] =
	    "http: https: arn: file: env: vault: op: "
	    "sha1- sha256 sha384- sha512- enc[ enc( $2a$ $2b$ $2y$ $6$ $5$ $argon "
	    "./ ../ ~/ ^ >=";
	const struct span name = name_of(match);

	*value = match->value;

	/* With no space or quote, as in "arn:aws:secret:name", it is a path. */
	if (*(value->data - 1) == ':')
		return false;
	if (!is_assigned(match, name) || is_about_secret(match))
		return false;
	if (ascii_at(match->text, 0, span_of("key"), true) &&
	    !mentions(name, "_KEY") && !mentions_in_any_case(name, secret_keys))
		return false;

	/* In source code, a value with no quotes may be a call. */
	if (file->syntax == SYNTAX_SOURCE && mentions(*value, "()") &&
	    !in_set(*(value->data - 1), "\"'`"))
		return false;
	return longest_at(*value, 0, indirect) == 0 && !is_template(*value) &&
	    is_random(*value) && !is_encoded_placeholder(*value) &&
	    !is_public(match, name);
}
