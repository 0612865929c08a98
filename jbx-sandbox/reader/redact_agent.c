/*
 * An agent's settings, in JSON with or without comments or in TOML. They must
 * still work, so a secret is left out instead of being overwritten: a made-up
 * key there would outrank the placeholder in the environment. The file is
 * written afresh from its names and values, without its comments.
 *
 * The two formats nest alike, and no value is decoded, so one parser reads
 * both.
 */
#include <fnmatch.h>

#include "common/text/jsonr.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/redact.h"

#define RANDOM_WORD_MIN 12
#define SECRET_MIN_LEN 4 /* so that a rule such as Bash(gh auth:*) stays */
#define NUMBER_MAX_LEN 8
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
#define NAME_CHARACTERS CAPITALS "abcdefghijklmnopqrstuvwxyz-"

/* Patterns for fnmatch(3), in any case. */
/* clang-format off */
static const char *const secret_names[] = { "*key", "*keys", "*keyhelper",
	"*token", "*secret*", "*passw*", "*pass", "*passphrase", "*pwd", "*auth",
	"*authorization", "*bearer", "*credential*", "*cookie*", "*_pat", "*dsn",
	NULL };

/* Their values are the names of variables. */
static const char *const reference_names[] = { "env_key", "*_env_var",
	"env_http_headers", NULL };

/* Any value in these tables may be a secret, whatever its name... */
static const char *const private_tables[] = { "env", "environment", "set",
	"*headers", "query_params", "*secrets", "*credentials", "*tokens",
	"*passwords", "*api*keys", NULL };

/* ...unless it is one of these. */
static const char *const plain_names[] = { "*_url", "*_model", "*_region",
	"path", "node_env", "content-type", "accept", NULL };
/* clang-format on */

struct parser {
	const char *at;
	const struct strlist *omit;
	bool toml;
	bool bad;
	bool after_flag; /* the last word was one such as --token */
	struct buf out;
	struct strlist *left_out;
};

/* Where a value is. */
struct context {
	struct span name; /* the innermost */
	size_t depth;
	bool private; /* in one of private_tables */
	bool omitted;
};

