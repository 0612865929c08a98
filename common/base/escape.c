#include "common/base/escape.h"

#include <utf8proc.h>

static bool
is_visible(utf8proc_int32_t c)
{
	const utf8proc_property_t *property = utf8proc_get_property(c);

	switch (property->category) {
	case UTF8PROC_CATEGORY_CC:
	case UTF8PROC_CATEGORY_CF:
	case UTF8PROC_CATEGORY_CN:
	case UTF8PROC_CATEGORY_ZL:
	case UTF8PROC_CATEGORY_ZP:
		return false;
	default:
		/* Variation selectors and Hangul fillers draw nothing. */
		return !property->ignorable;
	}
}

static void
escape(struct buf *out, struct span text, bool keep_layout)
{
	for (size_t i = 0; i < text.len;) {
		const uint8_t byte = text.data[i];
		utf8proc_ssize_t len;
		utf8proc_int32_t c;

		if ((byte >= ' ' && byte <= '~') ||
		    (keep_layout && (byte == '\n' || byte == '\t'))) {
			buf_put_u8(out, byte);
			i++;
			continue;
		}
		len = utf8proc_iterate(
		    text.data + i, (utf8proc_ssize_t)(text.len - i), &c);
		if (len <= 1) {
			buf_printf(out, "\\x%02x", byte);
			i++;
			continue;
		}
		if (is_visible(c))
			buf_add(out, text.data + i, (size_t)len);
		else
			buf_printf(out, "\\u{%04x}", (unsigned int)c);
		i += (size_t)len;
	}
}

void
escape_line(struct buf *out, struct span text)
{
	escape(out, text, false);
}

void
escape_block(struct buf *out, struct span text)
{
	escape(out, text, true);
}
