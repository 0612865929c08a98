#include "jbx-sandbox/guard/shape.h"

#include <sys/param.h>

#include "common/wire/base64.h"
#include "jbx-sandbox/guard/words.h"

/* Eight equal or consecutive characters do not come about by chance. */
#define RUN_MAX 8

/* Besides letters and digits, what the tokens that machines issue have. */
#define TOKEN_SIGNS "+/=_-.~:|"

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
    "V3ry_S3nsit1ve "                            /* Ruby's URI */
    "dqTcvCH1vGWJxfSeofSA "                      /* Telegram */
    "eyJzdWIiOiIxMjM0NTY3ODkw "                  /* jwt.io */
    "eyJpc3MiOiJqb2Ui";                          /* RFC 7519 */

/* Placeholder passwords, and the well-known defaults of products. */
static const char stand_ins[] =
    "password passwd pass pwd pw secret token key "
    "test admin root user username guest default foo bar baz foobar abc "
    "postgres mysql redis mongo my db some the super top here name x oauth basic";

/* Is this in lower case, capitalised or in capitals, as people write words? */
static bool
one_case(struct span word)
{
	for (size_t i = 2; i < word.len; i++)
		if (ascii_upper(word.data[i]) != ascii_upper(word.data[1]))
			return false;
	return true;
}

size_t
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

bool
is_published(struct span text)
{
	return mentions(text, published);
}

bool
is_placeholder(struct span value)
{
	const struct span start = SPAN(value.data, MIN(value.len, 48));

	if (count_distinct(value) < MIN(value.len / 3, 8) ||
	    has_run(start, 0) || has_run(start, 1) || is_published(start) ||
	    mentions_in_any_case(start, placeholders))
		return true;
	for (size_t i = 0; i < start.len; i++)
		if ((i == 0 || !ascii_alnum(start.data[i - 1])) &&
		    written_at(start, i, short_placeholders))
			return true;
	return false;
}

bool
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

bool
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

bool
is_random(struct span value)
{
	const size_t digits = count_class(value, ascii_digit);
	const size_t letters = count_class(value, ascii_letter);

	return (is_mixed(value) || (digits > 0 && letters > 2) ||
		   (value.len >= 32 && digits + letters == value.len)) &&
	    !is_wordy(value) && !is_placeholder(value);
}

