#include "common/text/gitconfig.h"

#include <ctype.h>

#include "common/text/encoding.h"

/* The next character, with CRLF as a newline, or NUL at the end. */
static uint8_t
take(struct gitconfig *config)
{
	struct cursor in = cursor_over(config->rest);
	uint8_t c = cursor_u8(&in);

	if (c == '\0')
		return c;
	if (c == '\r' && in.rest.len > 0 && in.rest.data[0] == '\n')
		c = cursor_u8(&in);
	config->rest = in.rest;
	return c;
}

static bool
ends_line(uint8_t c)
{
	return c == '\n' || c == '\0';
}

/* Read the name that starts with `c`. Returns the first non-blank after it. */
static uint8_t
take_name(struct gitconfig *config, uint8_t c, struct buf *name)
{
	for (name->len = 0; isalnum(c) || c == '-'; c = take(config))
		buf_put_u8(name, (uint8_t)tolower(c));
	while (isblank(c))
		c = take(config);
	return c;
}

static bool
take_section(struct gitconfig *config)
{
	uint8_t c = take_name(config, take(config), &config->section);

	config->subsection.len = 0;

	/* The old form is [section.subsection]. */
	if (c == '.')
		while (c = take(config), isalnum(c) || c == '-' || c == '.')
			buf_put_u8(&config->subsection, (uint8_t)tolower(c));
	if (c != '"')
		return c == ']';
	while ((c = take(config)) != '"') {
		if (c == '\\')
			c = take(config);
		if (ends_line(c))
			return false;
		buf_put_u8(&config->subsection, c);
	}
	return take(config) == ']';
}

static bool
take_escape(struct gitconfig *config)
{
	static const char written[] = "ntb\\\"", meant[] = "\n\t\b\\\"";
	const uint8_t c = take(config);
	const char *found = strchr(written, c);

	if (!ends_line(c) && found != NULL)
		buf_add(&config->value, &meant[found - written], 1);
	return ends_line(c) || found != NULL;
}

static bool
take_value(struct gitconfig *config)
{
	bool quoted = false, comment = false;
	size_t blanks = 0;
	uint8_t c;

	while (!ends_line(c = take(config))) {
		comment = comment || (!quoted && (c == '#' || c == ';'));
		if (comment)
			continue;
		if (!quoted && isspace(c)) {
			blanks += config->value.len > 0;
			continue;
		}
		for (; blanks > 0; blanks--)
			buf_add_str(&config->value, " ");
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			buf_put_u8(&config->value, c);
		else if (!take_escape(config))
			return false;
	}
	return !quoted;
}

struct gitconfig
gitconfig_over(struct span text)
{
	return (struct gitconfig){ without_bom(text) };
}

void
gitconfig_free(struct gitconfig *config)
{
	buf_free(&config->section);
	buf_free(&config->subsection);
	buf_free(&config->key);
	buf_free(&config->value);
}

bool
gitconfig_next(struct gitconfig *config)
{
	uint8_t c;

	while (!isalpha(c = take(config))) {
		if (c == '#' || c == ';')
			while (!ends_line(take(config)))
				continue;
		else if (c == '[' ? !take_section(config) : !isspace(c))
			return false;
	}
	c = take_name(config, c, &config->key);
	config->value.len = 0;
	if (c == '=')
		return take_value(config);
	buf_add_str(&config->value, "true");
	return ends_line(c);
}

bool
gitconfig_is(
    const struct gitconfig *config, const char *section, const char *key)
{
	return span_equal(buf_span(&config->section), span_of(section)) &&
	    span_equal(buf_span(&config->key), span_of(key));
}

bool
gitconfig_is_include(const struct gitconfig *config)
{
	return gitconfig_is(config, "include", "path") ||
	    gitconfig_is(config, "includeif", "path");
}

static void
put_quoted(struct buf *out, const char *text)
{
	buf_add_str(out, "\"");
	for (; *text != '\0'; text++) {
		if (strchr("\"\\\n", *text) != NULL)
			buf_add_str(out, "\\");
		buf_add(out, *text == '\n' ? "n" : text, 1);
	}
	buf_add_str(out, "\"");
}

void
gitconfig_put_section(
    struct buf *out, const char *section, const char *subsection)
{
	buf_printf(out, "[%s", section);
	if (subsection[0] != '\0') {
		buf_add_str(out, " ");
		put_quoted(out, subsection);
	}
	buf_add_str(out, "]\n");
}

void
gitconfig_put_value(struct buf *out, const char *value)
{
	if (strpbrk(value, "\"\\#; \t\n\v\f\r") != NULL)
		put_quoted(out, value);
	else
		buf_add_str(out, value);
	buf_add_str(out, "\n");
}
