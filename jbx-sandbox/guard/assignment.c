#include "jbx-sandbox/guard/assignment.h"

#include <sys/param.h>

#include "jbx-sandbox/guard/lexer.h"
#include "jbx-sandbox/guard/secret_name.h"
#include "jbx-sandbox/guard/shape.h"
#include "jbx-sandbox/guard/words.h"

#define NAME_LENGTH_MAX 80
#define EXPRESSION_TOKENS 24
#define RECORD_TOKENS 80

/* In a record that has a name, these label its value. */
static const char value_labels[] =
    "value val default defaultvalue default_value fallback currentvalue "
    "parametervalue secret_string secretstring secret_data plaintext_value "
    "--value --body --secret-string -value";

/* A name in its place. */
struct site {
	const struct file_role *file;
	const struct match *match;
	struct span behind; /* all that is in sight before the name */
	struct span line;   /* the part of that on the name's line */
	struct span name;
	struct span rest; /* after the name and any quote that closes it */
	bool quoted;      /* there was such a quote */
	bool minified;    /* the line starts out of sight */
	uint8_t inside; /* the quote of the string that `rest` is in, or NUL */
	enum name_kind kind;
	enum demand demand;
	struct span *value; /* the result */
};

/* Things that are named and shaped like secrets, and made to be published. */
static bool
is_public(const struct site *site, struct span value)
{
	const bool contract = site->kind < NAME_SECRET && value.len == 42 &&
	    longest_at(value, 0, "0x") > 0;

	return contract ||
	    is_attested_key(site->name, site->behind, site->rest) ||
	    longest_at(value, 0, "pk_live_ pk_test_") > 0;
}

/* Tests have UUIDs that name things, and passwords like "ValidPass1!". */
static bool
is_test_value(struct span value)
{
	if (value.len == 36)
		return value.data[8] == '-' && value.data[23] == '-';
	return value.len <= 24 &&
	    mentions_in_any_case(value, "pass p@ss p4ss pa$$ p@$$");
}

/* Judge a literal, demanding no less than `least`. */
static bool
accept(const struct site *site, struct span value, enum demand least)
{
	struct span rest = value;

	match_spend(site->match, STEPS_VALUE(value.len));
	if (take_one_of(&rest, "bearer basic token bot apikey") &&
	    take_blanks(&rest))
		value = rest;

	/* A string that holds a string, and the default of "${NAME:-x}". */
	rest = value;
	if (byte_at(rest, 0) == '\\' && quote_length(rest) > 0) {
		take_string(&rest, &value);
	} else if (take_one_of(&rest, "${") && last_byte(rest) == '}') {
		rest = after(rest, alnum_run(rest, 0, "_.").len);
		if (take_one_of(&rest, ": :- := -") && byte_at(rest, 0) != '?')
			value = SPAN(rest.data, rest.len - 1);
	}

	/* Of "user:password", as a proxy or a header takes it, judge the end.
	 */
	rest = after(value, alnum_run(value, 0, "_-.@").len);
	if (site->kind == NAME_KEY && take_one_of(&rest, ":") &&
	    !has_any(rest, ":/") && !mentions(value, "sha md5") &&
	    meets_demand(rest, MAX(site->demand, least))) {
		*site->value = rest;
		return true;
	}

	/* Where the quotes cannot be paired, this may be the code between two
	 * strings. */
	if (site->minified && site->file->syntax == SYNTAX_SOURCE &&
	    has_any(value, "(),;"))
		return false;
	if (site->file->example && is_test_value(value))
		return false;
	*site->value = value;
	return meets_demand(value, MAX(site->demand, least)) &&
	    !is_public(site, value);
}

/* Does `rest` start with the quote that ends the string that it is in? */
static bool
leaves_string(const struct site *site, struct span rest)
{
	return site->inside != '\0' && byte_at(rest, 0) == site->inside;
}

