/* Matches are found in a "flat" copy of the text, where each CRLF is an LF. */

#include "jbx-sandbox/differ/edit.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/base/strmap.h"
#include "jbx-sandbox/differ/near_miss.h"

#define LINES_NAMED 10

/* Copies the text to the output, keeping step with the flat copy. */
struct splicer {
	struct buf *out;
	struct span text;
	bool flattened;
	size_t at;      /* in the text */
	size_t flat_at; /* the same place in the flat copy */
	size_t
	    newline; /* an LF with no other between `at` and it, or the end */
	bool crlf;   /* how that line ends, or the last that did */
};

static size_t
find(struct span text, size_t from, struct span wanted)
{
	const uint8_t *found =
	    memmem(text.data + from, text.len - from, wanted.data, wanted.len);

	return found != NULL ? (size_t)(found - text.data) : text.len;
}

struct span
crlf_to_lf(struct buf *copy, struct span text)
{
	size_t at = 0, cr;

	if (memchr(text.data, '\r', text.len) == NULL)
		return text;
	while ((cr = find(text, at, span_of("\r\n"))) < text.len) {
		buf_add(copy, text.data + at, cr - at);
		at = cr + 1;
	}
	buf_add(copy, text.data + at, text.len - at);
	return buf_span(copy);
}

/* Move on to a place in the flat copy, and return the text passed. */
static struct span
advance(struct splicer *s, size_t flat_to)
{
	const size_t from = s->at;
	size_t left = flat_to - s->flat_at;

	while (s->flattened && left > 0) {
		const uint8_t *here = s->text.data + s->at;
		const uint8_t *cr = memchr(here, '\r', left);

		if (cr == NULL)
			break;
		s->at += (size_t)(cr - here) + 1;
		left -= (size_t)(cr - here) + 1;
		if (s->at < s->text.len && cr[1] == '\n')
			s->at++;
	}
	s->at += left;
	s->flat_at = flat_to;
	return SPAN(s->text.data + from, s->at - from);
}

static bool
is_crlf(struct span text, size_t newline)
{
	return newline > 0 && text.data[newline - 1] == '\r';
}

/* Learn how the line at `from` ends. An unfinished one goes by the last. */
static void
find_ending(struct splicer *s, size_t from)
{
	s->newline = find(s->text, from, span_of("\n"));
	if (s->newline < s->text.len) {
		s->crlf = is_crlf(s->text, s->newline);
	} else {
		const uint8_t *last = memrchr(s->text.data, '\n', s->text.len);

		s->crlf = last != NULL &&
		    is_crlf(s->text, (size_t)(last - s->text.data));
	}
}

/*
 * Put `new` in place of the next `len` flat bytes. Its lines end as the ones
 * they replace did, and any more as the line that follows does.
 */
static void
replace(struct splicer *s, size_t len, struct span new)
{
	size_t at = 0, end;

	if (s->newline < s->at)
		find_ending(s, s->at);
	advance(s, s->flat_at + len);
	while ((end = find(new, at, span_of("\n"))) < new.len) {
		buf_add(s->out, new.data + at, end - at);
		buf_add_str(s->out, s->crlf ? "\r\n" : "\n");
		at = end + 1;
		if (s->newline < s->at)
			find_ending(s, s->newline + 1);
	}
	buf_add(s->out, new.data + at, new.len - at);
}

/* Replace every `old`. What it and `new` share at either end is left alone. */
static bool
replace_all(struct buf *out, struct span text, struct span flat,
    struct span old, struct span new)
{
	struct splicer s = { out, text, .flattened = flat.len != text.len };
	const size_t most = old.len < new.len ? old.len : new.len;
	size_t head = 0, tail = 0;

	while (head < most && old.data[head] == new.data[head])
		head++;
	while (head + tail < most &&
	    old.data[old.len - tail - 1] == new.data[new.len - tail - 1])
		tail++;
	find_ending(&s, 0);
	for (size_t at = find(flat, 0, old); at < flat.len;
	     at = find(flat, at + old.len, old)) {
		buf_add_span(out, advance(&s, at + head));
		replace(&s, old.len - head - tail,
		    SPAN(new.data + head, new.len - head - tail));
		if (out->len > LIMIT_TEXT)
			return false;
	}
	buf_add(out, text.data + s.at, text.len - s.at);
	return out->len <= LIMIT_TEXT;
}

static void
explain_ambiguous(struct span text, struct span old, struct error *error)
{
	autobuf struct buf lines = { 0 };
	size_t count = 0, counted = 0;
	size_t line = 1;

	/* Counting every overlapping match could take quadratic time. */
	for (size_t at = find(text, 0, old); at < text.len;
	     at = find(text, at + (count < LINES_NAMED ? 1 : old.len), old)) {
		if (++count > LINES_NAMED)
			continue;
		line += count_newlines(SPAN(text.data + counted, at - counted));
		counted = at;
		buf_printf(&lines, "%s%zu", count > 1 ? ", " : "", line);
	}
	fail(error, "oldText was found %zu times, at lines %s%s", count,
	    buf_cstr(&lines), count > LINES_NAMED ? " and later" : "");
}

