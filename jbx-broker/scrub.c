#include "jbx-broker/scrub.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

#include "common/wire/base64.h"

/*
 * A text is sampled: a window of 8 bytes at every STRIDE. Wherever a spelling
 * stands in it, one sample is then among the spelling's last STRIDE windows,
 * and those are in a hash table.
 */
#define WINDOW sizeof(uint64_t)
#define STRIDE (SECRET_VALUE_MIN - WINDOW + 1)
#define SLOT_BITS 14
#define SLOTS (1 << SLOT_BITS)

/* Every character but letters, digits and "-._~/". */
#define RESERVED "!\"#$%&'()*+,:;<=>?@[\\]^`{|}"

/* The ways in which servers escape punctuation. */
static const struct escaping {
	const char *quoted; /* with a backslash */
	const char *coded;  /* with `mark` and two hex digits */
	const char *mark;
	bool upper;
} escapings[] = {
	{ "", "" },                          /* as it is */
	{ "", RESERVED "/", "%", true },     /* URLs */
	{ "", RESERVED "/", "%", false },    /* .NET's */
	{ "", RESERVED, "%", true },         /* Python's */
	{ "\"\\", "" },                      /* JSON */
	{ "\"\\/", "" },                     /* PHP's */
	{ "\"\\", "<>&", "\\u00", false },   /* Go's */
	{ "\"\\", "<>&'=", "\\u00", false }, /* Gson's */
	{ "\\", "<>&'+`\"", "\\u00", true }, /* .NET's */
};

/* Those below HEX are the indexes of `escapings`. */
enum encoding {
	HEX = nitems(escapings),
	HEX_UPPER,
	BASE64, /* and the next two: after 0, 1 and 2 other bytes */
	BASE64_URL = BASE64 + 3,
	ENCODINGS = BASE64_URL + 3
};

/* One way to write a key, and as many bytes to put in its place. */
struct spelling {
	struct buf text;
	struct buf replacement;
};

struct window {
	uint64_t bytes;
	const struct spelling *spelling;
	size_t offset;
};

struct scrubber {
	struct spelling spellings[SECRETS_MAX * ENCODINGS];
	size_t nspellings;
	struct window windows[SECRETS_MAX * ENCODINGS * STRIDE];
	uint16_t nwindows;
	uint16_t slots[SLOTS]; /* 1 + an index of `windows`, or 0 */
	uint64_t multiplier;   /* random, so that a slot says nothing */
	bool in_word[UINT8_MAX + 1];
	size_t longest;
};

/* The digits that depend on `text` alone, when `before` bytes precede it. */
static void
put_base64(struct buf *out, struct span text, size_t before, bool for_url)
{
	autobuf struct buf bytes = { 0 };
	autobuf struct buf digits = { 0 };

	buf_add(&bytes, "..", before);
	buf_add_span(&bytes, text);
	base64_encode(&digits, buf_span(&bytes));
	for (size_t i = (before * 8 + 5) / 6; i < bytes.len * 8 / 6; i++) {
		const uint8_t c = digits.data[i];

		buf_put_u8(out,
		    for_url && c == '+'     ? '-' :
			for_url && c == '/' ? '_' :
					      c);
	}
}

static void
put_escaped(struct buf *out, uint8_t c, const struct escaping *how)
{
	if (strchr(how->coded, c) != NULL)
		buf_printf(out, how->upper ? "%s%02X" : "%s%02x", how->mark, c);
	else if (strchr(how->quoted, c) != NULL)
		buf_printf(out, "\\%c", c);
	else
		buf_put_u8(out, c);
}

static void
spell(struct buf *out, const char *text, enum encoding encoding)
{
	if (encoding >= BASE64) {
		put_base64(out, span_of(text), (encoding - BASE64) % 3,
		    encoding >= BASE64_URL);
		return;
	}
	for (const uint8_t *c = (const uint8_t *)text; *c != '\0'; c++) {
		if (encoding >= HEX)
			buf_printf(out, encoding == HEX ? "%02x" : "%02X", *c);
		else
			put_escaped(out, *c, &escapings[encoding]);
	}
}