/* Judge a value that has no quotes. `markup` says that a tag ends it. */
static bool
accept_bare(
    const struct site *site, struct span rest, bool markup, enum demand least)
{
	const uint8_t lead = last_byte(site->line);
	const uint8_t stops[] = { markup ? '<' : ' ',
		in_set(lead, "?&") ? '&' :
		    lead == ';'    ? ';' :
				     ' ',
		lead == '{' ? '}' : ' ', site->inside, '\0' };
	struct span words = alnum_run(first_bytes(rest, LITERAL_MAX), 0, " ");
	struct span value = take_bare(&rest, (const char *)stops);
	const struct span key = alnum_run(value, 0, "+/=_-.~:|");

	while (in_set(last_byte(value), ",;\"'`"))
		value.len--;
	if (site->file->syntax == SYNTAX_SOURCE && has_any(value, "(),"))
		return false;
	while (last_byte(words) == ' ')
		words.len--;
	if (site->file->settings_by_name && words.len > value.len &&
	    accept(site, words, MAX(least, DEMAND_PLAIN)))
		return true;
	if (key.len < value.len && in_set(value.data[key.len], "<&;,\"')]}") &&
	    accept(site, key, MAX(least, DEMAND_RANDOM)))
		return true;
	return accept(site, value, least);
}

/* Can a blank alone give this name its value, as in "ENV API_KEY x"? */
static bool
takes_next_word(const struct site *site, struct span rest)
{
	const struct span word = alnum_run(rest, 0, "_-.");

	/* What follows is a name in its turn. */
	if (word.len < 24 && byte_at(rest, word.len) == '=' && is_wordy(word))
		return false;
	if (last_byte(site->line) == '/' && site->kind < NAME_SECRET)
		return false;
	if (site->name.data[0] == '-')
		return true;
	if (count_class(site->line, ascii_alnum) == 0)
		return site->kind != NAME_VAGUE ||
		    site->file->syntax != SYNTAX_PROSE;
	if (count_class(site->name, ascii_lower) == 0)
		return true;
	return site->kind >= NAME_KEY;
}

/* Step over what YAML and XML may put between a sign and the value. */
static void
take_decoration(struct span *rest)
{
	struct span block = *rest, anchor = *rest;

	if (take_one_of(&block, "| |- |+ > >- >+ <<eof <<-eof <<eot <<-eot") &&
	    (take_blanks(&block), take_newline(&block)))
		*rest = block;
	else if (take_one_of(&anchor, "& !!") &&
	    (take_bare(&anchor, ""), take_blanks(&anchor)))
		*rest = anchor;
	take_one_of(rest, "<![cdata[");
	take_blanks(rest);
}

/* The value follows at once: "name = value", "<name>value", "--name value". */
static bool
follows_directly(const struct site *site, struct span rest)
{
	const enum syntax syntax = site->file->syntax;
	const bool source = syntax == SYNTAX_SOURCE;
	const bool spaced = (take_one_of(&rest, "] **"), take_blanks(&rest));
	const uint8_t sign = byte_at(rest, 0);
	enum demand least = DEMAND_ANY;
	struct span value;

	if (take_one_of(&rest,
		source && site->quoted ? "= : := =>" :
					 "= : := ?= => > :** \xef\xbc\x9a")) {
		const bool variable = last_byte(site->line) == '{';

		if (variable && sign == ':')
			take_one_of(&rest, "-");

		/* In "arn:aws:secret:name", the colons part a path. */
		if (!take_blanks(&rest) && sign == ':' && !variable &&
		    !site->quoted && quote_length(rest) == 0) {
			if (last_byte(site->line) == ':')
				return false;
			least = site->file->settings_by_name ? DEMAND_PLAIN :
							       DEMAND_STRONG;
		}
		if (sign == '>' && take_newline(&rest))
			take_blanks(&rest);
		take_decoration(&rest);
	} else if (!spaced || !takes_next_word(site, rest)) {
		return false;
	} else {
		value = rest;
		if (take_one_of(&value, "is is: 0 --plaintext") &&
		    take_blanks(&value))
			rest = value;
		if (site->name.data[0] != '-' &&
		    (site->inside != '\0' ||
			(!site->file->settings_by_name &&
			    count_class(site->line, ascii_alnum) > 24)))
			least = DEMAND_STRONG;
		least = MAX(least, DEMAND_PLAIN);
	}
	if (leaves_string(site, rest))
		return false;
	if (quote_length(rest) > 0)
		return take_string(&rest, &value) && accept(site, value, least);

	/* Perl and Ruby have quotes of their own. */
	if (source && take_one_of(&rest, "q{ qq{ q( qq( %q{ %q("))
		return accept(site,
		    take_bare(&rest, rest.data[-1] == '{' ? "}" : ")"), least);

	/* Source code has bare values only within its strings and comments. */
	if (source && site->inside == '\0') {
		value = site->line;
		take_blanks(&value);
		if (!take_one_of(&value, "// #") || byte_at(value, 0) != ' ' ||
		    !in_set(sign, ":="))
			return false;
	}
	if (source && (site->minified || (spaced && sign == '=')))
		return false;
	return accept_bare(site, rest, sign == '>',
	    source ? MAX(least, DEMAND_STRONG) : least);
}

