#include "jbx-sandbox/guard/keyfile.h"

#include <sys/param.h>

#include "common/text/utf8.h"
#include "jbx-sandbox/guard/lexer.h"
#include "jbx-sandbox/guard/secret_name.h"
#include "jbx-sandbox/guard/shape.h"
#include "jbx-sandbox/guard/words.h"

/* More than this is a document about passwords, or a dictionary of them. */
#define PASSWORD_FILE_MAX KIB(2)
#define WORDS_PER_LINE 6

#define PEM_BEGIN "-----BEGIN "

static bool
has_public_label(struct span rest, bool last)
{
	static const char *const labels[] = { "CERTIFICATE-",
		"CERTIFICATE REQUEST-", "TRUSTED CERTIFICATE-", "X509 CRL-",
		"PUBLIC KEY-", "RSA PUBLIC KEY-", "DH PARAMETERS-",
		"EC PARAMETERS-", "X509 CERTIFICATE-",
		"NEW CERTIFICATE REQUEST-", "PKCS7-" };

	for (size_t i = 0; i < nitems(labels); i++) {
		const size_t len = strlen(labels[i]);

		if (rest.len < len ? !last :
				     memcmp(rest.data, labels[i], len) == 0)
			return true;
	}
	return false;
}

/* Take an element of DER that has this tag, leaving what it holds in `body`. */
static bool
take_der(struct cursor *in, uint8_t tag, struct span *body)
{
	size_t len;

	if (byte_at(in->rest, 0) != tag)
		return false;
	cursor_u8(in);
	if ((len = cursor_u8(in)) == 0x81) {
		len = cursor_u8(in);
	} else if (len == 0x82) {
		len = (size_t)cursor_u8(in) << 8;
		len |= cursor_u8(in);
	} else if (len >= 0x80) {
		return false;
	}
	*body = cursor_raw(in, len);
	return true;
}

/*
 * A certificate, a request and a revocation list are two sequences and a bit
 * string, and a public key is one and a bit string. No private key is.
 */
static bool
is_public_der(struct span bytes)
{
	const uint8_t sequence = 0x30, bit_string = 0x03;
	struct cursor in = cursor_over(bytes);
	struct span body;

	if (!take_der(&in, sequence, &body) || !cursor_end(&in))
		return false;
	in = cursor_over(body);
	if (!take_der(&in, sequence, &body))
		return false;
	take_der(&in, sequence, &body);
	return take_der(&in, bit_string, &body) && cursor_end(&in);
}

bool
find_in_pem(struct span bytes, bool first, bool last, struct secret *secret)
{
	const uint8_t *at = bytes.data, *end = bytes.data + bytes.len;
	bool known = !first;

	*secret = (struct secret){ "not-a-certificate", 0 };
	while ((at = memmem(at, (size_t)(end - at), PEM_BEGIN,
		    strlen(PEM_BEGIN))) != NULL) {
		secret->offset = (size_t)(at - bytes.data);
		at += strlen(PEM_BEGIN);
		if (!has_public_label(SPAN(at, (size_t)(end - at)), last))
			return true;
		known = true;
	}
	return !known && !(last && is_public_der(bytes));
}

/* What the name of a file, or else of its directory, promises of its words. */
static enum name_kind
kind_of_path(const char *path)
{
	const struct span name = tail_after(span_of(path), "/");
	const struct span above = first_bytes(span_of(path),
	    strlen(path) - name.len - (name.data != (const uint8_t *)path));
	struct span stem = name;

	if (ends_with_one_of(stem, ".txt"))
		stem.len -= strlen(".txt");
	if (is_one_of(tail_after(above, "/."),
		"secrets secret credentials creds passwords") &&
	    !names_attribute(stem) &&
	    !has_name_part(stem, "readme gitignore gitkeep license owners"))
		return NAME_PASSWORD;
	if (is_one_of(stem, "userlist login logins auth seed") ||
	    (has_name_part(stem, "recovery backup seed") &&
		has_name_part(stem, "codes phrase words")))
		return NAME_PASSWORD;
	if (ends_with_one_of(stem, "file"))
		stem.len -= strlen("file");
	return name_kind(stem);
}

/* A recovery code: "3f9a1-0c2e7", or "48151623". */
static bool
is_code_number(struct span word)
{
	return word.len >= 8 && count_class(word, ascii_digit) >= 3 &&
	    alnum_run(word, 0, "-").len == word.len &&
	    alnum_run(word, 0, "").len >= 4 &&
	    tail_after(word, "-").len == alnum_run(word, 0, "").len &&
	    !is_placeholder(word);
}

bool
find_in_password_file(const char *path, const struct file_role *file,
    struct span text, struct secret *secret)
{
	struct span rest = without_bom(text), value = { 0 };
	enum name_kind kind;
	enum demand demand;
	size_t lines = 0, words = 0;

	if (!file->plain || file->reference || text.len > PASSWORD_FILE_MAX ||
	    (kind = kind_of_path(path)) == NAME_ORDINARY)
		return false;
	while (ascii_space(last_byte(rest)))
		rest.len--;
	demand = kind == NAME_VAGUE           ? DEMAND_LONG :
	    kind == NAME_KEY || file->example ? DEMAND_STRONG :
						DEMAND_PLAIN;
	if (!has_any(rest, "\n") &&
	    meets_demand(rest,
		demand == DEMAND_PLAIN && count_class(rest, ascii_space) == 0 ?
		    DEMAND_ANY :
		    demand))
		value = rest;

	/* A list has a secret or two to a line, perhaps after a user's name. */
	while (rest.len > 0) {
		struct span word;

		lines += take_newline(&rest);
		take_blanks(&rest);
		if (quote_length(rest) == 0 || !take_string(&rest, &word))
			word = take_bare(&rest, ":=");
		if (word.len == 0 && !in_set(byte_at(rest, 0), "\r\n"))
			rest = after(rest, 1);
		words += word.len > 0;
		if (value.len == 0 && !mentions(word, "(\" ($") &&
		    (meets_demand(word,
			 has_any(word, "-.") ? MAX(demand, DEMAND_STRONG) :
					       demand) ||
			(demand == DEMAND_PLAIN && is_code_number(word))))
			value = word;
	}
	if (value.len == 0 || (kind < NAME_SECRET && lines > 20) ||
	    words > (lines + 1) * WORDS_PER_LINE)
		return false;
	*secret = (struct secret){ PASSWORD_FILE_RULE,
		(size_t)(value.data - text.data), value.len };
	return true;
}