static uint64_t
window_at(const uint8_t *data)
{
	uint64_t bytes;

	memcpy(&bytes, data, sizeof(bytes));
	return bytes;
}

static size_t
slot_of(const struct scrubber *scrubber, uint64_t bytes)
{
	return (size_t)(bytes * scrubber->multiplier >> (64 - SLOT_BITS));
}

static void
add_spelling(
    struct scrubber *scrubber, const struct key *key, enum encoding encoding)
{
	struct spelling *new = &scrubber->spellings[scrubber->nspellings++];

	spell(&new->text, key->value, encoding);
	spell(&new->replacement, key->placeholder, encoding);
	while (new->replacement.len < new->text.len)
		buf_put_u8(&new->replacement, '0');
	for (size_t i = 0; i < new->text.len; i++)
		scrubber->in_word[new->text.data[i]] = true;
	if (new->text.len > scrubber->longest)
		scrubber->longest = new->text.len;
	for (size_t i = 0; i < STRIDE; i++) {
		const size_t offset = new->text.len - WINDOW - i;
		const uint64_t bytes = window_at(new->text.data + offset);
		size_t slot = slot_of(scrubber, bytes);

		while (scrubber->slots[slot] != 0)
			slot = (slot + 1) % SLOTS;
		scrubber->windows[scrubber->nwindows++] =
		    (struct window){ bytes, new, offset };
		scrubber->slots[slot] = scrubber->nwindows;
	}
}

struct scrubber *
scrubber_new(const struct keyring *keyring)
{
	struct scrubber *scrubber = xcalloc(1, sizeof(*scrubber));

	randombytes_buf(&scrubber->multiplier, sizeof(scrubber->multiplier));
	scrubber->multiplier |= 1;
	for (int c = 1; c <= UINT8_MAX; c++)
		scrubber->in_word[c] = isalnum(c) || strchr("+-./=_~%\\", c);
	for (size_t i = 0; i < keyring->count; i++)
		for (enum encoding each = 0; each < ENCODINGS; each++)
			add_spelling(scrubber, &keyring->keys[i], each);
	return scrubber;
}

void
scrubber_free(struct scrubber *scrubber)
{
	for (size_t i = 0; i < scrubber->nspellings; i++) {
		buf_free(&scrubber->spellings[i].text);
		buf_free(&scrubber->spellings[i].replacement);
	}
	free(scrubber);
}

/* `window` has been seen at `at` in the `len` bytes of `data`. */
static void
replace_around(
    const struct window *window, uint8_t *data, size_t len, size_t at)
{
	const struct spelling *spelling = window->spelling;
	const size_t start = at - window->offset, size = spelling->text.len;

	if (at >= window->offset && size <= len - start &&
	    sodium_memcmp(data + start, spelling->text.data, size) == 0)
		memcpy(data + start, spelling->replacement.data, size);
}

void
scrub(const struct scrubber *scrubber, struct buf *text, size_t start)
{
	const size_t len = text->len - start;

	for (size_t at = 0; at + WINDOW <= len; at += STRIDE) {
		uint8_t *data = text->data + start;
		const uint64_t bytes = window_at(data + at);

		for (size_t slot = slot_of(scrubber, bytes);
		     scrubber->slots[slot] != 0; slot = (slot + 1) % SLOTS) {
			const struct window *window =
			    &scrubber->windows[scrubber->slots[slot] - 1];

			if (window->bytes == bytes)
				replace_around(window, data, len, at);
		}
	}
}

size_t
scrub_stream(const struct scrubber *scrubber, struct buf *text)
{
	size_t ready = text->len;

	scrub(scrubber, text, 0);
	while (ready > 0 && text->len - ready < scrubber->longest - 1 &&
	    scrubber->in_word[text->data[ready - 1]])
		ready--;
	return ready;
}