/* The innermost bracket that is open at the end of `text`, or NUL. */
static uint8_t
open_bracket(struct span text)
{
	for (size_t depth = 0; text.len > 0; text.len--) {
		const uint8_t c = last_byte(text);

		if (in_set(c, ")]}"))
			depth++;
		else if (in_set(c, "([{") && depth-- == 0)
			return c;
	}
	return '\0';
}

/* The value is the next argument: "getenv('NAME', 'x')", "set :name, 'x'". */
static bool
is_next_argument(const struct site *site)
{
	struct span rest = site->rest, value;
	uint8_t bracket;

	take_blanks(&rest);
	if ((site->inside != '\0' && !site->quoted) || !take_one_of(&rest, ","))
		return false;

	/* In a test's table of inputs and results, "password" is an input. */
	if (site->file->example &&
	    count_class(site->name, ascii_lower) == site->name.len)
		return false;
	bracket = open_bracket(site->behind);
	take_blanks(&rest);
	if (take_newline(&rest) && bracket != '(' && site->name.data[0] != '-')
		return false;
	take_blanks(&rest);
	take_one_of(&rest, "b @ << []byte(");
	return ((bracket != '[' && (bracket != '\0' || !site->minified)) ||
		   site->name.data[0] == '-') &&
	    take_string(&rest, &value) && byte_at(rest, 0) != ':' &&
	    accept(site, value, site->quoted ? DEMAND_PLAIN : DEMAND_STRONG);
}

/* The value comes first in a comparison: "'x'.equals(name)", "'x' == name". */
static bool
precedes(const struct site *site)
{
	struct span line = site->line;

	while (in_set(last_byte(line), " $"))
		line.len--;
	if (ends_with_one_of(line, ".equals("))
		line.len -= strlen(".equals(");
	else if (!ends_with_one_of(line, "== !="))
		return false;
	while (in_set(last_byte(line), " =!"))
		line.len--;
	return in_set(last_byte(line), "\"'") &&
	    accept(site, tail_after(first_bytes(line, line.len - 1), "\"'"),
		DEMAND_STRONG);
}

/* Is `rest` a list of sixteen or more bytes that differ, as "0x3f, 0xa9"
 * starts? */
static bool
is_byte_list(const struct site *site, struct span rest)
{
	const uint8_t *const start = rest.data;
	uint8_t digits[32];

	if (site->kind < NAME_KEY || site->file->example)
		return false;
	for (size_t i = 0; i < sizeof(digits); i += 2) {
		take_newline(&rest);
		take_blanks(&rest);
		if (!take_one_of(&rest, "0x") ||
		    alnum_run(rest, 0, "").len != 2)
			return false;
		memcpy(digits + i, rest.data, 2);
		rest = after(rest, 2);
		take_one_of(&rest, ",");
	}
	*site->value = SPAN(start, (size_t)(rest.data - start));
	return meets_demand(SPAN(digits, sizeof(digits)), DEMAND_LONG);
}

