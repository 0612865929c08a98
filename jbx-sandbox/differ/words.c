#include "jbx-sandbox/differ/words.h"

#include <ctype.h>

#include "common/text/diff.h"

/* A longer stretch of differences is marked whole. */
#define WORDS_BYTES_MAX 1024

static bool
is_letter(uint8_t byte)
{
	return byte >= 0x80 || byte == '_' || isalnum(byte);
}

static bool
splits_word(struct span line, size_t at)
{
	return at > 0 && at < line.len && is_letter(line.data[at - 1]) &&
	    is_letter(line.data[at]);
}

/* Put each word on a line of its own, so that the line diff compares words. */
static void
one_word_a_line(struct buf *out, struct span text)
{
	for (size_t i = 0; i < text.len; i++) {
		buf_put_u8(out, text.data[i]);
		if (!splits_word(text, i + 1))
			buf_put_u8(out, '\n');
	}
}

static void
mark(const struct marked_line *line, size_t start, size_t end)
{
	for (size_t at = line->offset + start; at < line->offset + end; at++) {
		while (line->marks->len <= at / 8)
			buf_put_u8(line->marks, 0);
		line->marks->data[at / 8] |= (uint8_t)(1 << at % 8);
	}
}

/* Where a word starts in its line. Each word before it gained a newline. */
static size_t
word_start(const struct diff_side *words, size_t word)
{
	return words->starts[word] - word;
}

/* Mark word by word between the lines' common `head` and `tail`. */
static void
mark_stretch(const struct marked_line *old, const struct marked_line *new,
    size_t head, size_t tail, size_t common_min)
{
	const struct span a =
	    SPAN(old->text.data + head, old->text.len - head - tail);
	const struct span b =
	    SPAN(new->text.data + head, new->text.len - head - tail);
	autobuf struct buf a_words = { 0 }, b_words = { 0 };
	size_t common = old->text.len;
	struct diff diff;

	one_word_a_line(&a_words, a);
	one_word_a_line(&b_words, b);
	diff_compute(&diff, buf_span(&a_words), buf_span(&b_words));
	for (size_t i = 0; i < diff.count; i++) {
		const struct diff_edit *e = &diff.edits[i];

		common -= word_start(&diff.old, e->old_start + e->old_count) -
		    word_start(&diff.old, e->old_start);
	}
	for (size_t i = 0; common >= common_min && i < diff.count; i++) {
		const struct diff_edit *e = &diff.edits[i];

		mark(old, head + word_start(&diff.old, e->old_start),
		    head + word_start(&diff.old, e->old_start + e->old_count));
		mark(new, head + word_start(&diff.new, e->new_start),
		    head + word_start(&diff.new, e->new_start + e->new_count));
	}
	diff_free(&diff);
}

void
mark_words(struct marked_line *old, struct marked_line *new)
{
	size_t shorter, head = 0, tail = 0;
	struct span a, b;

	old->text.len -= old->text.data[old->text.len - 1] == '\n';
	new->text.len -= new->text.data[new->text.len - 1] == '\n';
	a = old->text;
	b = new->text;
	shorter = a.len < b.len ? a.len : b.len;
	while (head < shorter && a.data[head] == b.data[head])
		head++;
	while (splits_word(a, head) || splits_word(b, head))
		head--;
	while (head + tail < shorter &&
	    a.data[a.len - tail - 1] == b.data[b.len - tail - 1])
		tail++;
	while (splits_word(a, a.len - tail) || splits_word(b, b.len - tail))
		tail--;

	if (a.len + b.len - 2 * (head + tail) <= WORDS_BYTES_MAX) {
		mark_stretch(old, new, head, tail, (shorter + 1) / 2);
	} else if (head + tail >= (shorter + 1) / 2) {
		mark(old, head, a.len - tail);
		mark(new, head, b.len - tail);
	}
}
