/* The half of encoding.h that judges what a file is. */
#include <string.h>

#include "common/text/encoding.h"

typedef int8_t lanes __attribute__((vector_size(16)));

#define BLOCK (2 * sizeof(lanes))
#define SUB 0x1a /* ends a DOS text file */
#define ESC 0x1b

/* Are the BLOCK bytes all printable ASCII, or from BEL to CR? */
static bool
block_is_plain(const uint8_t *data)
{
	uint64_t words[2];
	lanes a, b, odd;

	memcpy(&a, data, sizeof(a));
	memcpy(&b, data + sizeof(a), sizeof(b));
	odd = (a < '\a') | ((a > '\r') & (a < ' ')) | (b < '\a') |
	    ((b > '\r') & (b < ' '));
	memcpy(words, &odd, sizeof(words));
	return (words[0] | words[1]) == 0;
}

/* The ranges are those of the Unicode Standard's table 3-7. */
static void
add_utf8_byte(struct detector *d, uint8_t c)
{
	if (d->owed > 0) {
		if (c >= d->low && c <= d->high) {
			d->low = 0x80;
			d->high = 0xbf;
			d->sequences += --d->owed == 0;
			return;
		}
		d->owed = 0;
		d->strays++;
	}
	if (c >= 0xc2 && c <= 0xf4) {
		d->owed = c < 0xe0 ? 1 : c < 0xf0 ? 2 : 3;
		d->low = c == 0xe0 ? 0xa0 : c == 0xf0 ? 0x90 : 0x80;
		d->high = c == 0xed ? 0x9f : c == 0xf4 ? 0x8f : 0xbf;
	} else if (c >= 0x80) {
		d->strays++;
	}
}

static void
add_byte(struct detector *d, uint8_t c)
{
	const bool upper = c >= 0x80;

	add_utf8_byte(d, c);
	d->upper += upper;
	d->upper_pairs += upper && d->after_upper;
	d->after_upper = upper;
	if (c < ' ' && (c < '\a' || c > '\r') && c != SUB && c != ESC) {
		d->control = true;
		d->nul |= c == '\0';
	}
}

/* Stops soon after a NUL, which makes the file binary whatever follows. */
static void
add_bytes(struct detector *detector, struct span text)
{
	/* A copy stays in registers: the text might alias the original. */
	struct detector d = *detector;

	for (size_t i = 0; i < text.len && !d.nul;) {
		size_t end;

		if (!d.after_upper)
			while (text.len - i >= BLOCK &&
			    block_is_plain(text.data + i))
				i += BLOCK;
		end = text.len - i > BLOCK ? i + BLOCK : text.len;
		while (i < end)
			add_byte(&d, text.data[i++]);
	}
	*detector = d;
}

/* The UTF-16 that the file's mark announces, or else ENC_UTF8. */
static enum encoding
marked_encoding(const struct detector *d)
{
	if (d->head[0] == 0xff && d->head[1] == 0xfe)
		return ENC_UTF16LE;
	if (d->head[0] == 0xfe && d->head[1] == 0xff)
		return ENC_UTF16BE;
	return ENC_UTF8;
}

static void
add_utf16(struct detector *d, struct span text, bool little_endian)
{
	for (size_t i = 0; i < text.len; i++) {
		const uint8_t c = text.data[i];
		const uint8_t top = little_endian ? c : d->half;

		if ((d->size + i) % 2 == 0) {
			d->half = c;
			continue;
		}
		d->nul |= c == 0 && d->half == 0;
		d->unpaired |= d->in_pair != ((top & 0xfc) == 0xdc);
		d->in_pair = (top & 0xfc) == 0xd8;
	}
}

void
detector_add(struct detector *d, struct span piece)
{
	for (size_t i = 0; i < piece.len && d->size + i < sizeof(d->head); i++)
		d->head[d->size + i] = piece.data[i];
	if (marked_encoding(d) == ENC_UTF8)
		add_bytes(d, piece);
	else
		add_utf16(d, piece, marked_encoding(d) == ENC_UTF16LE);
	d->size += piece.len;
}

static bool
is_utf8(const struct detector *d)
{
	return d->strays == 0 && d->owed == 0;
}

/* Does the file start like ASCII with a NUL beside each character? */
static bool
looks_like_utf16(const struct detector *d)
{
	const size_t len =
	    d->size < sizeof(d->head) ? (size_t)d->size : sizeof(d->head);
	size_t zeros[2] = { 0, 0 };

	for (size_t i = 0; i < len; i++)
		zeros[i % 2] += d->head[i] == 0;
	return len >= 4 && d->size % 2 == 0 &&
	    (zeros[0] == 0 || zeros[1] == 0) && zeros[0] + zeros[1] > len / 3;
}

static const char *
why_binary(const struct detector *d)
{
	if (d->size >= 4 &&
	    (memcmp(d->head, "\xff\xfe\0\0", 4) == 0 ||
		memcmp(d->head, "\0\0\xfe\xff", 4) == 0))
		return "it is UTF-32, which is not read as text";
	if (marked_encoding(d) != ENC_UTF8) {
		if (d->size % 2 != 0)
			return "it starts as UTF-16 but has an odd number of bytes";
		if (d->unpaired || d->in_pair)
			return "it starts as UTF-16 but holds half a surrogate pair";
		return d->nul ? "it starts as UTF-16 but holds NUL characters" :
				NULL;
	}
	if (d->nul && looks_like_utf16(d))
		return "it looks like UTF-16 without a byte-order mark";
	if (d->nul)
		return "it holds NUL bytes";
	if (d->control && !is_utf8(d))
		return "it is not UTF-8 and holds control characters";
	return NULL;
}

enum encoding
detector_encoding(const struct detector *d)
{
	if (why_binary(d) != NULL)
		return ENC_BINARY;
	if (marked_encoding(d) != ENC_UTF8)
		return marked_encoding(d);
	return is_utf8(d) ? ENC_UTF8 : ENC_WINDOWS_1252;
}

const char *
detector_note(const struct detector *d)
{
	if (detector_encoding(d) != ENC_WINDOWS_1252)
		return why_binary(d);
	if (d->sequences >= d->strays + (d->owed > 0) ||
	    memcmp(d->head, UTF8_BOM, 3) == 0)
		return "it looks like UTF-8 with stray bytes in it, so its other non-ASCII characters appear garbled";

	/* Western languages seldom put two accented letters side by side. */
	if (d->upper_pairs >= 3 && d->upper_pairs * 5 >= d->upper * 2)
		return "it looks like another legacy encoding, such as Shift JIS, GBK or Windows-1251, so its non-ASCII characters may appear garbled";
	return NULL;
}

enum encoding
encoding_detect(struct span file)
{
	struct detector detector = { 0 };

	detector_add(&detector, file);
	return detector_encoding(&detector);
}

const char *
encoding_note(struct span file)
{
	struct detector detector = { 0 };

	detector_add(&detector, file);
	return detector_note(&detector);
}
