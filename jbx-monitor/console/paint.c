#include "jbx-monitor/console/paint.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "common/base/escape.h"

#define ESC '\033'
#define ELLIPSIS "..."

/* The basic colours alone, which every theme keeps readable. */
static const char *const colours[STYLE_COUNT] = {
	[STYLE_BOLD] = "\033[1m",
	[STYLE_DIM] = "\033[2m",
	[STYLE_ACCENT] = "\033[36m",
	[STYLE_GOOD] = "\033[32m",
	[STYLE_GOOD_MARKED] = "\033[7;32m",
	[STYLE_BAD] = "\033[31m",
	[STYLE_BAD_MARKED] = "\033[7;31m",
	[STYLE_WARNING] = "\033[33m",
	[STYLE_QUESTION] = "\033[1;33m",
	[STYLE_ALARM] = "\033[1;31m",
};

void
paint_span(struct buf *out, enum style style, struct span text)
{
	if (text.len == 0)
		return;
	if (style != STYLE_PLAIN)
		buf_add_str(out, colours[style]);
	escape_line(out, text);
	if (style != STYLE_PLAIN)
		buf_add_str(out, "\033[0m");
}

void
paint_va(struct buf *out, enum style style, const char *fmt, va_list ap)
{
	autobuf struct buf text = { 0 };

	buf_vprintf(&text, fmt, ap);
	paint_span(out, style, buf_span(&text));
}

void
paint(struct buf *out, enum style style, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	paint_va(out, style, fmt, ap);
	va_end(ap);
}

/* One character, or one change of colour. */
struct glyph {
	size_t len;
	size_t width;
};

static struct glyph
glyph_at(struct span text, size_t at)
{
	const uint8_t *start = text.data + at, *end;
	utf8proc_ssize_t len;
	utf8proc_int32_t c;

	if (*start == ESC && (end = memchr(start, 'm', text.len - at)) != NULL)
		return (struct glyph){ (size_t)(end - start) + 1, 0 };
	if (*start < 0x80)
		return (struct glyph){ 1, 1 };
	len = utf8proc_iterate(start, (utf8proc_ssize_t)(text.len - at), &c);
	if (len < 1)
		return (struct glyph){ 1, 1 };
	/* Terminals give a spacing mark a column; utf8proc does not. */
	if (utf8proc_category(c) == UTF8PROC_CATEGORY_MC)
		return (struct glyph){ (size_t)len, 1 };
	return (struct glyph){ (size_t)len, (size_t)utf8proc_charwidth(c) };
}

size_t
painted_width(struct span text)
{
	size_t width = 0;

	for (size_t at = 0; at < text.len;) {
		const struct glyph glyph = glyph_at(text, at);

		width += glyph.width;
		at += glyph.len;
	}
	return width;
}

size_t
painted_fit(struct span text, size_t width)
{
	size_t at = 0;

	while (at < text.len) {
		const struct glyph glyph = glyph_at(text, at);

		if (glyph.width > width)
			break;
		width -= glyph.width;
		at += glyph.len;
	}
	return at;
}

void
paint_tail(struct buf *out, enum style style, const char *text, size_t width)
{
	autobuf struct buf safe = { 0 };
	size_t at = 0, left;

	escape_line(&safe, span_of(text));
	left = painted_width(buf_span(&safe));
	if (left > width) {
		paint(out, STYLE_DIM, ELLIPSIS);
		while (at < safe.len && left + strlen(ELLIPSIS) > width) {
			const struct glyph glyph =
			    glyph_at(buf_span(&safe), at);

			left -= glyph.width;
			at += glyph.len;
		}
	}
	paint(out, style, "%s", buf_cstr(&safe) + at);
}

void
paint_clip(struct buf *out, size_t width)
{
	if (painted_width(buf_span(out)) <= width)
		return;
	out->len = painted_fit(buf_span(out),
	    width > strlen(ELLIPSIS) ? width - strlen(ELLIPSIS) : 0);
	paint(out, STYLE_DIM, ELLIPSIS);
}