/* How far an expression has been read. */
struct expression {
	struct span word; /* the last token, if it was a word */
	uint8_t last;     /* the last byte of the last token */
	int depth;        /* of the brackets opened since the name */
	bool assigned;    /* "=" or ":" has come */
	bool past_string;
	size_t stray_words; /* which only a type before "=" can explain */
};

/* Take a word or a sign. Returns false if it ends what belongs to the name. */
static bool
take_token(struct expression *e, struct span *rest)
{
	static const char methods[] =
	    "equals equal eql unwrap or else default value text presence set byte bytes string str";
	const struct span word = alnum_run(*rest, 0, "_");
	const struct span previous = e->word;
	const uint8_t c = rest->data[0], last = e->last;

	*rest = after(*rest, MAX(word.len, 1));
	e->word = word;
	e->last = word.len > 0 ? last_byte(word) : c;
	if (word.len > 0) {
		const bool method = has_name_part(word, methods);

		e->stray_words += !e->assigned && !method && word.len > 2;
		return e->assigned || last != '.' || method;
	}
	if (in_set(c, "([{"))
		e->depth++;
	else if (in_set(c, ")]}"))
		return e->depth > 0 ? e->depth-- > 0 : !e->assigned && c != '}';
	else if (c == ',' ||
	    (c == '|' && last != '|' && !in_set(byte_at(*rest, 0), "| ")))
		return e->depth > 0;
	else if (c == ';')
		return is_one_of(previous, "get set init");
	else if (c == ':' &&
	    (last == ':' || last == '?' || byte_at(*rest, 0) == ':'))
		return true;
	else if (c == '=' || c == ':') {
		e->assigned = true;
		e->stray_words = 0;
		return (e->depth == 0 && !e->past_string) ||
		    previous.len == 0 || is_one_of(previous, value_labels);
	}
	return !in_set(c, "#+%") &&
	    !(c == '/' && in_set(byte_at(*rest, 0), "/*")) &&
	    !(c == '&' && last == '&');
}

/*
 * The value is a string further on in the statement, past types, conversions
 * and operators: "name: &str = 'x'", "setName('x')", "env.NAME || 'x'".
 */
static bool
is_in_expression(const struct site *site)
{
	struct expression e = { .last = 'a', .past_string = site->quoted };
	struct span rest = site->rest, value;
	bool wrapped = false;

	for (size_t n = 0; n < (site->minified ? 3 : EXPRESSION_TOKENS); n++) {
		take_blanks(&rest);
		if (rest.len == 0 || leaves_string(site, rest))
			return false;
		if (take_newline(&rest)) {
			take_blanks(&rest);
			if (!in_set(e.last, "=(,[{|?>") &&
			    !(e.last == ':' && quote_length(rest) > 0) &&
			    longest_at(rest, 0, "|| ?? ?: .unwrap .or") == 0)
				return false;
		} else if (quote_length(rest) > 0 && e.last != '&') {
			/* The first argument of a call is most often a name. */
			const bool argument = in_set(e.last, "([") && wrapped;

			if (e.stray_words > 0 || !take_string(&rest, &value))
				return false;
			take_blanks(&rest);
			if (longest_at(rest, 0, ": =>") > 0 && e.depth > 0) {
				if (names_attribute(value))
					return false;
			} else if (accept(site, value,
				       argument || e.word.len > 2 ||
					       e.depth > 1 ||
					       (e.depth > 0 && e.last != '(') ?
					   DEMAND_STRONG :
					   DEMAND_PLAIN)) {
				return true;
			}
			e.word.len = 0;
			e.last = '"';
			e.past_string = true;
		} else if (e.assigned && in_set(e.last, "[{") &&
		    is_byte_list(site, rest)) {
			return true;
		} else if (!take_token(&e, &rest)) {
			return false;
		}
		wrapped |= e.word.len > 0;
	}
	return false;
}

static size_t
indentation(struct span line)
{
	size_t len = 0;

	while (in_set(byte_at(line, len), " \t"))
		len++;
	return len;
}

