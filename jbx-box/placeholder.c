#include "jbx-box/placeholder.h"

#include <ctype.h>
#include <sodium.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* So that whoever sees one knows it for what it is, where letters may stand. */
#define MARK "JailboxPlaceholder"

/* The least of a key that no prefix may give away. */
#define HIDDEN_MIN 10

/* {"alg":"RS256"}.{"exp":4102444800}. */
#define JWT_START "eyJhbGciOiJSUzI1NiJ9.eyJleHAiOjQxMDI0NDQ4MDB9."

/* The first that matches is kept. */
static const char *const prefixes[] = { "sk-ant-api03-", "sk-ant-oat01-",
	"sk-ant-admin01-", "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-",
	"sk-or-v1-", "sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_",
	"AIza", "ya29.", "github_pat_", "ghp_", "gho_", "ghs_", "ghu_",
	"glpat-", "gsk_", "hf_", "npm_", "pypi-", "xai-", "pplx-", "r8_",
	"xoxb-", "xoxp-", "xapp-", "lin_api_", "dop_v1_", "hvs.", "SG." };

/* The first that has all the letters and digits of a key is used. */
static const char *const alphabets[] = { DIGITS, DIGITS "abcdef",
	DIGITS "ABCDEF", DIGITS LOWER, DIGITS UPPER, DIGITS LOWER UPPER };

static bool
begins(struct span text, const char *prefix)
{
	return text.len >= strlen(prefix) + HIDDEN_MIN &&
	    memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static size_t
count_of(struct span text, uint8_t c)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += text.data[i] == c;
	return count;
}

static bool
is_uuid(struct span text)
{
	return text.len == 36 && count_of(text, '-') == 4 &&
	    text.data[8] == '-' && text.data[13] == '-' &&
	    text.data[18] == '-' && text.data[23] == '-';
}

static bool
is_jwt(struct span text)
{
	return begins(text, "eyJ") && count_of(text, '.') == 2 &&
	    text.len >= strlen(JWT_START) + HIDDEN_MIN;
}

static const char *
alphabet_of(struct span text)
{
	size_t chosen = 0;

	for (size_t i = 0; i < text.len;) {
		if (!isalnum(text.data[i]) ||
		    strchr(alphabets[chosen], text.data[i]) != NULL) {
			i++;
		} else {
			chosen++;
			i = 0;
		}
	}
	return alphabets[chosen];
}

/* Fill `out` to `len` bytes with characters that depend on `name` alone. */
static void
fill(struct buf *out, size_t len, const char *alphabet, const char *name)
{
	uint8_t seed[randombytes_SEEDBYTES];
	uint8_t *rest = buf_reserve(out, len - out->len);

	crypto_hash_sha256(seed, (const uint8_t *)name, strlen(name));
	randombytes_buf_deterministic(rest, len - out->len, seed);
	for (; out->len < len; out->len++, rest++)
		*rest = (uint8_t)alphabet[*rest % strlen(alphabet)];
}

struct span
secret_trim(struct span value)
{
	while (value.len > 0 && isspace(value.data[0]))
		value = SPAN(value.data + 1, value.len - 1);
	while (value.len > 0 && isspace(value.data[value.len - 1]))
		value.len--;
	return value;
}

char *
placeholder_make(const char *name, struct span value)
{
	const struct span key = secret_trim(value);
	autobuf struct buf out = { 0 };
	const char *alphabet;

	if (is_jwt(key)) {
		buf_add_str(&out, JWT_START);

		/* Base64 cannot end in a lone digit: add a space to the header.
		 */
		if ((key.len - out.len) % 4 == 1) {
			out.len = strcspn(JWT_START, ".");
			buf_printf(&out, "IA%s", strchr(JWT_START, '.'));
		}
	}
	for (size_t i = 0; out.len == 0 && i < nitems(prefixes); i++)
		if (begins(key, prefixes[i]))
			buf_add_str(&out, prefixes[i]);
	alphabet = alphabet_of(SPAN(key.data + out.len, key.len - out.len));
	if (strlen(alphabet) == strlen(DIGITS LOWER UPPER) &&
	    key.len >= out.len + strlen(MARK) + HIDDEN_MIN && !is_uuid(key))
		buf_add_str(&out, MARK);
	fill(&out, key.len, alphabet, name);
	for (size_t i = 0; is_uuid(key) && i < key.len; i++)
		if (key.data[i] == '-')
			out.data[i] = '-';
	return xstrdup(buf_cstr(&out));
}
