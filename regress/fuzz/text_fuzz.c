/* Text: its encodings, its differences, and the ways in which it is escaped. */

#include <stdlib.h>
#include <string.h>

#include "common/base/escape.h"
#include "common/base/jsonw.h"
#include "common/text/diff.h"
#include "common/text/encoding.h"
#include "common/text/json.h"
#include "regress/fuzz/fuzz.h"

/* A text file survives a read and a write, and is judged alike in pieces. */
static void
fuzz_decode(struct cursor *in)
{
	const size_t step = cursor_u8(in) % 32U + 1;
	const struct span file = in->rest;
	const enum encoding encoding = encoding_detect(file);
	autobuf struct buf scratch = { 0 };
	autobuf struct buf again = { 0 };
	const struct span text = text_decode(&scratch, file, encoding);
	struct detector detector = { 0 };
	struct error error;

	while (cursor_more(in))
		detector_add(&detector, fuzz_piece(in, step));
	check(detector_encoding(&detector) == encoding);
	check(detector_note(&detector) == encoding_note(file));
	if (encoding == ENC_BINARY) {
		check(encoding_note(file) != NULL);
		return;
	}
	check(utf8_valid(text));
	check(text_encode(&again, text, encoding, &error));
	check(span_equal(buf_span(&again), file));
}

/* What an encoding agrees to hold, it gives back. Any bytes can be decoded. */
static void
fuzz_encode(struct cursor *in)
{
	const enum encoding encoding = cursor_u8(in) % ENC_BINARY;
	const struct span text = in->rest;
	autobuf struct buf file = { 0 };
	autobuf struct buf scratch = { 0 };
	struct span back = text_decode(&scratch, text, encoding);
	struct error error;

	check(encoding == ENC_UTF8 || utf8_valid(back));
	if (!utf8_valid(text) || !text_encode(&file, text, encoding, &error))
		return;
	scratch.len = 0;
	back = text_decode(&scratch, buf_span(&file), encoding);

	/* A BOM that the text brings is not doubled. */
	check(span_equal(back, text) ||
	    (back.len + 3 == text.len &&
		memcmp(text.data, "\xef\xbb\xbf", 3) == 0));
}

static void
add_lines(struct buf *out, const struct diff_side *side, size_t from, size_t to)
{
	check(from <= to && to <= side->lines);
	for (; from < to; from++)
		buf_add_span(out, diff_line(side, from));
}

static void
apply_edits(struct buf *out, const struct diff *diff)
{
	size_t at = 0;

	for (size_t i = 0; i < diff->count; i++) {
		const struct diff_edit *edit = &diff->edits[i];

		check(i == 0 || edit->old_start > at);
		check(edit->old_count + edit->new_count > 0);
		add_lines(out, &diff->old, at, edit->old_start);
		add_lines(out, &diff->new, edit->new_start,
		    edit->new_start + edit->new_count);
		at = edit->old_start + edit->old_count;
	}
	add_lines(out, &diff->old, at, diff->old.lines);
}

/* What patch(1) does, with no fuzz. */
static void
apply_patch(struct buf *out, const struct diff_side *old, struct buf *patch)
{
	const char *line = buf_cstr(patch), *end = line + patch->len, *next;
	size_t at = 0;

	for (; line < end; line = next) {
		struct span text;

		next = (char *)memchr(line, '\n', (size_t)(end - line)) + 1;
		text =
		    SPAN(line + 1, (size_t)(next - line) - 1 - (*next == '\\'));
		if (*line == '@') {
			char *count;
			size_t start =
			    strtoul(line + strlen("@@ -"), &count, 10);

			start -= strncmp(count, ",0 ", 3) != 0;
			add_lines(out, old, at, start);
			at = start;
		}
		if (*line == ' ' || *line == '-')
			check(at < old->lines &&
			    span_equal(text, diff_line(old, at++)));
		if (*line == ' ' || *line == '+')
			buf_add_span(out, text);
	}
	add_lines(out, old, at, old->lines);
}

/* The edits, and the patch, each turn the old side into the new. */
static void
compare(struct span old, struct span new)
{
	autobuf struct buf edited = { 0 };
	autobuf struct buf patch = { 0 };
	autobuf struct buf patched = { 0 };
	autobuf struct buf cut = { 0 };
	struct diff diff;

	diff_compute(&diff, old, new);
	check((diff.count == 0) == span_equal(old, new));
	apply_edits(&edited, &diff);
	check(span_equal(buf_span(&edited), new));
	check(diff_unified(&patch, &diff, SIZE_MAX));
	apply_patch(&patched, &diff.old, &patch);
	check(span_equal(buf_span(&patched), new));
	check(diff_unified(&cut, &diff, old.len) == (patch.len <= old.len));
	check(cut.len <= old.len);
	diff_free(&diff);
}

static void
fuzz_diff(struct cursor *in)
{
	const struct span old = fuzz_field(in);

	compare(old, fuzz_field(in));
}

/* A line for each byte, so that a short input makes a hard diff. */
static void
fuzz_long_diff(struct cursor *in)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };

	for (struct buf *side = &old; cursor_more(in);) {
		const uint8_t line[] = { cursor_u8(in), '\n' };

		if (line[0] == FUZZ_SEPARATOR)
			side = &new;
		else
			buf_add(side, line, sizeof(line));
	}
	compare(buf_span(&old), buf_span(&new));
}

/* Escaped text holds nothing that a terminal would act on. */
static void
fuzz_escape(struct cursor *in)
{
	autobuf struct buf line = { 0 };
	autobuf struct buf twice = { 0 };

	escape_line(&line, in->rest);
	check(utf8_valid(buf_span(&line)));
	for (size_t i = 0; i < line.len; i++) {
		const uint8_t *c = &line.data[i];

		check(c[0] >= ' ' && c[0] != 0x7f);
		check(c[0] != 0xc2 || c[1] >= 0xa0);
		check(
		    c[0] != 0xe2 || c[1] != 0x80 || c[2] < 0xa8 || c[2] > 0xae);
	}
	escape_block(&twice, buf_span(&line));
	check(span_equal(buf_span(&twice), buf_span(&line)));
}

/* jansson reads back what both of our string writers write. */
static void
fuzz_json_string(struct cursor *in)
{
	autobuf struct buf fast = { 0 };
	autobuf struct buf portable = { 0 };
	json_t *value;

	jsonw_string(&fast, in->rest);
	jsonw_string_portable(&portable, in->rest);
	check(span_equal(buf_span(&fast), buf_span(&portable)));
	value = json_loadb((const char *)fast.data, fast.len,
	    JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	check(json_is_string(value));
	check(span_equal(json_span(value), in->rest) == utf8_valid(in->rest));
	json_decref(value);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'D', fuzz_long_diff },
	{ 'd', fuzz_diff },
	{ 'e', fuzz_escape },
	{ 'j', fuzz_json_string },
	{ 'r', fuzz_decode },
	{ 'w', fuzz_encode },
	{ 0 },
};