/*
 * The name and the value are two fields of a record: "name: X" and "value: x",
 * a Terraform variable and its default, a plist's key and string.
 */
static bool
stands_apart(const struct site *site)
{
	struct span rest = site->rest, word;
	const bool heading = (take_blanks(&rest), take_one_of(&rest, ": ="));
	const size_t indent = indentation(site->line) + heading;
	const bool in_tag = site->quoted || last_byte(site->line) == '<';
	uint8_t last = '\0';

	take_blanks(&rest);
	if (site->inside != '\0' ||
	    !(in_set(byte_at(rest, 0), heading ? "{\r\n" : "{\r\n<>-") ||
		(in_tag && !heading)))
		return false;
	for (size_t n = 0; n < RECORD_TOKENS && rest.len > 0; n++) {
		if (take_newline(&rest)) {
			if (indentation(rest) < indent)
				return false;
			take_blanks(&rest);
			if (byte_at(rest, 0) == '-' && byte_at(rest, 1) == ' ')
				return heading && n == 0 &&
				    accept_bare(site, after(rest, 2), false,
					DEMAND_STRONG);
			continue;
		}
		if (quote_length(rest) == 0 || !take_string(&rest, &word)) {
			word = alnum_run(rest, 0, "_-");
			word = first_bytes(rest, MAX(word.len, 1));
			rest = after(rest, word.len);
		}
		if (last != '/' &&
		    (is_one_of(word, value_labels) ||
			(last == '<' && is_one_of(word, "string data"))))
			return follows_directly(site, rest);
		last = word.len == 1 ? word.data[0] : last == '/' ? '\1' : '\0';
		if (last == '>' && in_tag && byte_at(rest, 0) > ' ' &&
		    rest.data[0] != '<')
			return accept_bare(site, rest, true, DEMAND_PLAIN);
		if (in_set(last, "})];") ||
		    (last == '/' && byte_at(rest, 0) == '>') ||
		    (last == '\0' && is_one_of(word, "name key")))
			return false;

		/* Under "api_keys:", each entry is one. */
		if (heading && n == 1 &&
		    ascii_fold(last_byte(site->name)) == 's' &&
		    site->file->syntax == SYNTAX_SETTINGS &&
		    !names_attribute(word) && byte_at(rest, 0) == ':' &&
		    accept_bare(site, after(rest, 2), false, DEMAND_STRONG))
			return true;
		take_blanks(&rest);
	}
	return false;
}

/* Take a cell of a table's row, and the mark after it. */
static struct span
take_cell(struct span *row, const char *mark)
{
	struct span cell;

	if (mark[0] != '\t')
		take_blanks(row);
	if (quote_length(*row) == 0 || !take_string(row, &cell))
		cell = take_bare(row, mark);
	for (size_t n = 0; n < LITERAL_MAX &&
	     byte_at(*row, 0) != (uint8_t)mark[0] && (byte_at(*row, 0) >= ' ');
	     n++)
		*row = after(*row, 1);
	take_one_of(row, mark);
	return cell;
}

/* The name heads a column: of a CSV export, a Markdown table or an INSERT. */
static bool
heads_column(const struct site *site)
{
	const bool table = site->file->syntax == SYNTAX_TABLE;
	const struct span heads =
	    table ? site->line : tail_after(site->line, "(");
	const bool insert = heads.len < site->line.len &&
	    mentions_in_any_case(site->line, "insert") &&
	    !mentions_in_any_case(site->line, "values");
	const char *mark = byte_at(heads, 0) == '|' ? "|" :
	    !table                                  ? "," :
	    has_any(heads, "\t")                    ? "\t" :
	    has_any(heads, ";")                     ? ";" :
						      ",";
	struct span rest = first_bytes(site->rest, 1024);
	size_t column = 0;

	/* A title may come before an export's header. */
	if (!insert && mark[0] != '|' &&
	    !(table && site->match->offset < MATCH_BEHIND))
		return false;
	for (size_t i = 0; i < heads.len; i++)
		column += heads.data[i] == (uint8_t)mark[0];
	for (size_t rows = 0; rows < 4; rows++) {
		const uint8_t *start = memchr(rest.data,
		    insert                  ? '(' :
			has_any(rest, "\n") ? '\n' :
					      '\r',
		    rest.len);
		struct span row, cell;

		if (start == NULL)
			return false;
		row = rest = after(rest, (size_t)(start + 1 - rest.data));
		for (size_t i = 0; i <= column; i++)
			cell = take_cell(&row, mark);
		if (accept(site, cell, DEMAND_PLAIN))
			return true;
	}
	return false;
}