static bool
matches(const char *const *patterns, struct span name)
{
	autofree char *copy = xstrndup((const char *)name.data, name.len);

	for (; *patterns != NULL; patterns++)
		if (fnmatch(*patterns, copy, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* $NAME, ${NAME} or {env:NAME}. */
static bool
is_reference(const char *text)
{
	static const char *const forms[][2] = { { "$", "" }, { "${", "}" },
		{ "{env:", "}" } };

	for (size_t i = 0; i < nitems(forms); i++) {
		const size_t len = strlen(forms[i][0]);

		if (strncmp(text, forms[i][0], len) == 0 &&
		    strcmp(text + len + strspn(text + len, CAPITALS),
			forms[i][1]) == 0)
			return true;
	}
	return false;
}

/* A word of a command line, a header or a URL. */
static bool
word_is_secret(struct parser *p, const char *word)
{
	const char *url = strstr(word, "://");
	const size_t name = strcspn(word, "=:");
	const char *value = word + name + (word[name] != '\0');
	const bool named = matches(secret_names, SPAN(word, name));
	const bool bearer = strcasecmp(word, "bearer") == 0;
	const bool expected = p->after_flag && !bearer;

	p->after_flag = bearer ||
	    (named && value[0] == '\0' &&
		(word[0] == '-' || word[name] == ':'));
	if (url != NULL)
		return url[strlen("://") +
			   strcspn(url + strlen("://"), "/@")] == '@' ||
		    strchr(url, '?') != NULL;
	return (expected && !is_reference(word)) ||
	    (named && strlen(value) >= SECRET_MIN_LEN && !is_reference(value));
}

static bool
text_is_secret(struct parser *p, const char *text)
{
	autofree char *words = xstrdup(text);
	autobuf struct buf blurred = { 0 };
	struct secret secret;
	bool found = false;

	for (char *rest = words, *word; (word = strsep(&rest, " \t\r\n\"'\\"));)
		if (word[0] != '\0' && word_is_secret(p, word))
			found = true;
	buf_add_str(&blurred, text);
	redact_random_words(&blurred, RANDOM_WORD_MIN);
	return found || !span_equal(buf_span(&blurred), span_of(text)) ||
	    secrets_find("", span_of(text), true, true, &secret);
}

static bool
value_is_secret(struct parser *p, struct context where, struct span value)
{
	autofree char *text = xstrndup((const char *)value.data, value.len);
	const size_t scheme =
	    strncmp(text, "Bearer ", 7) == 0 ? strlen("Bearer ") : 0;

	if (text_is_secret(p, text))
		return true;
	if (value.len == 0 || is_reference(text + scheme) ||
	    strcmp(text, "true") == 0 || strcmp(text, "false") == 0 ||
	    (matches(reference_names, where.name) &&
		strspn(text, CAPITALS) == value.len))
		return false;
	if (matches(secret_names, where.name))
		return true;
	return where.private && !matches(plain_names, where.name) &&
	    (value.len > NUMBER_MAX_LEN ||
		strspn(text, "0123456789") < value.len);
}

static void
skip_space(struct parser *p)
{
	for (const char *end;;) {
		p->at += strspn(p->at, " \t\r\n");
		if (p->toml ? p->at[0] == '#' : strncmp(p->at, "//", 2) == 0)
			p->at += strcspn(p->at, "\n");
		else if (!p->toml && strncmp(p->at, "/*", 2) == 0 &&
		    (end = strstr(p->at + 2, "*/")) != NULL)
			p->at = end + 2;
		else
			return;
	}
}

static bool
take(struct parser *p, char c)
{
	skip_space(p);
	if (p->at[0] != c)
		return false;
	p->at++;
	return true;
}

/* Copy a string, or else a run of `bare`. Returns it without its quotes. */
static struct span
copy_word(struct parser *p, const char *bare)
{
	const char *start, *end;
	size_t quotes = 0;

	skip_space(p);
	if (*(start = p->at) == '"' || *start == '\'')
		quotes = start[1] == *start && start[2] == *start ? 3 : 1;
	end = start + (quotes > 0 ? quotes : strspn(start, bare));

	/* Three quotes close a string only if no fourth follows. */
	while (quotes > 0 && *end != '\0' && (quotes == 3 || *end != '\n') &&
	    (strncmp(end, start, quotes) != 0 ||
		(quotes == 3 && end[3] == *start)))
		end +=
		    *start == '"' && end[0] == '\\' && end[1] != '\0' ? 2 : 1;
	if (quotes > 0 ? *end != *start : end == start) {
		p->bad = true;
		return span_of("");
	}
	p->at = end + quotes;
	buf_add(&p->out, start, (size_t)(p->at - start));
	return SPAN(start + quotes, (size_t)(end - start) - quotes);
}

/* Copy a name, which in TOML may have dots, and step into it. */
static void
copy_name(struct parser *p, struct context *where)
{
	for (p->after_flag = false;; buf_add_str(&p->out, ".")) {
		autofree char *name = NULL;

		if (matches(private_tables, where->name) &&
		    !matches(reference_names, where->name))
			where->private = true;
		where->name = copy_word(p, NAME_CHARACTERS);
		name =
		    xstrndup((const char *)where->name.data, where->name.len);
		if (where->depth++ == 0 && strlist_has(p->omit, name))
			where->omitted = true;
		if (!p->toml || !take(p, '.'))
			return;
	}
}

/* TOML allows no line break in an inline table. */
static void
break_line(struct parser *p, size_t depth)
{
	if (p->toml)
		buf_add_str(&p->out, " ");
	else
		buf_printf(&p->out, "\n%*s", 2 * (int)depth, "");
}

/* These return whether what they have copied is to be kept. */
static bool copy_value(struct parser *p, struct context where);

static bool
/* NOLINTNEXTLINE(misc-no-recursion): JSON_LIMIT_DEPTH bounds it. */
copy_member(struct parser *p, struct context where)
{
	copy_name(p, &where);
	if (!take(p, p->toml ? '=' : ':'))
		p->bad = true;
	buf_add_str(&p->out, p->toml ? " = " : ": ");
	return copy_value(p, where) && !where.omitted;
}

/* The members of a table or the items of an array, after its bracket. */
static bool
/* NOLINTNEXTLINE(misc-no-recursion): likewise. */
copy_all(struct parser *p, struct context where, const char *brackets)
{
	struct context item = where;
	bool any = false;

	item.depth++;
	buf_add(&p->out, brackets, 1);
	for (bool comma = true; !p->bad && !take(p, brackets[1]);
	     comma = take(p, ',')) {
		const size_t before = p->out.len;

		p->bad = !comma;
		buf_add_str(&p->out, any ? "," : "");
		break_line(p, item.depth);
		if (brackets[0] == '{' ? copy_member(p, where) :
					 copy_value(p, item))
			any = true;
		else
			p->out.len = before;
	}
	if (any)
		break_line(p, where.depth);
	buf_add(&p->out, brackets + 1, 1);
	return true;
}

static bool
/* NOLINTNEXTLINE(misc-no-recursion): likewise. */
copy_value(struct parser *p, struct context where)
{
	autofree char *name = NULL;
	struct span value;

	if (where.depth > JSON_LIMIT_DEPTH)
		p->bad = true;
	if (p->bad)
		return false;
	if (take(p, '{'))
		return copy_all(p, where, "{}");
	if (take(p, '['))
		return copy_all(p, where, "[]");
	value = copy_word(p, NAME_CHARACTERS "+.:");
	if (where.omitted || !value_is_secret(p, where, value))
		return true;
	name = xstrndup((const char *)where.name.data, where.name.len);
	if (p->left_out->count < LEFT_OUT_MAX &&
	    !strlist_has(p->left_out, name))
		strlist_add(p->left_out, name);
	return false;
}

static void
copy_toml(struct parser *p, const struct context top)
{
	struct context table = top;

	for (skip_space(p); !p->bad && p->at[0] != '\0'; skip_space(p)) {
		const size_t before = p->out.len;
		const size_t brackets = strspn(p->at, "[");
		bool kept;

		if (brackets == 0) {
			kept = copy_member(p, table);
		} else {
			buf_add_str(&p->out, before > 0 ? "\n" : "");
			buf_add(&p->out, p->at, brackets);
			p->at += brackets;
			table = top;
			copy_name(p, &table);
			for (size_t i = 0; i < brackets; i++) {
				p->bad = p->bad || !take(p, ']');
				buf_add_str(&p->out, "]");
			}
			kept = !table.omitted;
		}
		buf_add_str(&p->out, "\n");
		if (!kept)
			p->out.len = before;
	}
}

bool
redact_agent_settings(struct buf *out, struct span text, bool toml,
    const struct strlist *omit, struct strlist *left_out)
{
	autofree char *copy = xstrndup((const char *)text.data, text.len);
	struct parser p = { copy, .omit = omit, .toml = toml,
		.bad = strlen(copy) != text.len, .left_out = left_out };
	const struct context top = { span_of("") };

	skip_space(&p);
	if (toml)
		copy_toml(&p, top);
	else if (p.at[0] != '\0' && copy_value(&p, top))
		buf_add_str(&p.out, "\n");
	else
		p.out.len = 0;
	skip_space(&p);
	if (p.at[0] != '\0')
		p.bad = true;
	if (!p.bad)
		buf_add_span(out, buf_span(&p.out));
	buf_free(&p.out);
	return !p.bad;
}
