#include "jbx-sandbox/guard/secrets.h"

#include <sys/param.h>

#include <assert.h>
#include <string.h>

#include "jbx-sandbox/guard/filekind.h"
#include "jbx-sandbox/guard/plausible.h"
#include "jbx-sandbox/guard/secret_rules.h"
#include "jbx-sandbox/guard/wide.h"

/* Scan in pieces, so that a few wide strings in a large binary cost little. */
#define WIDE_PIECE KIB(128)

static_assert((MATCH_BEHIND + MATCH_AHEAD + 2) * 4 <= SECRET_OVERLAP,
    "what one piece leaves out, even of UTF-32, the next must cover");

/* Two matchers, so that common words like "key" do not slow source code. */
static struct matcher for_code, for_config;

void
secrets_init(void)
{
	if (for_code.filter.count > 0)
		return;
	for (size_t i = 0; i < secret_rule_count; i++)
		if (!secret_rules[i].config_only)
			matcher_add(
			    &for_code, &secret_rules[i].pattern, (uint16_t)i);
	for_config = for_code;
	for (size_t i = 0; i < secret_rule_count; i++)
		if (secret_rules[i].config_only)
			matcher_add(
			    &for_config, &secret_rules[i].pattern, (uint16_t)i);
}

bool
secrets_is_config(const char *path)
{
	return file_is_config(path);
}

struct hunt {
	struct secret *secret;
	size_t
	    vague_until; /* 0, or the end of a match that names no provider */
};

/* In `token = ghp_...`, go on to the rule that can say whose token it is. */
static bool
judge(void *arg, const struct match *match)
{
	const struct secret_rule *rule = &secret_rules[match->id];
	struct hunt *hunt = arg;

	if (hunt->vague_until != 0 && match->offset >= hunt->vague_until)
		return true;
	if (!(rule->plausible != NULL ? rule->plausible : plausible_token)(
		match))
		return false;
	*hunt->secret = (struct secret){ rule->name, match->offset };
	if (rule->config_only && hunt->vague_until == 0)
		hunt->vague_until = match->offset + match->text.len;
	return !rule->config_only;
}

static bool
find_narrow(struct matcher *matcher, struct span text, bool first, bool last,
    struct secret *secret)
{
	struct hunt hunt = { secret };
	const struct search search = {
		.text = text,
		.from = first ? 0 : MATCH_BEHIND,
		.to = text.len - (last ? 0 : MIN(text.len, MATCH_AHEAD)),
		.steps = UINT64_MAX,
		.found = judge,
		.arg = &hunt,
	};

	/* The result if matching fails: what cannot be judged is hidden. */
	*secret = (struct secret){ "unscannable", 0 };
	return matcher_search(matcher, &search) != SEARCH_FINISHED ||
	    hunt.vague_until != 0;
}

static bool
find_wide(struct matcher *matcher, struct span bytes, bool first, bool last,
    struct secret *secret)
{
	struct wide_form forms[WIDE_FORMS_MAX];
	const size_t count = wide_detect(bytes, forms);
	autobuf struct buf narrow = { 0 };

	for (size_t i = 0; i < count; i++) {
		narrow.len = 0;
		wide_narrow(&narrow, bytes, forms[i]);
		if (find_narrow(
			matcher, buf_span(&narrow), first, last, secret)) {
			secret->offset =
			    forms[i].skip + secret->offset * forms[i].width;
			return true;
		}
	}
	return false;
}

#define PEM_BEGIN "-----BEGIN "

static bool
has_public_label(struct span rest, bool last)
{
	static const char *const labels[] = { "CERTIFICATE-",
		"CERTIFICATE REQUEST-", "TRUSTED CERTIFICATE-", "X509 CRL-",
		"PUBLIC KEY-", "RSA PUBLIC KEY-", "DH PARAMETERS-" };

	for (size_t i = 0; i < nitems(labels); i++) {
		const size_t len = strlen(labels[i]);

		if (rest.len < len ? !last :
				     memcmp(rest.data, labels[i], len) == 0)
			return true;
	}
	return false;
}

/* A file that is named as PEM counts as a key unless its blocks are public. */
static bool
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
	return !known;
}

bool
secrets_find(const char *path, struct span bytes, bool first, bool last,
    struct secret *secret)
{
	struct matcher *matcher =
	    file_is_config(path) || file_kind(path) == KIND_SHELL ?
	    &for_config :
	    &for_code;

	if (find_narrow(matcher, bytes, first, last, secret) ||
	    (bytes.len > 0 && file_is_pem(path) &&
		find_in_pem(bytes, first, last, secret)))
		return true;
	for (size_t at = 0; at < bytes.len; at += WIDE_PIECE - SECRET_OVERLAP) {
		const struct span piece =
		    SPAN(bytes.data + at, MIN(bytes.len - at, WIDE_PIECE));
		const bool ends = at + piece.len == bytes.len;

		if (find_wide(matcher, piece, first && at == 0, last && ends,
			secret)) {
			secret->offset += at;
			return true;
		}
		if (ends)
			break;
	}
	return false;
}