/* Find the whole name around the match. In prose and labels, "API key" is one.
 */
static bool
read_name(struct site *site, const struct match *match)
{
	const char *joins = site->file->syntax == SYNTAX_SOURCE ? "_-" : "_-.";
	const struct span view = SPAN(match->behind.data,
	    match->behind.len + match->text.len + match->ahead.len);
	const size_t at = match->behind.len;
	size_t start = at;
	size_t end = at +
	    alnum_run(first_bytes(view, at + NAME_LENGTH_MAX), at, joins).len;

	while (start > 0 && end - start < NAME_LENGTH_MAX &&
	    (ascii_alnum(view.data[start - 1]) ||
		in_set(view.data[start - 1], "_-.")))
		start--;
	if (end - start >= NAME_LENGTH_MAX)
		return false;
	if (view.data[end - 1] == '-' && byte_at(view, end) == '>')
		return false;
	if (byte_at(view, start - 1) == '\\' && start < at)
		start++;
	site->behind = SPAN(view.data, start);
	site->name = SPAN(view.data + start, end - start);
	site->rest = after(view, end);
	return true;
}

/*
 * Most names in source code have no quote after them, on their line or at the
 * start of the next, nor the ": " of a note in a comment.
 */
static bool
has_literal_near(struct span rest)
{
	size_t end = 160;

	for (size_t i = 0; i < MIN(rest.len, end); i++) {
		const uint8_t c = rest.data[i];

		if (c == '"' || c == '\'' || c == '`' || c > '~' ||
		    (c == '{' &&
			in_set(byte_at(
				   rest, i - 1 - (byte_at(rest, i - 1) == ' ')),
			    "=q")) ||
		    (c == ':' && i < 12 && byte_at(rest, i + 1) == ' '))
			return true;
		if (c != '\n')
			continue;
		if (end < 160 || byte_at(rest, i - 1) == ';')
			return false;
		end = MIN(159, i + 24 + indentation(after(rest, i + 1)));
	}
	return false;
}

static enum demand
demand_for(const struct site *site)
{
	const struct file_role *file = site->file;
	const bool settings = file->syntax >= SYNTAX_SETTINGS;

	if (site->kind == NAME_VAGUE)
		return settings && !file->example &&
			count_class(site->name, ascii_lower) == 0 ?
		    DEMAND_STRONG :
		    DEMAND_LONG;
	if (site->kind == NAME_KEY &&
	    (file->example || file->syntax == SYNTAX_PROSE))
		return DEMAND_RANDOM;
	if (!settings &&
	    (site->kind == NAME_KEY || !ends_as_secret(site->name)))
		return DEMAND_STRONG;
	if (file->example || file->syntax == SYNTAX_PROSE)
		return DEMAND_STRONG;
	return settings && file->for_secrets &&
		(site->kind == NAME_PASSWORD ||
		    count_class(site->name, ascii_lower) == 0) ?
	    DEMAND_ANY :
	    DEMAND_PLAIN;
}

/* A lone "key" is a map's, unless a word near it or a URL's query says more. */
static bool
is_map_key(const struct site *site)
{
	const struct span near =
	    after(site->behind, site->behind.len - MIN(site->behind.len, 40));

	if (!is_one_of(site->name, "key keys"))
		return false;
	if (has_name_part(near,
		"api secret access license encryption private jwt auth signing hmac aes"))
		return false;
	if (in_set(last_byte(near), "?&"))
		return false;
	return site->file->example ||
	    !in_set(byte_at(site->rest, indentation(site->rest)),
		site->file->settings_by_name ? ":=" : "=");
}

