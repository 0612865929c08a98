#include "jbx-sandbox/guard/plausible.h"

#include <sys/param.h>

#include <string.h>

#include "jbx-sandbox/guard/ascii.h"

/* The shortest private key, Ed25519's in PuTTY's format, in base64. */
#define KEY_MIN 44

/* The most that stands between a key's first line and its body. */
#define KEY_HEADERS_MAX 400

/* Eight equal or consecutive characters do not come about by chance. */
#define RUN_MAX 8

/* The lists below are of words between spaces. */
static const char placeholders[] =
    "example sample placeholder redacted "
    "changeme replace insert xxxxxx notreal deadbeef";

/* Short placeholders occur by chance, so they count only at a word's start. */
static const char short_placeholders[] = "your dummy fake xxxx";

/* Parts of the credentials that vendors print in their documentation. */
static const char published[] =
    "Eby8vdM02xNOcqFlqUwJ " /* Azure's storage emulator */
    "C2y6yDjf5/R+ob0N8A7C " /* Azure's Cosmos DB emulator */
    "16C7e42F292c6912E771 " /* GitHub */
    "4eC39HqLyjWDarjtT1zd BQokikJOvBiI2HlWgH4o " /* Stripe */
    "dqTcvCH1vGWJxfSeofSA "                      /* Telegram */
    "eyJzdWIiOiIxMjM0NTY3ODkw "                  /* jwt.io */
    "eyJpc3MiOiJqb2Ui";                          /* RFC 7519 */

/* Placeholder passwords, and the well-known defaults of products. */
static const char stand_ins[] =
    "password passwd pass pwd pw secret token key "
    "test admin root user username guest default foo bar baz foobar abc "
    "postgres mysql redis mongo my db some the super top here name x oauth basic";

/* The words that the host names in examples are made of. */
static const char example_labels[] =
    "com org net local www db host hostname "
    "server domain foo bar baz test localhost 127 0 1 proxy myhost myserver mydomain "
    "somehost";

/* What makes "key" a secret one, and what makes any name harmless. */
static const char secret_keys[] =
    "api access secret private priv auth app "
    "master encrypt signing license client account service shared session";
static const char harmless_names[] =
    "public publishable gpg_key pgp_key "
    "cache_key idempotency continuation pagetoken page_token nexttoken next_token "
    "synctoken changetoken clienttoken requesttoken";

/* After the word for a secret, these name something about it: "TOKEN_URL". */
static const char attributes[] =
    "id ids uuid guid name names alias label url uri endpoint host domain address addr "
    "file filename path dir arn ref version type format algorithm alg header prefix "
    "pattern regex hash sha sha1 sha256 md5 digest checksum fingerprint thumbprint "
    "pub user username email contract mint program marker expiry expires";

static bool
next_word(const char **list, struct span *word)
{
	*word = SPAN(*list, strcspn(*list, " "));
	*list += word->len + ((*list)[word->len] == ' ');
	return word->len > 0;
}

/* Is this in lower case, capitalised or in capitals, as people write words? */
static bool
one_case(struct span word)
{
	for (size_t i = 2; i < word.len; i++)
		if (ascii_upper(word.data[i]) != ascii_upper(word.data[1]))
			return false;
	return true;
}

static bool
mentions(struct span text, const char *list)
{
	struct span word;

	while (next_word(&list, &word))
		if (memmem(text.data, text.len, word.data, word.len) != NULL)
			return true;
	return false;
}

static bool
mentions_in_any_case(struct span text, const char *list)
{
	uint8_t folded[MATCH_BEHIND];
	const size_t len = MIN(text.len, sizeof(folded));

	for (size_t i = 0; i < len; i++)
		folded[i] = ascii_fold(text.data[i]);
	return mentions(SPAN(folded, len), list);
}

/* The length of the longest word of `list` at `offset`. */
static size_t
longest_at(struct span text, size_t offset, const char *list)
{
	struct span word;
	size_t longest = 0;

	while (next_word(&list, &word))
		if (ascii_at(text, offset, word, true))
			longest = MAX(longest, word.len);
	return longest;
}

static bool
has_any(struct span text, const char *set)
{
	for (; *set != '\0'; set++)
		if (memchr(text.data, *set, text.len) != NULL)
			return true;
	return false;
}

