#include "jbx-sandbox/differ/near_miss.h"

#include <uchar.h>
#include <utf8proc.h>

#include "common/text/utf8.h"

#define END (-1)
#define PARTS_MAX 4 /* of one character's decomposition */

/* Look-alikes that Unicode's own mappings leave apart, and their ASCII. */
static const char32_t look_alikes[] =
    U"\u201c\u201d\u201e\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458"
    U"\u0455\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425"
    U"\u03bf\u039f\u037e\u00b4\u00d7";
static const char in_ascii[] = "\"\"\"aeopcyxijsABEKMHOPCTXoO;'x";

static bool
is_ascii_space(int32_t c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static int32_t
take_character(struct span *text)
{
	utf8proc_int32_t c = END;
	utf8proc_ssize_t len;

	if (text->len == 0)
		return END;
	len = utf8proc_iterate(text->data, (utf8proc_ssize_t)text->len, &c);
	if (len <= 0)
		return END;
	*text = SPAN(text->data + len, text->len - (size_t)len);
	return c;
}

/* Append what `c` looks like, which for a space or an invisible is nothing. */
static void
add_look(struct buf *out, int32_t c)
{
	utf8proc_int32_t parts[PARTS_MAX] = { c };
	utf8proc_ssize_t count = 1;

	for (size_t i = 0; c >= 0x80 && in_ascii[i] != '\0'; i++)
		if (look_alikes[i] == (char32_t)c)
			parts[0] = c = (uint8_t)in_ascii[i];
	if (c >= 0x80)
		count = utf8proc_decompose_char(c, parts, PARTS_MAX,
		    UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE |
			UTF8PROC_LUMP,
		    NULL);
	for (utf8proc_ssize_t i = 0; i < count && i < PARTS_MAX; i++)
		if (!is_ascii_space(parts[i]))
			out->len += (size_t)utf8proc_encode_char(
			    parts[i], buf_reserve(out, 4));
}

/* Append the looks of `text` as far as `most` bytes, and return the rest. */
static struct span
add_looks(struct buf *out, struct span text, size_t most)
{
	for (;;) {
		const struct span rest = text;
		const int32_t c = take_character(&text);

		if (c != END)
			add_look(out, c);
		if (c == END || out->len > most)
			return rest;
	}
}

static int32_t
take_unless_space(struct span *text)
{
	int32_t c;

	while (is_ascii_space(c = take_character(text)))
		continue;
	return c;
}

static void
name_character(struct buf *out, int32_t c)
{
	if (c == END)
		buf_add_str(out, "nothing");
	else if (c > ' ' && c < 0x7f)
		buf_printf(out, "%c (ASCII)", (char)c);
	else
		buf_printf(out, "U+%04X", (unsigned int)c);
}

void
near_miss_describe(struct buf *out, struct span text, struct span wanted)
{
	autobuf struct buf looks = { 0 }, wanted_looks = { 0 };
	const uint8_t *found, *start;
	int32_t ours, theirs;
	struct span here;
	size_t before;

	add_looks(&looks, text, SIZE_MAX);
	add_looks(&wanted_looks, wanted, SIZE_MAX);
	if (wanted_looks.len == 0 || looks.len == 0 ||
	    (found = memmem(looks.data, looks.len, wanted_looks.data,
		 wanted_looks.len)) == NULL)
		return;
	before = (size_t)(found - looks.data);
	looks.len = 0;
	here = add_looks(&looks, text, before);
	start = here.data;
	do {
		ours = take_unless_space(&here);
		theirs = take_unless_space(&wanted);
	} while (theirs != END && ours == theirs);

	buf_printf(out, ", but the text at line %zu differs from it only in ",
	    count_newlines(SPAN(text.data,
		(size_t)((theirs == END ? start : here.data) - text.data))) +
		1);
	if (theirs == END) {
		buf_add_str(out, "white space");
		return;
	}
	buf_add_str(out, "invisible or look-alike characters: the file has ");
	name_character(out, ours);
	buf_add_str(out, " where oldText has ");
	name_character(out, theirs);
}