enum status
edit_apply(struct buf *out, struct span text, const struct edit *edit,
    struct error *error)
{
	autobuf struct buf text_copy = { 0 };
	autobuf struct buf old_copy = { 0 };
	autobuf struct buf new_copy = { 0 };
	struct span flat, old = edit->old_text, new = edit->new_text;
	size_t first;

	if (old.len == 0) {
		fail(error, "oldText is empty; write_file makes a whole file");
		return ST_INVALID;
	}
	if (!utf8_valid(old) || !utf8_valid(new)) {
		fail(error, "the text is not valid UTF-8");
		return ST_INVALID;
	}
	flat = crlf_to_lf(&text_copy, text);
	old = crlf_to_lf(&old_copy, old);
	/* With no line to go by, the new text's own endings stand. */
	if (memchr(text.data, '\n', text.len) != NULL)
		new = crlf_to_lf(&new_copy, new);
	/* A line copied up to its LF ends in a CR that the flat copy lacks. */
	if (old.len > 1 && old.data[old.len - 1] == '\r' &&
	    flat.len != text.len && find(flat, 0, old) == flat.len) {
		old.len--;
		new.len -= new.len > 0 && new.data[new.len - 1] == '\r';
	}
	if ((first = find(flat, 0, old)) == flat.len) {
		autobuf struct buf near = { 0 };

		near_miss_describe(&near, flat, old);
		fail(error, "oldText was found 0 times%s", buf_cstr(&near));
		return ST_NO_MATCH;
	}
	if (!edit->replace_all && find(flat, first + 1, old) < flat.len) {
		explain_ambiguous(flat, old, error);
		return ST_NO_MATCH;
	}
	if (!replace_all(out, text, flat, old, new)) {
		fail(error, "the file would have over %zu bytes", LIMIT_FILE);
		return ST_TOO_LARGE;
	}
	return ST_OK;
}

/*
 * Step to the next run of bytes beyond ASCII. Double-byte encodings also take a
 * letter as a character's second byte, so an odd run includes one.
 */
static bool
next_foreign_run(struct span file, struct span *run)
{
	const uint8_t *const end = file.data + file.len;
	const uint8_t *start = run->data + run->len, *at;

	while (start < end && *start < 0x80)
		start++;
	for (at = start; at < end && *at >= 0x80;)
		at++;
	at += (at - start) % 2 == 1 && at < end && *at >= 0x40;
	*run = SPAN(start, (size_t)(at - start));
	return run->len > 0;
}

/* The first line of `new` with text beyond ASCII that `old` lacks, or 0. */
static size_t
line_of_new_foreign_text(struct span old, struct span new)
{
	struct span run = SPAN(old.data, 0);
	struct strmap known = { 0 };

	while (next_foreign_run(old, &run))
		strmap_put(&known, run, 0);
	run = SPAN(new.data, 0);
	while (next_foreign_run(new, &run) && strmap_get(&known, run, NULL))
		continue;
	strmap_free(&known);
	return run.len == 0 ?
	    0 :
	    count_newlines(SPAN(new.data, (size_t)(run.data - new.data))) + 1;
}

enum status
text_to_file(
    struct buf *out, struct span text, struct span old, struct error *error)
{
	struct detector detector = { 0 };
	size_t line;

	detector_add(&detector, old);
	if (!text_encode(out, text, detector_encoding(&detector), error))
		return ST_ENCODING;
	if (detector_encoding(&detector) == ENC_WINDOWS_1252 &&
	    detector_note(&detector) != NULL &&
	    (line = line_of_new_foreign_text(old, buf_span(out))) != 0) {
		fail(error,
		    "line %zu adds characters beyond ASCII, and the file's "
		    "encoding is in doubt: %s",
		    line, detector_note(&detector));
		return ST_ENCODING;
	}
	if (out->len <= LIMIT_FILE)
		return ST_OK;
	fail(error, "the file would have over %zu bytes", LIMIT_FILE);
	return ST_TOO_LARGE;
}

enum status
edits_apply(
    struct buf *out, struct span file, struct span edits, struct error *error)
{
	const enum encoding encoding = encoding_detect(file);
	struct cursor in = cursor_over(edits);
	autobuf struct buf current = { 0 };
	struct span text = text_decode(&current, file, encoding);
	size_t work = 0;

	error->text[0] = '\0';
	if (encoding == ENC_BINARY)
		return ST_BINARY;
	for (size_t number = 1; number == 1 || cursor_more(&in); number++) {
		const struct edit edit = edit_get(&in);
		autobuf struct buf edited = { 0 };
		enum status status;
		struct error why;

		if (in.bad || number > LIMIT_EDITS) {
			fail(error, "edits must hold from 1 to %d edits",
			    LIMIT_EDITS);
			return ST_INVALID;
		}
		if ((work += text.len) > LIMIT_EDIT_WORK) {
			fail(error,
			    "a file of this size takes %zu edits a call",
			    number - 1);
			return ST_TOO_LARGE;
		}
		if ((status = edit_apply(&edited, text, &edit, &why)) !=
		    ST_OK) {
			fail(error, "edit %zu: %s", number, why.text);
			return status;
		}
		buf_free(&current);
		current = buf_move(&edited);
		text = buf_span(&current);
	}
	return text_to_file(out, text, file, error);
}