static size_t
count_class(struct span text, bool (*class)(uint8_t))
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += class(text.data[i]);
	return count;
}

static size_t
count_distinct(struct span text)
{
	bool seen[UINT8_MAX + 1] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++) {
		count += !seen[text.data[i]];
		seen[text.data[i]] = true;
	}
	return count;
}

/* Is there a run like "12345678" or "abcdefgh", or with no step "00000000"? */
static bool
has_run(struct span text, int step)
{
	size_t run = 1;

	for (size_t i = 1; i < text.len && run < RUN_MAX; i++)
		run = ascii_fold(text.data[i]) - ascii_fold(text.data[i - 1]) ==
			step ?
		    run + 1 :
		    1;
	return run == RUN_MAX;
}

/* Is a word of `list` at `offset`, in a case that a person would write? */
static bool
written_at(struct span text, size_t offset, const char *list)
{
	const size_t len = longest_at(text, offset, list);

	return len > 0 && one_case(SPAN(text.data + offset, len));
}

static bool
is_placeholder(struct span value)
{
	const struct span start = SPAN(value.data, MIN(value.len, 48));

	if (count_distinct(value) < MIN(value.len / 3, 8) ||
	    has_run(start, 0) || has_run(start, 1) ||
	    mentions(start, published) ||
	    mentions_in_any_case(start, placeholders))
		return true;
	for (size_t i = 0; i < start.len; i++)
		if ((i == 0 || !ascii_alnum(start.data[i - 1])) &&
		    written_at(start, i, short_placeholders))
			return true;
	return false;
}

static bool
is_mixed(struct span value)
{
	return count_class(value, ascii_upper) > 0 &&
	    count_class(value, ascii_lower) > 0;
}

/* The length of the "word", "Word" or "WORD" that `text` starts with. */
static size_t
word_length(struct span text)
{
	bool (*class)(uint8_t) = ascii_lower;
	size_t len = 1;

	if (text.len > 1 && ascii_upper(text.data[0]) &&
	    ascii_upper(text.data[1]))
		class = ascii_upper;
	while (len < text.len && class(text.data[len]))
		len++;
	return len;
}

/* Could it be English? A long word is allowed one odd pair of letters. */
static bool
pronounceable(struct span word)
{
	/* What follows a to z in 99% of the pairs in technical prose. */
	static const char *const followers[] = { "bcdfgiklmnprstuvwxy",
		"aeijlorsuy", "aceghikloprstuy", "adeilmorsuvwy",
		"abcdefghilmnopqrstuvwxy", "aefilorstuy", "aeghilnorsu",
		"aeiortuy", "abcdefgklmnoprstvxz", "eou", "eilns",
		"abdefilopstuwy", "abeilmopsuw", "acdefgiklnopstuvy",
		"abcdefgiklmnoprstuvw", "adehilmoprstuy", "u",
		"abcdefgiklmnoprstuvwy", "acefhiklmnopstuwy",
		"acefhilmoprstuwy", "abcdefgilmnprstx", "aeio", "aehinorsw",
		"aceipt", "einopst", "ae" };
	size_t odd = 0;

	for (size_t i = 1; i < word.len; i++)
		odd += strchr(followers[ascii_fold(word.data[i - 1]) - 'a'],
			   ascii_fold(word.data[i])) == NULL;
	return odd <= word.len / 6;
}

/* Is it mostly words, like an identifier, a path or a phrase? */
static bool
is_wordy(struct span text)
{
	size_t in_words = 0;

	for (size_t i = 0, len; i < text.len; i += len) {
		bool alone, capitalised;

		len = 1;
		if (!ascii_letter(text.data[i]))
			continue;
		len = word_length(SPAN(text.data + i, text.len - i));
		capitalised = len > 1 && ascii_upper(text.data[i]) &&
		    ascii_lower(text.data[i + 1]);
		alone = (i == 0 || !ascii_alnum(text.data[i - 1])) &&
		    (i + len == text.len || !ascii_alnum(text.data[i + len]));
		if ((alone && len > 1) ||
		    (len + capitalised > 3 &&
			pronounceable(SPAN(text.data + i, len))))
			in_words += len;
	}
	return in_words * 3 >= count_class(text, ascii_alnum) * 2;
}

