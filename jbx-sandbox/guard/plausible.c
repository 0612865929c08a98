#include "jbx-sandbox/guard/plausible.h"

#include <sys/param.h>

#include <string.h>

#include "jbx-sandbox/guard/secret_name.h"
#include "jbx-sandbox/guard/shape.h"
#include "jbx-sandbox/guard/words.h"

/* The shortest private key, Ed25519's in PuTTY's format, in base64. */
#define KEY_MIN 44

/* The most that stands between a key's first line and its body. */
#define KEY_HEADERS_MAX 400

/* The words that the host names in examples are made of. */
static const char example_labels[] =
    "com org net local www db host hostname "
    "server domain foo bar baz test localhost 127 0 1 proxy myhost myserver mydomain "
    "somehost";

bool
plausible_token(const struct match *match)
{
	return !is_placeholder(match->value);
}

bool
plausible_mixed(const struct match *match)
{
	return is_mixed(match->value) && !is_placeholder(match->value);
}

bool
plausible_random(const struct match *match)
{
	return is_random(match->value);
}

bool
plausible_prefix(const struct match *match)
{
	const size_t len = MIN(match->behind.len, 32);

	return !is_placeholder(SPAN(match->text.data - len, len));
}

/*
 * Whatever quotes, escapes, comment marks or headers lie between the lines,
 * they are stepped over. An ellipsis means that the key has been cut short.
 */
bool
plausible_key(const struct match *match)
{
	const struct span text = match->ahead;
	size_t body = 0, gap = 0, body_end = 0;

	match_spend(match, 2 * text.len);
	for (size_t i = 1; i < text.len && gap < KEY_HEADERS_MAX;) {
		const struct span run = alnum_run(text, i, "+/\\");

		if (ascii_at(text, i, span_of("----"), false) || body > 256)
			break;
		if (body > 0 && i < body_end + 16 &&
		    ascii_at(text, i, span_of("..."), false))
			return false;
		if (run.len >= 16 && is_mixed(run) && !is_wordy(run) &&
		    count_distinct(run) >= MIN(run.len / 2, 16) &&
		    (body > 0 || run.len >= 32)) {
			body += run.len;
			body_end = i + run.len;
		} else {
			gap += run.len + 1;
		}
		i += MAX(run.len, 1);
	}
	return body >= KEY_MIN;
}

/* Has `text` a random "d", "k" or "p" member before any closing brace? */
static bool
has_private_member(struct span text)
{
	for (size_t i = 0; i + 3 < text.len && text.data[i] != '}'; i++) {
		const uint8_t *p = text.data + i;
		size_t at = i + 2;
		struct span value;

		if (p[0] != '"' ||
		    (p[1] != 'd' && p[1] != 'k' && p[1] != 'p') ||
		    (p[2] != '"' && p[2] != '\\'))
			continue;
		while (
		    at < MIN(text.len, i + 16) && !ascii_alnum(text.data[at]))
			at++;
		value = alnum_run(text, at, "_-");
		if (value.len >= 40 && is_random(value))
			return true;
	}
	return false;
}

bool
plausible_json_key(const struct match *match)
{
	const struct span behind = match->behind;
	const uint8_t *open = memrchr(behind.data, '{', behind.len);
	const uint8_t *start = open != NULL ? open : behind.data;

	match_spend(match, 4 * match->ahead.len);
	return has_private_member(SPAN(
	    start, (size_t)(match->ahead.data - start) + match->ahead.len));
}

bool
plausible_jwt(const struct match *match)
{
	return !is_published(SPAN(match->text.data, 32)) &&
	    !is_placeholder(match->value);
}

static bool
is_example_host(struct span host)
{
	for (size_t i = 0; i < host.len;) {
		const struct span label = alnum_run(host, i, "_-");

		if (longest_at(label, 0, example_labels) != label.len)
			return mentions_in_any_case(host, "example");
		i += label.len + 1;
	}
	return true;
}

static bool
is_login(struct span user, struct span password, struct span host)
{
	if (!is_password(password) || span_equal(user, password))
		return false;

	/* "SAS_KEY@SERVICE_NAME" and "dbpasswd@dbhost" only name the parts. */
	if (count_class(password, ascii_digit) == 0 &&
	    alnum_run(password, 0, "_").len == password.len &&
	    name_kind(password) != NAME_ORDINARY && !has_any(host, ".") &&
	    (ends_with_one_of(host, "host") ||
		count_class(host, ascii_lower) == 0))
		return false;
	return !is_example_host(host) ||
	    (password.len >= 10 && is_random(password));
}

bool
plausible_url(const struct match *match)
{
	const uint8_t *user = match->text.data;

	user += strspn((const char *)user, ":/\\");
	return is_login(SPAN(user, (size_t)(match->value.data - 1 - user)),
	    match->value, alnum_run(match->ahead, 1, "_-."));
}

/* Sentry's address has a key in it that is made to be published. */
bool
plausible_url_token(const struct match *match)
{
	const struct span host = alnum_run(match->ahead, 1, "_-.");

	return is_random(match->value) && !is_example_host(host) &&
	    !mentions(host, "sentry");
}

bool
plausible_go_dsn(const struct match *match)
{
	const struct span login = tail_after(match->behind, " \"'`");
	const struct span password = tail_after(login, ":");

	return password.len < login.len &&
	    is_login(tail_after(
			 SPAN(login.data, login.len - password.len - 1), "=/"),
		password, alnum_run(match->ahead, 0, "_-."));
}

/* With commas, the line is a function call with keyword arguments. */
bool
plausible_libpq(const struct match *match)
{
	static const char others[] = "host= hostaddr= dbname=";
	const struct span before = tail_after(match->behind, ",");
	const struct span after = alnum_run(match->ahead, 0, " '=_-.");

	return is_password(match->value) && !has_any(match->value, "(),") &&
	    (mentions(before, others) || mentions(after, others));
}

bool
plausible_connection(const struct match *match)
{
	static const char others[] = "server= source= host= uid= user= id= "
				     "database= jdbc: ://";
	const struct span behind = match->behind;
	const uint8_t *newline = memrchr(behind.data, '\n', behind.len);
	const uint8_t *line = newline != NULL ? newline : behind.data;

	return is_password(match->value) && !has_any(match->value, "(),") &&
	    mentions_in_any_case(
		SPAN(line, (size_t)(match->text.data - line)), others);
}