bool
is_template(struct span value)
{
	const uint8_t first = value.data[0], last = last_byte(value);
	const uint8_t ends[] = { first, last };

	if (mentions(value, "*** ... -----") ||
	    (first == '@' && has_any(value, "_") &&
		count_class(value, ascii_lower) == 0) ||
	    (mentions(value, "${ {{ #{ %{ {$") &&
		(has_any(tail_after(value, "{"), "}") || last == '{' ||
		    is_wordy(value))) ||
	    mentions(SPAN(ends, 2), "{} [] () %%"))
		return true;

	/* A generated password may have these characters too. */
	return (mentions(value, "$( %( %s") ||
		   (first == '$' && !in_set(last, "!#?*&@"))) &&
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

bool
is_password(struct span password)
{
	return password.len >= 6 && !is_template(password) &&
	    !is_stand_in(password) && !is_placeholder(password);
}

bool
decode_text(struct buf *out, struct span text)
{
	if (!base64_decode(out, text))
		return false;
	for (size_t i = 0; i < out->len; i++)
		if (out->data[i] > '~' ||
		    (out->data[i] < ' ' && !ascii_space(out->data[i])))
			return false;
	return out->len > 0;
}

static bool
is_sign(uint8_t c)
{
	return c > ' ' && c <= '~' && !ascii_alnum(c) && !in_set(c, "_-./:");
}

static bool
is_foreign(uint8_t c)
{
	return c > '~' || (c < ' ' && c != '\t');
}

static bool
is_all(struct span value, const char *extra)
{
	return alnum_run(value, 0, extra).len == value.len;
}

/* How often the kind of character changes, but for a word's capital. */
static size_t
count_changes(struct span value)
{
	size_t changes = 0;

	for (size_t i = 1; i < value.len; i++) {
		const uint8_t a = value.data[i - 1], b = value.data[i];

		if (ascii_alnum(a) && ascii_alnum(b))
			changes += ascii_digit(a) != ascii_digit(b) ||
			    (ascii_lower(a) && ascii_upper(b));
	}
	return changes;
}

static size_t
longest_run(struct span value)
{
	size_t longest = 0;

	for (size_t i = 0, len; i < value.len; i += len + 1) {
		len = alnum_run(value, i, "").len;
		longest = MAX(longest, len);
	}
	return longest;
}

/* Random letters are capitals half of the time, and those of a name are not. */
static bool
is_camel_case(struct span value)
{
	return count_class(value, ascii_letter) == value.len &&
	    is_mixed(value) && count_class(value, ascii_upper) * 4 < value.len;
}

/* Did a generator make it? Unlike is_random(), this turns down "I2C_BUS0_en".
 */
static bool
is_generated(struct span value)
{
	const size_t alnum = count_class(value, ascii_alnum);
	const size_t changes = count_changes(value);

	if (value.len < 10 || !is_random(value) || is_camel_case(value))
		return false;
	if (is_all(value, TOKEN_SIGNS))
		return (changes * 6 >= alnum ||
			   (alnum == value.len && alnum >= 20 &&
			       changes >= 2)) &&
		    (longest_run(value) * 2 > MIN(value.len, 20) ||
			(value.len >= 16 && changes * 3 >= alnum &&
			    (is_mixed(value) || is_all(value, "-"))));
	return (is_mixed(value) ||
		   (value.len >= 40 && count_class(value, is_sign) > 3)) &&
	    !mentions(value, "[' '] &#3") &&
	    (changes + count_class(value, is_sign)) * 4 >= value.len &&
	    count_distinct(first_bytes(value, 24)) * 3 >=
	    MIN(value.len, 24) * 2;
}

/* Does it say where a secret is, or is it a digest or a ciphertext of one? */
static bool
is_reference(struct span value)
{
	static const char starts[] =
	    "arn: file: env: vault: op: urn: ref+ classpath: npm: workspace: ./ ../ ~/ "
	    "sha1- sha1$ sha256 sha384- sha512 md5$ pbkdf2 scrypt: enc[ enc( "
	    "$1$ $2a$ $2b$ $2y$ $5$ $6$ $y$ $p$ $apr1$ $argon $pbkdf2 $scrypt "
	    "$ansible_vault $bcrypt {pbkdf2 {sha {ssha {md5 {crypt {bcrypt {cipher";
	const struct span user = alnum_run(value, 0, "_-.+");
	const struct span host = alnum_run(after(value, user.len + 1), 0, "-.");
	const struct span ending = tail_after(value, ".");
	const bool dotted = ending.len < value.len && ending.len >= 2 &&
	    count_class(ending, ascii_lower) == ending.len;

	if (longest_at(value, 0, starts) > 0 || mentions(value, ":// :\\"))
		return true;
	if (byte_at(value, user.len) == '@')
		return dotted && user.len + 1 + host.len == value.len;
	return is_all(value, "_-./\\:") &&
	    ((dotted && ending.len <= 4) ||
		(has_any(value, "/\\") && is_wordy(value)));
}

/* As a package's manifest has them: "^1.7.1-beta.2". */
static bool
is_version(struct span value)
{
	size_t at = longest_at(value, 0, "v ^ ~ = == >= ~>");

	for (size_t dots = 0; dots < 2; dots++) {
		const size_t start = at;

		while (ascii_digit(byte_at(value, at)))
			at++;
		if (at == start || at > start + 4 ||
		    !in_set(byte_at(value, at++), dots == 0 ? "." : ".-"))
			return false;
	}
	return ascii_digit(byte_at(value, at));
}

/* As a form's validator has them: "required|min:8". */
static bool
is_rule_list(struct span value)
{
	return is_all(value, "|:,_") && has_any(value, ":") &&
	    has_any(value, "|,") && count_class(value, ascii_upper) == 0 &&
	    is_wordy(value);
}

/* Is it a piece of a program: a variable, a call, markup or a pattern? */
static bool
is_code(struct span value)
{
	const uint8_t first = value.data[0], last = last_byte(value);
	const struct span name =
	    alnum_run(value, in_set(first, "$@%&*#:."), "_.:-");
	const uint8_t next =
	    byte_at(after(value, (size_t)(name.data - value.data)), name.len);

	if (mentions(value,
		"a-z A-Z 0-9 a-f (?: (?= \\d+ \\w+ \\s* \\s+ \\u0 \\u2 \\ud {0} {1} %Y- %02 %04 %08") ||
	    (mentions(value, "\\[") && mentions(value, "\\]")) ||
	    (mentions(value, "[\"") && mentions(value, "\"]")) ||
	    (has_any(value, "\"") && mentions(value, "($")) ||
	    (mentions(value, "\\x") && value.len < 20))
		return true;
	if (is_generated(value) ||
	    (is_mixed(value) && count_class(value, is_sign) > 4 &&
		count_distinct(value) * 5 >= value.len * 4))
		return false;
	return (first == '<' && last == '>') ||
	    (next == '$' &&
		count_class(tail_after(value, "$"), ascii_upper) > 2) ||
	    (in_set(first, "+,.)") && in_set(last, "+,.(=")) ||
	    (name.len > 1 && in_set(next, "([{") && has_any(value, ")]}")) ||
	    mentions(value, "<% <? </ /> () [] {} -> :: =>");
}

/* Four or more words between dashes or spaces, and no sentence. */
static bool
is_passphrase(struct span value)
{
	static const char of_messages[] =
	    "the not must too and for with this that are was has been "
	    "required invalid enter field input form auth user reset new";
	size_t words = 0, letters = 0;

	for (struct span rest = value; rest.len > 0; words++) {
		const struct span word = take_name_part(&rest);

		if (word.len < 3 || !pronounceable(word))
			return false;
		letters += word.len;
	}
	return words >= 4 && is_all(value, "- ") &&
	    count_class(value, ascii_lower) == letters &&
	    letters + words - 1 == value.len &&
	    !has_name_part(value, of_messages);
}

/* Four groups of four random letters, as mail services hand out for programs.
 */
static bool
is_grouped(struct span value)
{
	size_t random = 0;

	for (size_t i = 0; i < 4; i++) {
		const struct span group = alnum_run(after(value, i * 5), 0, "");

		if (group.len != 4)
			return false;
		random += count_class(group, ascii_letter) < 4 ||
		    !pronounceable(group);
	}
	return value.len == 19 && random >= 2;
}

/* Do its words make it the name of a setting or an algorithm? */
static bool
is_technical(struct span value)
{
	return mentions_in_any_case(value, "passw secret token") ||
	    has_name_part(value,
		"pass pwd pw key auth oauth sha md aes rsa des hmac hs rs es utf "
		"base pkcs tls ssl int uint ipv test id");
}

/* A word with digits, and no sign: "sunshine42", or "Blue-Falcon-42". */
static bool
is_plain_password(struct span value)
{
	if (is_grouped(value))
		return true;
	if (is_technical(value))
		return false;
	if (count_class(value, ascii_digit) == 0)
		return is_passphrase(value);
	if (is_all(value, ""))
		return value.len >= 7;
	return is_all(value, "_-.") && value.len >= 10 &&
	    (is_mixed(value) || is_all(after(value, value.len - 4), "")) &&
	    longest_run(value) >= 4U + !is_mixed(value) &&
	    ascii_digit(last_byte(value)) &&
	    count_class(value, ascii_lower) > 0 &&
	    count_class(value, ascii_digit) >= 2;
}

/* Is it a default, or a stand-in that no year or sign has made personal? */
static bool
is_unset(struct span value)
{
	const bool personal = count_class(value, is_sign) > 0 &&
	    count_class(value, ascii_digit) >= 2 && !mentions(value, "123");
	const bool number = count_class(value, ascii_digit) == value.len &&
	    value.len >= 6 && !mentions(value, "1234");
	autobuf struct buf decoded = { 0 };

	if (is_all(value, "+/=") && value.len % 4 == 0 && value.len <= 64 &&
	    decode_text(&decoded, value))
		value = buf_span(&decoded);
	return is_placeholder(value) ||
	    (is_stand_in(value) && !personal && !number) ||
	    mentions_in_any_case(value, "change_me change-me changeit") ||
	    is_one_of(value,
		"true false null none undefined required optional string empty "
		"hunter2 prompt todo unset disabled enabled hidden");
}

/* A word, digits and a sign, as a person adds them to satisfy a form. */
static bool
is_strong_password(struct span value)
{
	return value.len >= 8 && value.len <= 40 &&
	    is_all(value, "!@#$%^&*?+~_-") && count_class(value, is_sign) > 0 &&
	    count_class(value, ascii_digit) > 0 &&
	    count_class(value, ascii_lower) > 1 &&
	    (is_mixed(value) || is_sign(last_byte(value)));
}

static bool
has_shape(struct span value, enum demand demand)
{
	const size_t digits = count_class(value, ascii_digit);

	if (demand == DEMAND_ANY)
		return !is_technical(value) || digits > 0 || is_random(value);
	if (has_any(value, " \t"))
		return demand == DEMAND_PLAIN && is_plain_password(value);

	/* "pwdMin8bit" is the name of another setting. */
	if (value.len < 16 && is_all(value, "") &&
	    longest_at(value, 0, "pwd") > 0)
		return false;
	if (demand == DEMAND_LONG)
		return value.len >= 20 && is_all(value, TOKEN_SIGNS) &&
		    is_generated(value);
	if (is_generated(value))
		return demand != DEMAND_RANDOM || value.len >= 12;
	if (demand == DEMAND_RANDOM || count_class(value, ascii_letter) < 3)
		return false;
	if (is_technical(value) && count_class(value, is_sign) <= 2 &&
	    !in_set(last_byte(value), "!#@*?$"))
		return false;
	if (is_strong_password(value))
		return true;
	if (demand == DEMAND_STRONG)
		return false;
	if (count_class(value, is_sign) > 0)
		return value.len >= 6 &&
		    (digits > 0 || is_random(value) ||
			(is_mixed(value) && count_class(value, is_sign) > 1)) &&
		    !(has_any(value, "=") && !is_mixed(value));
	return is_plain_password(value) ||
	    (value.len >= 8 &&
		count_class(value, ascii_lower) + is_all(value, "") > 0 &&
		longest_run(value) * 2 > value.len && is_random(value) &&
		!is_camel_case(value) && (digits > 0 || is_mixed(value)));
}

bool
meets_demand(struct span value, enum demand demand)
{
	const uint8_t first = byte_at(value, 0);

	if (value.len < 4 || count_class(value, is_foreign) * 4 > value.len ||
	    !has_shape(value, demand))
		return false;

	/* "$name2" is a variable, but "$unshine42!" is not. */
	if (in_set(first, "$%@") && is_all(after(value, 1), "_.:") &&
	    (!is_mixed(value) || is_wordy(value) ||
		count_class(value, ascii_digit) == 0))
		return false;
	return count_distinct(value) >= 4 && !is_template(value) &&
	    !is_reference(value) && !is_version(value) &&
	    !is_rule_list(value) && !is_code(value) && !is_unset(value);
}