/* A version or a date has a letter or two; so, now and then, has a hex key. */
static bool
is_random(struct span value)
{
	const size_t digits = count_class(value, ascii_digit);
	const size_t letters = count_class(value, ascii_letter);

	return (is_mixed(value) || (digits > 0 && letters > 2) ||
		   (value.len >= 32 && digits + letters == value.len)) &&
	    !is_wordy(value) && !is_placeholder(value);
}

/* Is it a variable, a format or an expression, to be filled in later? */
static bool
is_template(struct span value)
{

	const uint8_t first = value.data[0], last = value.data[value.len - 1];

	if (mentions(value, "${ {{ #{ *** ...") ||
	    (strchr("{[(%", first) != NULL && strchr("}])%", last) != NULL))
		return true;

	/* A generated password may have these characters too. */
	return (first == '$' || mentions(value, "$( %( %s")) &&
	    !is_random(value);
}

/* Are its letters, if any, all stand-ins, as in "my_password123"? */
static bool
is_stand_in(struct span password)
{
	for (size_t i = 0, len; i < password.len; i += len) {
		len = ascii_letter(password.data[i]) ?
		    longest_at(password, i, stand_ins) :
		    1;
		if (len == 0)
			return false;
	}
	return true;
}

static bool
is_password(struct span password)
{
	return password.len >= 6 && !is_template(password) &&
	    !is_stand_in(password) && !is_placeholder(password);
}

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

/* The letters, digits and bytes of `extra` from `offset` on. */
static struct span
alnum_run(struct span text, size_t offset, const char *extra)
{
	size_t end = offset;

	while (end < text.len &&
	    (ascii_alnum(text.data[end]) ||
		(text.data[end] != '\0' &&
		    strchr(extra, text.data[end]) != NULL)))
		end++;
	return SPAN(text.data + offset, end - offset);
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

	return has_private_member(SPAN(
	    start, (size_t)(match->ahead.data - start) + match->ahead.len));
}

bool
plausible_jwt(const struct match *match)
{
	return !mentions(SPAN(match->text.data, 32), published) &&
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

/* The end of `text`, after the last control character or byte of `stops`. */
static struct span
tail_after(struct span text, const char *stops)
{
	size_t start = text.len;

	while (start > 0 && text.data[start - 1] >= ' ' &&
	    strchr(stops, text.data[start - 1]) == NULL)
		start--;
	return SPAN(text.data + start, text.len - start);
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

/* The name that the literal is part of. */
static struct span
name_of(const struct match *match)
{
	const uint8_t *start = match->text.data;
	const size_t len = alnum_run(match->text, 0, "_-").len;
	size_t back = 0;

	while (back < MIN(match->behind.len, 48) &&
	    (ascii_alnum(*(start - back - 1)) ||
		has_any(SPAN(start - back - 1, 1), "_-.")))
		back++;
	return SPAN(start - back, back + len);
}

static bool
is_one_of(struct span word, const char *list)
{
	return word.len > 0 && longest_at(word, 0, list) == word.len;
}

/* Do the words after the literal's own make it the name of something else? */
static bool
names_attribute(const struct match *match)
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
	while (before.len > 0 &&
	    has_any(SPAN(before.data + before.len - 1, 1), " \t(\"'"))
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
	const bool attested = span_equal(name, span_of("sessionKey")) &&
	    mentions(match->behind, "\"jailbox-attestation\"");

	return contract || site_key || attested ||
	    mentions_in_any_case(name, harmless_names);
}

bool
plausible_assignment(const struct match *match)
{
	/* References to a secret, and the digests and ciphertexts of one. */
	static const char indirect[] =
	    "http: https: arn: file: env: vault: op: "
	    "sha1- sha256 sha384- sha512- enc[ enc( $2a$ $2b$ $2y$ $6$ $5$ $argon "
	    "./ ../ ~/ ^ >=";
	const struct span name = name_of(match), value = match->value;

	/* With no space or quote, as in "arn:aws:secret:name", it is a path. */
	if (*(value.data - 1) == ':')
		return false;
	if (!is_assigned(match, name) || names_attribute(match))
		return false;
	if (ascii_at(match->text, 0, span_of("key"), true) &&
	    !mentions(name, "_KEY") && !mentions_in_any_case(name, secret_keys))
		return false;
	return longest_at(value, 0, indirect) == 0 && !is_template(value) &&
	    is_random(value) && !is_public(match, name);
}
