#include "jbx-sandbox/reader/gitconfig.h"

#include <ctype.h>
#include <string.h>

/* A setting goes if its name has one of these in it. */
static const char *const secret_words[] = { "pass", "token", "secret", "apikey",
	"extraheader", "cookie", "helper", "auth" };

/* Up to and with the newline that no backslash comes before. */
static struct span
next_line(struct cursor *in)
{
	const uint8_t *text = in->rest.data;
	bool continued = false;
	size_t len = 0;

	while (len < in->rest.len && (text[len++] != '\n' || continued))
		if (text[len - 1] != '\r')
			continued = text[len - 1] == '\\' && !continued;
	return cursor_raw(in, len);
}

static bool
is_secret(const char *name)
{
	/* An author is no authorization. */
	if (strcasestr(name, "author") != NULL)
		return strcasestr(name, "authoriz") != NULL ||
		    strcasestr(name, "authoris") != NULL;
	for (size_t i = 0; i < nitems(secret_words); i++)
		if (strcasestr(name, secret_words[i]) != NULL)
			return true;
	return false;
}

/* Where a secret setting starts, also in a comment, or else the line's end. */
static size_t
secret_start(struct span line)
{
	for (size_t at = 0, len; at < line.len; at += len + 1) {
		autofree char *name = NULL;
		size_t next;

		for (len = 0; at + len < line.len &&
		     (isalnum(line.data[at + len]) ||
			 line.data[at + len] == '-');)
			len++;
		for (next = at + len;
		     next < line.len && isblank(line.data[next]);)
			next++;
		if (len == 0 || next == line.len || line.data[next] != '=')
			continue;
		name = xstrndup((const char *)line.data + at, len);
		if (is_secret(name))
			return at;
		break;
	}
	return line.len;
}

/* The length of the "user:password@" that `rest` starts with, or 0. */
static size_t
user_length(struct span rest)
{
	size_t len = 0;

	for (size_t i = 0; i < rest.len && rest.data[i] != '/' &&
	     rest.data[i] != '"' && !isspace(rest.data[i]);
	     i++)
		len = rest.data[i] == '@' ? i + 1 : len;
	return len;
}

static void
redact_urls(struct buf *out, struct span line)
{
	struct cursor in = cursor_over(line);
	const uint8_t *mark;

	while ((mark = memmem(in.rest.data, in.rest.len, "://", 3)) != NULL) {
		const struct span head =
		    cursor_raw(&in, (size_t)(mark - in.rest.data) + 3);
		const struct span user = cursor_raw(&in, user_length(in.rest));

		buf_add_span(out, head);
		if (head.len >= 6 && memcmp(mark - 3, "ssh", 3) == 0 &&
		    memchr(user.data, ':', user.len) == NULL)
			buf_add_span(out, user);
	}
	buf_add_span(out, in.rest);
}

void
gitconfig_redact(struct buf *out, struct span text)
{
	for (struct cursor in = cursor_over(text); cursor_more(&in);) {
		const struct span line = next_line(&in);
		const size_t kept = secret_start(line);

		redact_urls(out, SPAN(line.data, kept));
		if (kept < line.len)
			buf_add_str(out, "\n");
	}
}