/* In "and pass 'x=1' to the kernel", nothing is assigned. */
static bool
is_verb(const struct site *site)
{
	struct span rest = site->rest;

	return take_blanks(&rest) && !in_set(byte_at(rest, 0), "=:<") &&
	    !site->file->settings_by_name &&
	    count_class(site->line, ascii_lower) > 0 &&
	    !ends_with_one_of(
		first_bytes(site->line, site->line.len - 1), "define quote");
}

/* Tests and documentation are full of values that are not quite secrets. */
static bool
is_illustration(const struct site *site)
{
	struct span line = site->line;

	take_blanks(&line);
	if (site->file->syntax == SYNTAX_SOURCE &&
	    take_one_of(
		&line, site->kind == NAME_VAGUE ? "* >>> // #" : "* >>> ///"))
		return true;
	return site->file->example && site->kind == NAME_VAGUE &&
	    !site->file->settings_by_name;
}

bool
locate_assigned(
    const struct match *match, const struct file_role *file, struct span *value)
{
	struct site site = { file, match, .value = value };
	size_t quote;

	if ((file->syntax == SYNTAX_SOURCE && !has_literal_near(match->ahead) &&
		!has_any(after(match->behind,
			     match->behind.len - MIN(match->behind.len, 12)),
		    "\"'")) ||
	    !read_name(&site, match) || is_map_key(&site) ||
	    (site.kind = name_kind(site.name)) == NAME_ORDINARY)
		return false;
	match_spend(match, STEPS_PLACE);
	site.line = last_line(site.behind);
	if (is_illustration(&site))
		return false;
	site.demand = demand_for(&site);
	site.minified = site.line.len == site.behind.len &&
	    match->offset > match->behind.len;
	site.inside = site.minified ? '\0' : open_quote(site.line);

	/* A quote straight after the name closes it, unless it opens "pw'x'".
	 */
	if ((quote = quote_length(site.rest)) > 0) {
		site.quoted = true;
		if (leaves_string(&site, site.rest))
			site.inside = '\0';
		site.rest = after(site.rest, quote);
	}
	if (is_one_of(site.name, "pass") && is_verb(&site))
		return false;
	return follows_directly(&site, site.rest) || is_next_argument(&site) ||
	    is_in_expression(&site) || stands_apart(&site) || precedes(&site) ||
	    heads_column(&site);
}

bool
locate_in_call(
    const struct match *match, const struct file_role *file, struct span *value)
{
	const struct site site = { file, match, .rest = match->ahead,
		.value = value,
		.demand = file->example ? DEMAND_STRONG : DEMAND_PLAIN };
	struct span rest = first_bytes(match->ahead, 512), word = { 0 }, text;
	size_t depth = 1, strings = 0;
	bool labelled = false;

	/* "disconnect" and "interconnect" are other words. */
	if (ends_with_one_of(match->behind, "dis inter re"))
		return false;
	for (size_t n = 0; n < RECORD_TOKENS && depth > 0 && rest.len > 0;
	     n++) {
		const uint8_t c = (take_blanks(&rest), byte_at(rest, 0));

		/* An argument with a label is judged by that, as any name is.
		 */
		if (quote_length(rest) > 0) {
			if (!take_string(&rest, &text))
				return false;
			if (!labelled && !has_any(text, ";%") &&
			    accept(&site, text,
				strings > 0 && is_mixed(text) &&
					!has_any(text, "-.") ?
				    DEMAND_PLAIN :
				    DEMAND_STRONG))
				return true;
			strings++;
			continue;
		}
		word = alnum_run(rest, 0, "_.");
		rest = after(rest, MAX(word.len, 1));
		labelled = in_set(c, ":=") || (labelled && c != ',');
		depth += in_set(c, "([{");
		depth -= in_set(c, ")]}");
	}
	return false;
}