void
paint_quoted(struct buf *out, enum style style, const char *text)
{
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyz"
				       "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789_-+./:@,";
	autobuf struct buf word = { 0 };
	bool visible;

	if (*text != '\0' && text[strspn(text, harmless)] == '\0') {
		paint(out, style, "%s", text);
		return;
	}
	escape_line(&word, span_of(text));
	visible = span_equal(buf_span(&word), span_of(text));
	word.len = 0;

	/* What cannot be shown as it is needs the shell's own escapes. */
	buf_add_str(&word, visible ? "'" : "$'");
	for (const uint8_t *p = (const uint8_t *)text; *p != '\0'; p++) {
		if (visible && *p == '\'')
			buf_add_str(&word, "'\\''");
		else if (!visible &&
		    (*p < ' ' || *p > '~' || *p == '\'' || *p == '\\'))
			buf_printf(&word, "\\%03o", *p);
		else
			buf_put_u8(&word, *p);
	}
	paint(out, style, "%s'", buf_cstr(&word));
}

void
paint_count(struct buf *out, enum style style, uint64_t count, const char *noun)
{
	const char *plural =
	    strcmp(noun + strlen(noun) - 2, "ch") == 0 ? "es" : "s";

	paint(out, style, "%" PRIu64 " %s%s", count, noun,
	    count == 1 ? "" : plural);
}

void
paint_choice(struct buf *line, const char *answer, const char *meaning)
{
	paint(line, STYLE_BOLD, "%s%s", line->len > 0 ? "   " : "  ", answer);
	paint(line, STYLE_DIM, ": %s", meaning);
}

void
paint_pad(struct buf *out, size_t width)
{
	for (size_t i = painted_width(buf_span(out)); i < width; i++)
		buf_put_u8(out, ' ');
}

void
painted_underline(struct buf *out, const char *pattern)
{
	autobuf struct buf painted = { 0 }, plain = { 0 };
	const size_t len = strlen(pattern);
	size_t match_end = 0;
	const char *text;

	if (len == 0)
		return;
	painted = buf_move(out);
	painted_wrap(&plain, buf_span(&painted), (struct layout){ 0 });
	text = buf_cstr(&plain);
	for (size_t at = 0, seen = 0; at < painted.len;) {
		const struct glyph glyph = glyph_at(buf_span(&painted), at);
		const bool colour = painted.data[at] == ESC;

		if (strncasecmp(text + seen, pattern, len) == 0)
			match_end = seen + len;
		buf_printf(out,
		    !colour && seen < match_end ? "\033[4m%.*s\033[24m" :
						  "%.*s",
		    (int)glyph.len, (const char *)painted.data + at);
		seen += colour ? 0 : glyph.len;
		at += glyph.len;
	}
}

bool
painted_take_line(struct buf *lines, struct buf *out)
{
	size_t len;

	if (lines->len == 0)
		return false;
	len = strcspn(buf_cstr(lines), "\n");
	buf_add(out, lines->data, len);
	buf_consume(lines, len + 1);
	return true;
}

/* Does the word after the space at `at` belong on the next row? */
static bool
breaks_at(struct span text, size_t at, size_t column, struct layout layout)
{
	const uint8_t *word = text.data + at + 1;
	const uint8_t *end = memchr(word, ' ', text.len - at - 1);
	const size_t width = painted_width(
	    SPAN(word, end != NULL ? (size_t)(end - word) : text.len - at - 1));

	return column > layout.indent && column + 1 + width > layout.width &&
	    layout.indent + width <= layout.width;
}

size_t
painted_wrap(struct buf *out, struct span text, struct layout layout)
{
	size_t rows = 1, column = 0;

	if (layout.indent > layout.width / 2)
		layout.indent = layout.width / 2;
	for (size_t at = 0; at < text.len;) {
		const struct glyph glyph = glyph_at(text, at);
		const bool gap = layout.width > 0 && text.data[at] == ' ' &&
		    breaks_at(text, at, column, layout);

		if (gap ||
		    (layout.width > 0 && column + glyph.width > layout.width)) {
			buf_printf(out, "\n%*s", (int)layout.indent, "");
			column = layout.indent;
			rows++;
		}
		if (!gap && (layout.colour || text.data[at] != ESC)) {
			buf_add(out, text.data + at, glyph.len);
			column += glyph.width;
		}
		at += glyph.len;
	}
	return rows;
}
